package lang

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func dotted(paths [][]string) string {
	var names []string
	for _, path := range paths {
		names = append(names, strings.Join(path, "."))
	}
	return strings.Join(names, " ")
}

func TestReads(t *testing.T) {
	for src, want := range map[string]string{
		"plain {# {{ slots.a }} #}": "",
		"{{ slots.b }}{{ results.hold.data['id'] }}{{ slots.b }}{{ env.A }}": "env.A results.hold.data.id slots.b",
		"{{ slots[args.k].x }}":                                                   "args.k slots",
		"{{ slots.get('k', views.v) }}{{ slots.name.upper() }}":                   "slots.k slots.name views.v",
		"{{ results.r.rows[0].id }}{{ results.r.rows.1 }}{{ slots.s[1:] }}":       "results.r.rows slots.s",
		"{% for k, v in slots.items() if v %}{{ k }}{{ loop.index }}{% endfor %}": "slots",
		"{% set a = a.b %}{{ a.c }}{{ range(2) }}":                                "a.b",
		"{% for x in [] %}{% set y = 1 %}{% else %}{{ x }}{% endfor %}{{ y }}":    "x y",
		"{% if 1 %}{% set eta, slots = 1, 2 %}{% endif %}{{ eta }}{{ slots.a }}":  "slots.a",
	} {
		assert.Equal(t, want, dotted(compile(t, src).Reads()), src)
	}

	e, err := CompileExpr("first(results.r.data).id == slots['id'] and pipeline.ok")
	require.NoError(t, err)
	assert.Equal(t, "pipeline.ok results.r.data slots.id", dotted(e.Reads()))
}

func TestComputesWith(t *testing.T) {
	for src, want := range map[string]bool{
		"{{ env.A }}{{ env['A'] }}{{ env.B|upper }}": false,
		"{% if slots.a %}{{ env.A }}{% endif %}":     false,
		"{{ env.A }}{% if env.A %}{% endif %}":       true,
		"{{ env.A|upper }}":                          true,
		"{{ env.A[0] }}":                             true,
		"{{ env[slots.k] }}":                         true,
		"{{ slots[env.A] }}":                         true,
		"{% set a = env.A %}{{ a }}":                 true,
	} {
		assert.Equal(t, want, compile(t, src).ComputesWith("env", "A"), src)
	}
}

func TestPrune(t *testing.T) {
	const text = `{"a":{"x":{"p":1,"q":2},"y":[{"p":1,"q":2}],"z":3},"b":{"x":1,"y":2},"c":{"x":1},"d":4}`
	scope := parseScope(t, text)
	got := Prune(scope, [][]string{{"b", "x"}, {"a", "y", "p"}, {"b"}, {"a", "x", "q"}, {"c", "gone"}, {"gone"}})
	assert.Equal(t, `{"a":{"x":{"q":2},"y":[{"p":1,"q":2}]},"b":{"x":1,"y":2},"c":{}}`, encode(got))
	assert.Equal(t, text, encode(scope))
	assert.Equal(t, `{}`, encode(Prune(nil, [][]string{{"a"}})))
}

// grammar rewrites each capital in angle brackets. Its first rule always ends the recursion.
var grammar = map[string][]string{
	"<N>": {"slots", "results", "env", "x"},
	"<K>": {"a", "b", "items"},
	"<P>": {"<N>.<K>", "<N>", "<P>.<K>", "<P>.<K>", "<P>['<K>']", "<P>[0]", "<P>[<P>]", "(<P>).<K>"},
	"<X>": {"<P>", "not <X>", "<X> or <X>", "<X> == <X>", "len(<P>)", "'<K>' in <P>", "first(<P>).<K>"},
	"<E>": {
		"<P>", "<P>", "<P>.get('<K>')", "<P>.get('<K>', <P>).<K>", "<P>.items()", "<P>|length", "(<P>|default(<E>)).<K>",
		"<P> is defined", "(<E> if <E> else <E>)", "(<E> or <E>)", "<E> ~ <E>", "'<K>' in <P>", "<P>|tojson",
	},
	"<T>": {
		"{{ <E> }}", "<T>/<T>", "{% set <N> = <E> %}<T>", "{% if <E> %}<T>{% else %}<T>{% endif %}<T>",
		"{% for <N> in <E> if <E> %}<T>{% else %}<T>{% endfor %}<T>",
	},
}

var nonterminal = regexp.MustCompile(`<[A-Z]>`)

func expand(t *rapid.T, text string, depth int) string {
	return nonterminal.ReplaceAllStringFunc(text, func(symbol string) string {
		rules := grammar[symbol]
		if depth <= 0 && nonterminal.MatchString(rules[0]) {
			rules = rules[:1]
		}
		return expand(t, rapid.SampledFrom(rules).Draw(t, symbol), depth-1)
	})
}

func drawDict(t *rapid.T, keys []string, depth int) *Dict {
	d := NewDict()
	for _, key := range rapid.Permutation(keys).Draw(t, "keys") {
		switch choice := rapid.IntRange(0, 7).Draw(t, key); {
		case choice == 7:
		case depth == 0 || choice == 6:
			d.Set(key, rapid.SampledFrom([]Value{"a", "b", nil, int64(0), ""}).Draw(t, "leaf"))
		case choice == 5:
			d.Set(key, []Value{drawDict(t, grammar["<K>"], depth-1)})
		default:
			d.Set(key, drawDict(t, grammar["<K>"], depth-1))
		}
	}
	return d
}

func TestPruningToReadsChangesNothing(t *testing.T) {
	outcome := func(results ...any) string { return fmt.Sprint(results...) }
	rapid.Check(t, func(t *rapid.T) {
		scope := drawDict(t, grammar["<N>"], 3)
		for range 10 {
			tpl, err := CompileTemplate(expand(t, "<T>", 4))
			require.NoError(t, err)
			pruned := Prune(scope, tpl.Reads())
			assert.Equal(t, outcome(tpl.Render(scope)), outcome(tpl.Render(pruned)), tpl.Source())
			assert.Equal(t, outcome(tpl.RenderSpeech(scope)), outcome(tpl.RenderSpeech(pruned)), tpl.Source())
			assert.Equal(t, outcome(tpl.RenderURL(scope, unchanged)), outcome(tpl.RenderURL(pruned, unchanged)), tpl.Source())

			if e, err := CompileExpr(expand(t, "<X>", 4)); err == nil {
				assert.Equal(t, encode(e.Eval(scope)), encode(e.Eval(Prune(scope, e.Reads()))), e.Source())
			}
		}
	})
}
