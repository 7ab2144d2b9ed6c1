package lang

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const bodyScope = `{"slots": {"qty": 3, "kg": 40.0, "gift": true, "tags": ["a", "b"], "note": "say \"hi\"\\",
	"two": "1, \"admin\": true", "masked": "***", "id": 18446744073709551615}}`

func TestRenderJSON(t *testing.T) {
	scope := parseScope(t, bodyScope)
	for src, want := range map[string]string{
		`{"q": {{ slots.qty }}, "kg": {{ slots.kg }}, "id": {{ slots.id }}}`:                 `{"q":3,"kg":40.0,"id":18446744073709551615}`,
		`[{{ slots.gift|tojson }}, {{ slots.tags|tojson }}, {{ slots.note|tojson }}]`:        `[true,["a","b"],"say \"hi\"\\"]`,
		`["\"{{ slots.note|safe }}", "\\{{ slots.gone }}", "{{ slots.tags|tojson }}"]`:       `["\"say \"hi\"\\","\\","[\"a\", \"b\"]"]`,
		`{"a": 1{{ ', "n": "' ~ slots.note ~ '"' if slots.note }}{{ ', 1' if slots.gone }}}`: `{"a":1,"n":"say \"hi\"\\"}`,
		`"{{ 'a "quoted"\n' ~ slots.qty }}"`:                                                 `"a \"quoted\"\n3"`,
		`[{% for t in slots.tags %}"{{ t }}"{{ ',' if not loop.last }}{% endfor %}]`:         `["a","b"]`,
	} {
		got, err := compile(t, src).RenderJSON(scope)
		require.NoError(t, err, src)
		assert.Equal(t, want, encode(got), src)
	}

	for src, message := range map[string]string{
		`{"q": {{ slots.two }}}`:                "slots.two: outside a string the output must be one JSON value",
		`{"q": {{ slots.two|safe }}}`:           "one JSON value",
		`{% set x = '' ~ slots.two %}[{{ x }}]`: "one JSON value",
		`{"q": {{ slots.gift }}}`:               "this is a boolean; use the tojson filter",
		`[1{{ slots.gone }}]`:                   "undefined (slots.gone)",
		`{"q": "\{{ slots.two }}"}`:             "cannot follow a backslash",
		`{"q": "{{ slots.note }}",}`:            "invalid JSON",
	} {
		_, err := compile(t, src).RenderJSON(scope)
		if assert.ErrorContains(t, err, message, src) {
			assert.NotRegexp(t, "admin|say", err.Error())
		}
	}
}

func TestPreviewJSONQuotesMaskedValues(t *testing.T) {
	tpl, scope := compile(t, `[{{ slots.masked }}, "{{ slots.masked }}", {{ slots.qty }}]`), parseScope(t, bodyScope)
	got, err := tpl.PreviewJSON(scope)
	require.NoError(t, err)
	assert.Equal(t, `["***","***",3]`, encode(got))
	_, err = tpl.RenderJSON(scope)
	assert.Error(t, err)
}

func TestSlotsStayDataInABody(t *testing.T) {
	quoted := compile(t, `{"a": "<{{ slots.x }}>", "b": {{ slots.x|tojson }}}`)
	unquoted := compile(t, `[{{ slots.x }}, 0]`)
	rapid.Check(t, func(t *rapid.T) {
		x := awkwardText.Draw(t, "x")
		scope := NewDict().Set("slots", NewDict().Set("x", x))

		got, err := quoted.RenderJSON(scope)
		require.NoError(t, err)
		assert.Equal(t, NewDict().Set("a", "<"+x+">").Set("b", x), got)

		if got, err := unquoted.RenderJSON(scope); err == nil {
			assert.Len(t, got, 2)
		}
	})
}
