package lang

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// requireSound accepts any error but a recovered panic or an offset outside the source.
func requireSound(t *testing.T, src string, err error) {
	t.Helper()
	if err == nil || strings.Contains(src, "internal") {
		return
	}
	require.NotContains(t, err.Error(), internalError)
	if mistake, ok := errors.AsType[*Error](err); ok {
		require.True(t, mistake.Offset >= 0 && mistake.Offset <= len(src), "offset %d", mistake.Offset)
	}
}

// seed adds every case's source, and returns one scope with all their data.
func seed(f *testing.F, files ...string) *Dict {
	roots := map[string]*Dict{"slots": NewDict(), "env": NewDict(), "results": NewDict()}
	scope := NewDict()
	for _, file := range files {
		for _, c := range loadCases(f, file) {
			f.Add(c.source)
			for root, values := range c.scope.All() {
				for key, v := range values.(*Dict).All() {
					scope.Set(root, roots[root].Set(key, v))
				}
			}
		}
	}
	return scope
}

func FuzzExpr(f *testing.F) {
	scope := seed(f, "expressions.jsonl")
	f.Fuzz(func(t *testing.T, src string) {
		e, err := CompileExpr(src)
		if requireSound(t, src, err); err != nil {
			return
		}
		m := newMachine(exprMode, scope)
		requireSound(t, src, m.try(func() { m.eval(e.root) }))
		value := e.Eval(scope)
		assert.True(t, Equal(value, parse(t, encode(value))), "the value is JSON")
		assert.True(t, Equal(value, e.Eval(Prune(scope, e.Reads()))), "pruning changes nothing")
	})
}

func FuzzTemplate(f *testing.F) {
	scope := seed(f, "templates.jsonl", "jinja2.jsonl")
	f.Fuzz(func(t *testing.T, src string) {
		tpl, err := CompileTemplate(src)
		if requireSound(t, src, err); err != nil {
			return
		}
		text, err := tpl.RenderLenient(scope)
		requireSound(t, src, err)
		assert.Equal(t, fmt.Sprint(text, err), fmt.Sprint(tpl.RenderLenient(Prune(scope, tpl.Reads()))))
		_, err = tpl.RenderURL(scope, unchanged)
		requireSound(t, src, err)
		_, err = tpl.RenderJSON(scope)
		requireSound(t, src, err)

		renamed, err := RenameRoots(src, func(name string) string { return name }, nil)
		require.NoError(t, err)
		assert.Equal(t, src, renamed)
	})
}

func FuzzJSON(f *testing.F) {
	for _, text := range []string{urlScope, bodyScope, `[-0, -0.0, 1E+2, "\ud83d\ude00\ud800\/", {"": null, "": []}]`} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := ParseJSON(data)
		if err != nil {
			if json.Valid(data) {
				assert.Regexp(t, "too large|levels deep", err.Error())
			}
			return
		}
		text := encode(v)
		assert.Equal(t, v, parse(t, text))
		var want, got any
		if json.Unmarshal(data, &want) == nil {
			require.NoError(t, json.Unmarshal([]byte(text), &got))
			assert.Equal(t, want, got)
		}
	})
}
