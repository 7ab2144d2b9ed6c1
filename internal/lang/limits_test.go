package lang

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func doubled(seed, double string) string {
	return "{% set a = " + seed + " %}" + strings.Repeat("{% set a = "+double+" %}", 64)
}

func forever(body string) string {
	return "{% set r = range(1000) %}{% for i in r %}{% for j in r %}{% for k in r %}" + body + "{% endfor %}{% endfor %}{% endfor %}"
}

// runaways would each take gigabytes or hours if nothing stopped them.
var runaways = []struct{ name, src string }{
	{"empty loops", forever("")},
	{"loops that print", forever("{{ k }} and some text")},
	{"loops that fail", forever("{{ 'a' * 10**9 }}")},
	{"long list that fails", forever("{{ [" + strings.Repeat("1, ", 20000) + "'a' * 10**9] }}")},
	{"long condition", forever("{% if " + strings.Repeat("1 and ", 150) + "1 %}{% endif %}")},
	{"loop filter", forever("{% for x in r if x < 0 %}{% endfor %}")},
	{"searching", forever("{{ -1 in r }}")},
	{"sorting", forever("{% set x = r|map('string')|sort %}")},
	{"unique", forever("{% set x = r|unique %}")},
	{"rounding", forever("{% set x = r|map('float')|map('round', 2) %}")},
	{"parsing", forever("{% set x = r|map('string')|map('int') %}")},
	{"changing case", "{% set s = 'é ' * 1000 %}" + forever("{% set x = s|title %}")},
	{"doubled list printed", doubled("[1]", "[a, a]") + "{{ a }}"},
	{"doubled list as JSON", doubled("[1]", "[a, a]") + "{{ a|tojson }}"},
	{"doubled list compared", doubled("[1]", "[a, a]") + "{{ a == a }}"},
	{"doubled dict compared", doubled("1", "{'x': a, 'y': a}") + "{{ a in [a] }}"},
	{"doubled tuple hashed", doubled("1", "(a, a)") + "{{ [a]|unique }}"},
	{"list added to itself", doubled("[1]", "a + a")},
	{"text added to itself", doubled("'a'", "a ~ a")},
	{"text replaced in itself", doubled("'aa'", "a|replace('a', a)")},
	{"repeated text", "{{ 'a' * 10**9 }}"},
	{"repeated list", "{{ [1] * 10**18 }}"},
	{"wide format", "{{ '%999999999999999999999d' % 1 }}"},
	{"long separator", "{{ range(100000)|join('a' * 100000) }}"},
	{"wide indent", "{{ range(100000)|tojson(100000) }}"},
	{"summed lists", "{{ ([range(1000)] * 100000)|sum(start=[]) }}"},
	{"long cutset", "{{ ('é' * 500000)|trim('ü' * 500000 ~ 'é') }}"},
}

func TestRunawaysStop(t *testing.T) {
	for _, c := range runaways {
		t.Run(c.name, func(t *testing.T) {
			tpl := compile(t, c.src)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := tpl.Render(nil)
			runtime.ReadMemStats(&after)
			require.ErrorContains(t, err, "too much")
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(256<<20), "bytes allocated in all")
		})
	}
}

func TestSpeechKeepsWhatCameBeforeTheLimit(t *testing.T) {
	got, err := compile(t, "Hello."+forever("{{ 1 // 0 }}")+" Bye.").RenderSpeech(nil)
	assert.Equal(t, "Hello.", got)
	require.ErrorIs(t, err, byZero)

	got, err = compile(t, "Hello.{{ 'a' * 10**9 }} Bye.").RenderSpeech(nil)
	assert.Equal(t, "Hello. Bye.", got)
	require.ErrorIs(t, err, tooMuchText)
}

func TestEscapedOutputIsBounded(t *testing.T) {
	_, err := compile(t, doubled("''", "a ~ a")).RenderURL(nil, nil)
	require.ErrorIs(t, err, tooMuchWork)
	_, err = compile(t, `"{{ '\x00' * 10**6 }}"`).RenderJSON(nil)
	require.ErrorIs(t, err, tooMuchText)
}

func TestOversizedSourceIsRefused(t *testing.T) {
	const n = 5000
	for _, src := range []string{
		"{{ " + strings.Repeat("(", n) + "1" + strings.Repeat(")", n) + " }}",
		"{{ " + strings.Repeat("not ", n) + "1 }}",
		"{{ " + strings.Repeat("-", n) + "1 }}",
		"{{ 1" + strings.Repeat(" + 1", n) + " }}",
		"{{ 1" + strings.Repeat(" < 1", n) + " }}",
		"{{ a" + strings.Repeat(".a", n) + " }}",
		"{{ a" + strings.Repeat(" is eq [a", n) + " }}",
		"{{ 1" + strings.Repeat(" if 1 else 1", n) + " }}",
		strings.Repeat("{% if 1 %}", n),
	} {
		_, err := CompileTemplate(src)
		assert.ErrorContains(t, err, "more than 200 deep", excerpt(src))
	}
	_, err := CompileTemplate(strings.Repeat("{{ 1 }}", maxTokens))
	require.ErrorContains(t, err, "too large")
	_, err = CompileTemplate(strings.Repeat("a", maxTemplateBytes+1))
	require.ErrorContains(t, err, "larger than 4 MiB")
	_, err = CompileExpr(strings.Repeat("[", 2000))
	require.ErrorContains(t, err, "more than 200 deep")
}

// rowsJSON is a list of about size bytes.
func rowsJSON(size int) string {
	var rows strings.Builder
	for i := 0; rows.Len() < size; i++ {
		fmt.Fprintf(&rows, `,{"id":"R%d","fee":%d.5,"free":%t,"at":{"n":"Zoé %d"}}`, i, i*7919%1000, i%2 == 0, i%50)
	}
	return "[" + rows.String()[1:] + "]"
}

// largestResult is a scope holding as much data as a result may keep.
func largestResult(t testing.TB) *Dict {
	return parseScope(t, `{"results": {"r": {"data": `+rowsJSON(256<<10)+`}}}`)
}

var overLargestResult = []struct{ name, src string }{
	{"print", "{{ results.r.data }}"},
	{"tojson", "{{ results.r.data|tojson(2) }}"},
	{"select", "{{ results.r.data|selectattr('free')|selectattr('fee', 'gt', 9)|map(attribute='at.n')|unique|join(', ') }}"},
	{"sort", "{{ results.r.data|sort(attribute='at.n,fee')|map(attribute='id')|list }}"},
	{"loop", `{% for r in results.r.data %}{% set fee = '%.2f'|format(r.fee * 1.2) %}{{ loop.index }}. {{ r.id|lower }} with
		{{ r.at.n|title }}, {% if r.free and r.fee > 1 %}free{% else %}{{ fee }}{% endif %}{{ ';' if not loop.last }}{% endfor %}`},
}

func TestOrdinaryWorkFitsTwiceOver(t *testing.T) {
	scope := largestResult(t)
	for _, c := range overLargestResult {
		got, err := compile(t, c.src+c.src).Render(scope)
		require.NoError(t, err, c.name)
		assert.NotEmpty(t, got, c.name)
	}
}
