package lang

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const urlScope = `{
	"env": {"BASE": "https://api.test", "PATH": "v1/a b", "changed_id": "a/b", "changed_base": "https://eu.test"},
	"slots": {"q": "a b/é&?#+%", "id": "7", "dot": ".", "dots": "..", "up": "x/../y", "host": "evil.test",
		"path": "/x", "empty": "", "tags": ["a b", "c,d"]},
	"args": {"id": "7"}, "event": {"id": "7"},
	"results": {"page": {"data": {"next": "https://next.test/p?n=2", "id": "a/b", "shard": "eu", "path": "/p/2"}}}}`

func unchanged(name string) bool { return !strings.HasPrefix(name, "changed_") }

func TestRenderURL(t *testing.T) {
	const q = "a%20b%2F%C3%A9%26%3F%23%2B%25"
	scope := parseScope(t, urlScope)
	for src, want := range map[string]string{
		"/{{ slots.q }}?q={{ slots.q }}#{{ args.id }}":                        "/" + q + "?q=" + q + "#7",
		"?id={{ event.id }}&city=New Delhi":                                   "?id=7&city=New%20Delhi",
		"/{{ env.PATH }}?p={{ env.PATH }}":                                    "/v1/a%20b?p=v1%2Fa%20b",
		"/{{ env.changed_id }}/{{ results.page.data.id }}":                    "/a%2Fb/a%2Fb",
		"/{{ env.PATH|replace('v1', slots.id) }}":                             "/7%2Fa%20b",
		"/a{{ ('?q=' + slots.q + '&n=1') if slots.q else '' }}":               "/a?q=" + q + "&n=1",
		"/a{{ slots.id and '?id=' ~ slots.id }}{{ '&x=1' if slots.empty }}":   "/a?id=7",
		"/a{% set query = '?q=' ~ slots.q %}{{ query }}":                      "/a?q=" + q,
		"/a{% set query = '?q=' ~ slots.id %}{{ query|lower }}":               "/a%3Fq%3D7",
		"/{{ slots.id|int + 1 }}":                                             "/8",
		"/{% for t in slots.tags %}{{ t }};{% endfor %}":                      "/a%20b;c%2Cd;",
		"/?q={{ slots.q|urlencode }}":                                         "/?q=a%20b/%C3%A9%26%3F%23%2B%25",
		"/?{{ {'q': 'a b&', 'n': 1}|urlencode }}":                             "/?q=a+b%26&n=1",
		"/?q={{ slots.tags[0]|urlencode|replace('%20', '+') }}":               "/?q=a+b",
		"/?q={{ 'x'|urlencode|replace('x', slots.q) }}":                       "/?q=" + q,
		"/?q={{ slots.tags|map('urlencode')|join(',') }}":                     "/?q=a%20b,c%2Cd",
		"/?q={% set q = slots.tags[0]|urlencode %}{{ q }}":                    "/?q=a%20b",
		"/?{% for t in slots.tags|map('urlencode') %}{{ t }}&{% endfor %}":    "/?a%20b&c%2Cd&",
		"/{{ (slots.up ~ ' \\\\é')[4:]|safe }}":                               "//y%20%5C%C3%A9",
		"{{ results.page.data.path|safe }}":                                   "/p/2",
		"{{ slots.empty }}/{{ slots.up }}/{{ slots.dots }}x?{{ slots.dots }}": "/x%2F..%2Fy/..x?..",
		"/../{{ slots.id }}/./x":                                              "/../7/./x",
	} {
		got, err := compile(t, "{{ env.BASE }}"+src).RenderURL(scope, unchanged)
		require.NoError(t, err, src)
		assert.Equal(t, URL{Text: "https://api.test" + want}, got, src)
	}
}

func TestBaseAddress(t *testing.T) {
	scope := parseScope(t, urlScope)
	for src, want := range map[string]URL{
		"{{ results.page.data.next }}&id={{ slots.id }}":               {Text: "https://next.test/p?n=2&id=7", HostFromResult: true},
		"{% for r in results.values() %}{{ r.data.next }}{% endfor %}": {Text: "https://next.test/p?n=2", HostFromResult: true},
		"{{ env.changed_base }}/a":                                     {Text: "https://eu.test/a", HostFromResult: true},
		"https://{{ results.page.data.shard }}.test/a":                 {Text: "https://eu.test/a", HostFromResult: true},
		"{{ env.BASE }}{{ results.page.data.shard }}/a":                {Text: "https://api.testeu/a", HostFromResult: true},
		"{{ env.changed_unset|default(env.BASE) }}/a":                  {Text: "https://api.test/a"},
		"{% set base = env.BASE|trim %}\n  {{ base }}/a":               {Text: "https://api.test/a"},
		"{{ env.BASE ~ '/a/' ~ results.page.data.id }}":                {Text: "https://api.test/a/a%2Fb"},
		"{{ env.BASE if slots.id else 'https://b.test' }}/a":           {Text: "https://api.test/a"},
		"${BASE}/a/{{ slots.id }}":                                     {Text: "${BASE}/a/7"},
		"{{ '***' }}{{ slots.id }}":                                    {Text: "***7"},
	} {
		got, err := compile(t, src).RenderURL(scope, unchanged)
		require.NoError(t, err, src)
		assert.Equal(t, want, got, src)
	}
}

func TestURLRefusals(t *testing.T) {
	scope := parseScope(t, urlScope)
	for message, sources := range map[string][]string{
		"scheme, host or port": {
			"{{ slots.host }}", "{{ slots.path|safe }}", "{{ slots.id }}://api.test/", "https://{{ slots.host }}/a",
			"https://api.test:{{ args.id }}/a", "https://{{ event.id }}@api.test/a", "https:/{{ slots.path|safe }}",
			"https://{{ env.UNSET }}/{{ slots.host }}", "//{{ slots.host }}/", "{{ env.BASE }}{{ slots.host }}",
			"{{ env.BASE }}{{ slots.path|safe }}", "{{ env.BASE ~ slots.host }}/a", "{{ env.UNSET|default(slots.host) }}/a",
			"{{ env[slots.empty ~ 'BASE'] }}/a", "{% set env = slots %}{{ env.host }}/a",
			"{% set a = slots.host %}{% set b = [a] %}{{ b[0] }}/a", "{% set a, b = slots.tags %}{{ b }}/a",
			"{% for results in [slots] %}{{ results.host }}{% endfor %}/a",
			"{% for t in slots.tags %}{{ loop.nextitem }}{% endfor %}/a",
		},
		". or .. segment": {
			"{{ env.BASE }}/a/{{ slots.dots }}", "{{ env.BASE }}/{{ slots.dot }}/a", "{{ env.BASE }}/.{{ slots.dot }}?a",
			"{{ env.BASE }}/{{ slots.empty }}.{{ slots.empty }}/a", "{{ env.BASE }}/{{ slots.up|safe }}",
			"{{ env.BASE }}/{{ slots.up|urlencode }}", "{{ env.BASE }}/..{{ slots.path|safe }}",
			"{{ env.BASE }}/{{ slots.dots|replace('.', '%2E')|safe }}", "{{ env.BASE }}/{{ slots.dots }};v=1",
		},
	} {
		for _, src := range sources {
			got, err := compile(t, src).RenderURL(scope, unchanged)
			assert.ErrorContains(t, err, message, "%s gave %s", src, got.Text)
		}
	}
}

func TestABlankSegmentIsNoted(t *testing.T) {
	scope := parseScope(t, `{"env": {"BASE": "https://api.test", "ID": ""}, "slots": {"id": "7", "empty": "", "space": " \t", "file": ".env"}}`)
	for src, want := range map[string]string{
		"/orders/{{ slots.empty }}":                    "slots.empty",
		"/orders/{{ slots.missing }}?all=1":            "slots.missing",
		"/orders/{{ slots.space }}/items":              "slots.space",
		"/orders/{{ env.ID }}":                         "env.ID",
		"/orders/{{ slots.empty }}.json":               "slots.empty",
		"/orders/{{ slots.empty }}:cancel":             "slots.empty",
		"{{ '/orders/' ~ slots.empty }}":               "slots.empty",
		"/{{ slots.id }}/{{ slots.empty|urlencode }}/": "slots.empty|urlencode",

		"/orders/{{ slots.id }}/":                           "",
		"/orders/?id={{ slots.empty }}":                     "",
		"/orders{{ slots.empty }}":                          "",
		"{{ env.ID }}/orders":                               "",
		"/orders/{{ slots.empty }}{{ slots.id }}":           "",
		"/orders/{{ '?id=' ~ slots.empty if slots.empty }}": "",
		"/orders/{{ slots.empty if slots.empty }}":          "",
		"/files/{{ slots.file }}":                           "",
	} {
		got, err := compile(t, "{{ env.BASE }}"+src).RenderURL(scope, unchanged)
		require.NoError(t, err, src)
		assert.Equal(t, want, strings.Trim(got.Blank, `"`), src)
	}
}

// awkwardText favours the characters that mean something in a URL or in JSON.
var awkwardText = rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("./\\?#&=%2eE@:;+ \"{}[],\n1"))))

func TestSlotsStayDataInAURL(t *testing.T) {
	plain := compile(t, "https://api.test/a/{{ slots.x }}/b?q={{ slots.x }}&end=1")
	safe := compile(t, "https://api.test/{{ slots.x|safe }}")
	rapid.Check(t, func(t *rapid.T) {
		x := awkwardText.Draw(t, "x")
		scope := NewDict().Set("slots", NewDict().Set("x", x))

		if got, err := safe.RenderURL(scope, nil); err == nil {
			if u, err := url.Parse(got.Text); err == nil {
				assert.Equal(t, "api.test", u.Host)
				assert.NotContains(t, strings.Split(u.EscapedPath(), "/"), "..")
			}
		}

		got, err := plain.RenderURL(scope, nil)
		if x == "." || x == ".." {
			require.Error(t, err)
			return
		}
		require.NoError(t, err)
		u, err := url.Parse(got.Text)
		require.NoError(t, err)
		assert.Equal(t, "/a/"+x+"/b", u.Path)
		assert.Equal(t, 3, strings.Count(u.EscapedPath(), "/"))
		assert.Equal(t, url.Values{"q": {x}, "end": {"1"}}, u.Query())
	})
}
