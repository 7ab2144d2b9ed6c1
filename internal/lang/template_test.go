package lang

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func compile(t testing.TB, src string) *Template {
	t.Helper()
	tpl, err := CompileTemplate(src)
	require.NoError(t, err, excerpt(src))
	return tpl
}

// assertMistake checks the message, and that the offset points at the text at.
func assertMistake(t *testing.T, err error, src, at, message string) {
	t.Helper()
	var mistake *Error
	if assert.ErrorAs(t, err, &mistake, src) {
		assert.Contains(t, mistake.Msg, message, src)
		assert.True(t, strings.HasPrefix(src[mistake.Offset:], at), "%s: points at %q", src, src[mistake.Offset:])
	}
}

func TestTemplateMistakes(t *testing.T) {
	for _, c := range []struct{ src, at, message string }{
		{"a\r\nb {{ x|lenght }}", "lenght", `unknown filter "lenght"; did you mean "length"?`},
		{"{{ x|sparkle }}", "sparkle", "known: abs, capitalize"},
		{"{{ x|wrap }}", "wrap", `unknown filter "wrap"; known: abs`},
		{"{{ x|money }}", "money", `unknown filter "money"; known: abs`},
		{"{{ x|jion }}", "jion", `did you mean "join"?`},
		{"{{ x is defnied }}", "defnied", `did you mean "defined"?`},
		{"{{ x|map('uper') }}", "'uper'", `did you mean "upper"?`},
		{"{{ x|selectattr('a', 'equals', 1) }}", "'equals'", `did you mean "equalto"?`},
		{"{{ x.splt() }}", "splt", `did you mean "split"?`},
		{"{{ len(x) }}", "len", "write value|length"},
		{"{{ x|default:'a' }}", ":", "default(...)"},
		{"{{ x|sort(revers=true) }}", "sort", `did you mean "reverse"?`},
		{"{{ x|replace('a') }}", "replace", `"new" is missing`},
		{"{{ x|trim('a', 'b') }}", "trim", "too many arguments"},
		{"{{ x|join('a', d='b') }}", "join", "given twice"},
		{"{{ x|format(a=1, a=2) }}", "format", "given twice"},
		{"{{ x|round(precision=1, 'ceil') }}", "'ceil'", "before those with one"},
		{"{% if a && b %}{% endif %}", "&&", `write "and"`},
		{"{% if !a %}{% endif %}", "!", `write "not"`},
		{"{% if a %}{% else if b %}{% endif %}", "if b", `write "elif"`},
		{"{% for a in b %}{% if a %}{% endfor %}", "endfor", "the open if needs {% endif %}"},
		{"x {% for a in b %}", "for", "add {% endfor %}"},
		{"{% endif %}", "endif", "no block is open"},
		{"{% include 'f' %}", "include", "unknown tag"},
		{"{% set a %}b{% endset %}", "%}b", "{% set name = value %}"},
		{"{% set loop = 1 %}", "loop", "reserved"},
		{"{% raw %}", "raw", "add {% endraw %}"},
		{"a {{- b", "{{-", "end it with }}"},
		{"a {# b", "{#", "end it with #}"},
		{"{{ 'a }}", "'a", "never closed"},
		{"{{ ‘a’ }}", "‘", "straight quotes"},
		{"{{ (a }}", "}}", `expected ")"`},
		{`{{ '\xZZ' }}`, "'", `bad \x escape`},
	} {
		_, err := CompileTemplate(c.src)
		assertMistake(t, err, c.src, c.at, c.message)
	}
}

func TestDeparturesFromJinja(t *testing.T) {
	scope := parseScope(t, `{"slots": {"items": [1, 2]}}`)
	for src, want := range map[string]string{
		"{{ slots.items }} {{ slots.items()|length }}":              "[1, 2] 1",
		"{{ slots.items|map('string') }} {{ range(2) }}":            "['1', '2'] [0, 1]",
		"{{ slots.items|select('odd')|length }} {{ slots.keys() }}": "1 ['items']",
		"{{ slots.items|tojson + '<' }}":                            "[1, 2]<",
		"{{ 1 if slots.gone is defined if true else 2 }}":           "",
	} {
		got, err := compile(t, src).Render(scope)
		require.NoError(t, err, src)
		assert.Equal(t, want, got, src)
	}
	for _, src := range []string{
		"9223372036854775807 + 1", "-9223372036854775807 - 2", "2 ** 63", "4294967296 * 4294967296",
		"(-9223372036854775807 - 1) // -1", "-1 * (-9223372036854775807 - 1)", "(-9223372036854775807 - 1)|abs",
	} {
		_, err := compile(t, "{{ "+src+" }}").Render(nil)
		assert.ErrorIs(t, err, overflow, src)
	}
}

func TestSpeechLeavesOutWhatFails(t *testing.T) {
	scope := parseScope(t, `{"slots": {"n": 2, "none": null}, "env": {"KEY": "k-1"}}`)
	for src, want := range map[string]string{
		"a{{ slots.gone + 1 }}b{{ slots.n / 0 }}c{{ slots.n }}":                        "abc2",
		"{% if slots.gone > 1 %}a{% elif slots.n %}b{% endif %}":                       "b",
		"{% for x in slots.gone + 1 %}a{% else %}b{% endfor %}c":                       "bc",
		"{% set x = 1 %}{% set x = slots.gone + 1 %}{{ x|default('unset') }}":          "unset",
		"{{ slots.gone + 1 }}{% for a, b in ['xy', 'z', 'pq'] %}{{ b }}{% endfor %}":   "yq",
		"{{ slots.gone + 1 }}{% for a in [1, 0, 2] %}{{ 2 // a }},{% endfor %}{{ a }}": "2,,1,",
	} {
		got, err := compile(t, src).RenderSpeech(scope)
		assert.Equal(t, want, got, src)
		assert.ErrorContains(t, err, "undefined (slots.gone)", src)

		got, err = compile(t, src).Render(scope)
		assert.Empty(t, got, src)
		assert.Error(t, err, src)
	}

	got, err := compile(t, "[{{ env.KEY }}{{ env }}{% set e = env %}{{ e['KEY'] }}]").RenderSpeech(scope)
	require.NoError(t, err)
	assert.Equal(t, "[]", got)
}

func TestErrorsNameTypesAndNeverValues(t *testing.T) {
	scope := parseScope(t, `{"env": {"KEY": "hunter2 %§", "PIN": 424242}}`)
	_, err := compile(t, "{{ 1 ~ (env.KEY + env.PIN) }}").Render(scope)
	require.EqualError(t, err, "env.KEY + env.PIN: cannot add text and an integer")
	_, err = compile(t, "{{ results.hold.data.id }}").Render(scope)
	require.EqualError(t, err, "results.hold: results is undefined")

	for _, src := range []string{
		"env.KEY > 1", "env.KEY % 1", "env[env.KEY].x", "[1]|map(env.KEY)", "[1]|select(env.KEY)",
		"[{}]|map(attribute=env.KEY ~ '.x')", "1|round(0, env.KEY)", "range(env.PIN)", "('%(' ~ env.KEY ~ ')s') % {}",
		"env.PIN ** env.PIN", "env.KEY * env.PIN * env.PIN", "[env.KEY]|urlencode", "env.KEY.keys()",
	} {
		_, err := compile(t, "{{ "+src+" }}").Render(scope)
		if assert.Error(t, err, src) {
			assert.NotRegexp(t, "hunter|4242|§|"+internalError, err.Error())
		}
	}
}

func TestRenderHeader(t *testing.T) {
	tpl := compile(t, " Bearer {{ env.TOKEN }}\n")
	header := func(token string) (string, error) {
		return tpl.RenderHeader(NewDict().Set("env", NewDict().Set("TOKEN", token)))
	}
	for token, want := range map[string]string{"a b/é": "Bearer a b/é", "": "Bearer"} {
		got, err := header(token)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, token := range []string{"a\r\nX-Admin: 1", "a\n", "a\x00", "a\tb", "\x7f"} {
		_, err := header(token)
		assert.ErrorContains(t, err, "control character")
	}
}

func TestSourceTravelsAsTextAndCompilesOnFirstUse(t *testing.T) {
	var held struct {
		Say, Broken, Unset *Template
		When               *Expr
	}
	text := `{"Say":"{% for n in slots.ns %}{{ n or '-' }}{% endfor %}","Broken":"{{ oops","Unset":null,"When":"slots.ns[1] or 7"}`
	require.NoError(t, json.Unmarshal([]byte(text), &held))
	again, err := json.Marshal(held)
	require.NoError(t, err)
	assert.JSONEq(t, text, string(again))

	scope := parseScope(t, `{"slots": {"ns": [1, 0, 2]}}`)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			got, err := held.Say.Render(scope)
			assert.NoError(t, err)
			assert.Equal(t, "1-2", got)
			assert.Equal(t, int64(7), held.When.Eval(scope))
		})
	}
	wg.Wait()

	got, err := held.Broken.RenderSpeech(scope)
	assert.Empty(t, got)
	assertMistake(t, err, held.Broken.Source(), "{{", "never closed")

	got, err = held.Unset.Render(scope)
	require.NoError(t, err)
	assert.Empty(t, got)
	assert.Nil(t, held.Unset.Reads())
}

func TestRenderKey(t *testing.T) {
	scope := parseScope(t, `{"slots": {"id": " A7 ", "n": 0, "space": " ", "none": null}}`)
	for src, want := range map[string]string{
		"{{ slots.id }}": "a7", "{{ slots.n }}/{{ slots.none or 'x' }}{{ '!' if slots.none }}": "0/x",
		"": "", "{{ slots.none }}": "", "id-{{ slots.missing }}": "", "{{ slots.id ~ slots.space }}": "", "{{ 'x' if slots.n }}": "",
	} {
		got, err := compile(t, src).RenderKey(scope)
		if want == "" {
			assert.ErrorContains(t, err, "is blank", src)
		} else if assert.NoError(t, err, src) {
			assert.Equal(t, want, got, src)
		}
	}
}

func TestTheZeroTemplateIsEmpty(t *testing.T) {
	var zero Template
	text, err := zero.RenderSpeech(NewDict())
	require.NoError(t, err)
	require.Empty(t, text)
	require.Empty(t, zero.Reads())
	require.False(t, zero.ComputesWith("env"))
}
