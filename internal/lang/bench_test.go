package lang

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var everyday = []struct{ name, src string }{
	{"text", "Thanks for calling. How can I help?"},
	{"outputs", "Order {{ slots.id }} is in {{ results.page.data.shard|default('stock')|upper }}."},
	{"blocks", "{% if slots.id %}Tags: {% for t in slots.tags %}{{ t }}{{ ', ' if not loop.last }}{% endfor %}{% endif %}"},
}

func BenchmarkCompile(b *testing.B) {
	largest := struct{ name, src string }{"largest", strings.Repeat("{% if a %}b{% endif %}", maxTokens/5)}
	for _, c := range append(everyday[:len(everyday):len(everyday)], largest) {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := CompileTemplate(c.src); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func benchmarkRender(b *testing.B, cases []struct{ name, src string }, scope *Dict, fails bool) {
	for _, c := range cases {
		b.Run(c.name, func(b *testing.B) {
			tpl := compile(b, c.src)
			for b.Loop() {
				if _, err := tpl.RenderSpeech(scope); (err != nil) != fails {
					b.Fatalf("error: %v", err)
				}
			}
		})
	}
}

func BenchmarkRender(b *testing.B) { benchmarkRender(b, everyday, parseScope(b, urlScope), false) }

func BenchmarkLargestResult(b *testing.B) {
	benchmarkRender(b, overLargestResult, largestResult(b), false)
}

func BenchmarkRunaway(b *testing.B) { benchmarkRender(b, runaways, nil, true) }

func BenchmarkURL(b *testing.B) {
	tpl, scope := compile(b, "{{ env.BASE }}/orders/{{ slots.id }}?q={{ slots.q }}"), parseScope(b, urlScope)
	for b.Loop() {
		if _, err := tpl.RenderURL(scope, unchanged); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	e, err := CompileExpr("results.page.data.shard == 'eu' and len(slots.tags) > 1")
	require.NoError(b, err)
	scope := parseScope(b, urlScope)
	for b.Loop() {
		if !Truthy(e.Eval(scope)) {
			b.Fatal("false")
		}
	}
}

func BenchmarkParseJSON(b *testing.B) {
	data := []byte(rowsJSON(8 << 20))
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if _, err := ParseJSON(data); err != nil {
			b.Fatal(err)
		}
	}
}
