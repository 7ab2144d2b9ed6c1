package lang

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parse(t testing.TB, text string) Value {
	t.Helper()
	v, err := ParseJSON([]byte(text))
	require.NoError(t, err)
	return v
}

func encode(v Value) string { return string(AppendJSON(nil, v)) }

func TestJSONRoundTrips(t *testing.T) {
	for _, text := range []string{
		`{"z":40,"a":40.0,"m":[1e+16,1e-05,-0.0,null,true,false],"":{}}`,
		`[123456789012345678901234567890,-9223372036854775808,9223372036854775808]`,
		`"<é&😀> \"q\" \\ \n\t\b\f\r\u0000\u000b"`,
		`[[],[[]]]`,
	} {
		assert.Equal(t, text, encode(parse(t, text)))
	}
}

func TestParseJSON(t *testing.T) {
	assert.Equal(t, `{"a":3,"b":2}`, encode(parse(t, " {\"a\" : 1,\n\"b\":2, \"a\":3}\r\n")))
	assert.Equal(t, "😀/\ufffd", parse(t, `"\ud83d\ude00\/\ud800"`))
	assert.Equal(t, "a\ufffd", parse(t, "\"a\xff\""))
	assert.Equal(t, 100.0, parse(t, `1E2`))

	for text, want := range map[string]string{
		``:                        "invalid JSON",
		`{"secret": hunter2}`:     "invalid JSON at byte 12",
		`1 2`:                     "invalid JSON",
		`[1e999]`:                 "too large",
		strings.Repeat("9", 1001): "too large",
		strings.Repeat("[", 501) + strings.Repeat("]", 501): "more than 500 levels",
	} {
		_, err := ParseJSON([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestValuesInsideStructs(t *testing.T) {
	type payload struct {
		Data  JSON  `json:"data"`
		Slots *Dict `json:"slots"`
	}
	deepest := strings.Repeat("[", 500) + strings.Repeat("]", 500)
	text := `{"data":{"b":1.0,"a":18446744073709551615},"slots":{"y":` + deepest + `,"x":2}}`
	var p payload
	require.NoError(t, json.Unmarshal([]byte(text), &p))
	out, err := json.Marshal(p)
	require.NoError(t, err)
	assert.Equal(t, text, string(out))

	assert.ErrorContains(t, json.Unmarshal([]byte(`{"slots":[]}`), &p), "expected a JSON object, got a list")
	assert.Equal(t, `[null,7,["a"]]`, encode([]Value{math.NaN(), 7, []string{"a"}}))
}

func TestDict(t *testing.T) {
	for _, size := range []int{4, 100} {
		var d Dict
		for i := range size {
			d.Set(strconv.Itoa(i), int64(i))
		}
		before := d.Clone()
		for key, v := range d.All() {
			if v.(int64)%2 == 0 {
				d.Delete(key)
			}
		}
		d.Set("1", "first").Set("0", "last")

		assert.Equal(t, size, before.Len())
		assert.Equal(t, size/2+1, d.Len())
		assert.Regexp(t, `^\{"1":"first","3":3,.*"0":"last"\}$`, encode(&d))
		for key, want := range d.All() {
			got, _ := d.Get(key)
			assert.Equal(t, want, got)
		}
	}

	var none *Dict
	_, ok := none.Get("a")
	assert.False(t, ok)
	none.Delete("a")
	assert.Equal(t, `{"a":null}`, encode(none.Clone().Set("a", nil)))
}

func TestEqual(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{`{"a":1,"b":[2.0]}`, `{"b":[2],"a":1.0}`, true},
		{`{"a":null}`, `{"b":null}`, false},
		{`true`, `1`, false},
		{`"1"`, `1`, false},
		{`null`, `[]`, false},
		{`9007199254740993`, `9007199254740992.0`, false},
		{`100000000000000000000`, `1e20`, true},
		{`100000000000000000001`, `100000000000000000000`, false},
	} {
		a, b := parse(t, c.a), parse(t, c.b)
		assert.Equal(t, c.want, Equal(a, b), "%s == %s", c.a, c.b)
		assert.Equal(t, c.want, Equal(b, a), "%s == %s", c.b, c.a)
	}
}

func TestText(t *testing.T) {
	v := parse(t, `{"k":[null,true,40.0,1e16,0.00001,"it's","a'\"\n\u00a0é",99999999999999999999]}`)
	assert.Equal(t, `{'k': [None, True, 40.0, 1e+16, 1e-05, "it's", 'a\'"\n\xa0é', 99999999999999999999]}`, Text(v))
	assert.Equal(t, "it's", Text("it's"))
}

func TestLookup(t *testing.T) {
	v := parse(t, `{"rows":[{"id":1},{"id":null}],"0":"key"}`)
	for path, want := range map[string]Value{"rows.0.id": int64(1), "rows.-1.id": nil, "0": "key", "": v} {
		got, ok := Lookup(v, path)
		assert.True(t, ok, path)
		assert.Equal(t, want, got, path)
	}
	for _, path := range []string{"rows.2", "rows.-3", "rows.id", "0.0", "gone"} {
		_, ok := Lookup(v, path)
		assert.False(t, ok, path)
	}
}
