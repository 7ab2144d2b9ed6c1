package lang

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A testCase is one line of a file in testdata/language.
type testCase struct {
	source string
	scope  *Dict
	want   Value
	fails  bool
	mode   string // empty for both
}

func loadCases(t testing.TB, file string) []testCase {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", "testdata", "language", file))
	require.NoError(t, err)
	var cases []testCase
	for line := range strings.Lines(string(data)) {
		var c testCase
		for key, v := range parseScope(t, line).All() {
			switch key {
			case "expr", "template":
				c.source = Text(v)
			case "context":
				c.scope = v.(*Dict)
			case "value", "output":
				c.want = v
			case "error":
				c.fails = Truthy(v)
			case "mode":
				c.mode = Text(v)
			}
		}
		cases = append(cases, c)
	}
	require.NotEmpty(t, cases)
	return cases
}

func parseScope(t testing.TB, text string) *Dict {
	t.Helper()
	return parse(t, text).(*Dict)
}

var modes = map[string]func(*Template, *Dict) (string, error){
	"tool":   (*Template).Render,
	"speech": (*Template).RenderLenient,
}

func TestExpressionConformance(t *testing.T) {
	for _, c := range loadCases(t, "expressions.jsonl") {
		e, err := CompileExpr(c.source)
		if c.fails {
			assert.Error(t, err, c.source)
		} else if assert.NoError(t, err, c.source) {
			assert.Equal(t, encode(c.want), encode(e.Eval(c.scope)), c.source)
			assert.Equal(t, encode(c.want), encode(e.Eval(Prune(c.scope, e.Reads()))), "pruned: %s", c.source)
		}
	}
}

func TestTemplateConformance(t *testing.T) {
	for _, c := range loadCases(t, "templates.jsonl") {
		checkTemplate(t, c)
	}
}

// These cases cover each filter's arguments, formatting and white space. Jinja2 3.1.6 gave the outputs.
func TestTemplatesMatchJinja(t *testing.T) {
	for _, c := range loadCases(t, "jinja2.jsonl") {
		checkTemplate(t, c)
	}
}

func checkTemplate(t *testing.T, c testCase) {
	t.Helper()
	for mode, render := range modes {
		if c.mode != "" && c.mode != mode {
			continue
		}
		var got string
		tpl, err := CompileTemplate(c.source)
		if err == nil {
			got, err = render(tpl, c.scope)
		}
		if c.fails {
			if assert.Error(t, err, "%s: %s gave %q", mode, c.source, got) {
				assert.NotContains(t, err.Error(), internalError, c.source)
			}
		} else if assert.NoError(t, err, "%s: %s", mode, c.source) {
			assert.Equal(t, c.want, got, "%s: %s", mode, c.source)
			got, _ = render(tpl, Prune(c.scope, tpl.Reads()))
			assert.Equal(t, c.want, got, "%s, pruned: %s", mode, c.source)
		}
	}
}
