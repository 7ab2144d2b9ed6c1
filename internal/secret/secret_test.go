package secret_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
)

func TestShaped(t *testing.T) {
	for _, name := range []string{"token", "ACCESS_TOKEN", "accessToken", "X-Api-Key", "APIKey", "apikey", "cardNumber", "pet:pin", "cvv2", "JWTValue", "Set-Cookie"} {
		require.True(t, secret.Shaped(name), name)
	}
	for _, name := range []string{"shipping", "author", "key", "card", "number", "spinach", "tokens", "Idempotency-Key", ""} {
		require.False(t, secret.Shaped(name), name)
	}
	require.True(t, secret.ShapedHeader("X-Shop-Key"))
	require.False(t, secret.ShapedHeader("Idempotency-Key"))
}

func TestMasking(t *testing.T) {
	for input, want := range map[string]string{
		`{"pin": 1234, "seat": 1234}`:                                `{"pin":"***","seat":1234}`,
		`{"token": "long enough", "log": ["got long enough here"]}`:  `{"token":"***","log":["got *** here"]}`,
		`{"token": "a/b c+d/e", "next": "/p/a%2Fb%20c%2Bd%2Fe"}`:     `{"token":"***","next":"/p/***"}`,
		`{"card_number": 4000056655665556, "pan": 4000056655665556}`: `{"card_number":"***","pan":"***"}`,
		`{"auth_ok": false, "token": null, "otp": ""}`:               `{"auth_ok":false,"token":null,"otp":""}`,
		`{"auth": {"user": "Margaret"}, "name": "Margaret"}`:         `{"auth":"***","name":"Margaret"}`,
		`["https://me:pw@host/a?x=1&api_key=k#f", "me@host?"]`:       `["https://***@host/a?x=1&api_key=***#f","me@host?"]`,
	} {
		value, err := lang.ParseJSON([]byte(input))
		require.NoError(t, err)
		before := string(lang.AppendJSON(nil, value))
		var s secret.Set
		s.Learn(value)
		require.Equal(t, want, string(lang.AppendJSON(nil, s.Value(value))))
		require.Equal(t, before, string(lang.AppendJSON(nil, value)), "the real value is left alone")
	}
}

func TestTheTokenOfAHeaderIsASecretByItself(t *testing.T) {
	var s secret.Set
	s.AddHeader("Basic dXNlcjpwYXNz==")
	s.AddHeader("theme=dark; sid=0123456789")
	require.Equal(t, "bad *** or ***, dark", s.Text("bad dXNlcjpwYXNz== or 0123456789, dark"))
}

func TestAt(t *testing.T) {
	value, err := lang.ParseJSON([]byte(`{"rows": [{"id": 1}, {"id": 2}]}`))
	require.NoError(t, err)
	require.Equal(t, `{"rows":[{"id":1},{"id":"***"}]}`, string(lang.AppendJSON(nil, secret.At(value, "rows.-1.id"))))
	require.Equal(t, `{"rows":[{"id":1},{"id":2}]}`, string(lang.AppendJSON(nil, secret.At(value, "rows.0.gone"))))
}

func FuzzText(f *testing.F) {
	f.Add("a secret/value", "https://u:p@h/?token=", "&x=1")
	f.Fuzz(func(t *testing.T, value, before, after string) {
		secret.Shaped(before)
		if len(value) < secret.MinLength || strings.Contains(value, "*") {
			t.Skip()
		}
		for _, form := range []string{value, url.QueryEscape(value)} {
			require.NotContains(t, secret.NewSet(value).Text(before+form+after), form)
		}
	})
}

func TestShortSecretsAreMaskedAsWholeWords(t *testing.T) {
	words := secret.Words{}
	words.Add(secret.NewSet("2093", "a-b!", "42").Short())
	require.Equal(t, "***, pin=*** (***) é12093 20935 x2093 42 ***", words.Text("2093, pin=2093 (a-b!) é12093 20935 x2093 42 2093"))
}
