package lang

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEval(t *testing.T) {
	scope := parseScope(t, `{
		"slots": {"rows": [{"id": 1, "n": "a"}, {"n": "a", "id": 1.0}, {"id": 2}], "name": "Zoé", "one": 1},
		"pipeline": {"ok": true}, "event": {"id": 18446744073709551615}, "args": {"k": "name"}}`)
	for src, want := range map[string]string{
		"slots.rows[-1].id":                   `2`,
		"slots[args.k][-1]":                   `"é"`,
		"len(slots.rows[0])":                  `2`,
		"'n' in slots.rows[2]":                `false`,
		"pipeline.ok == true":                 `true`,
		"not slots['gone']":                   `null`,
		"not slots.name.first":                `null`,
		"not first(slots.gone)":               `true`,
		"not env.KEY":                         `null`,
		"slots.one is True":                   `false`,
		"len(unique(slots.rows))":             `2`,
		"unique([1, True, 1.0, 0, -0.0, ''])": `[1,0,""]`,
		"(1, [(2,), ()])":                     `[1,[[2],[]]]`,
		"(1, 2) == [1, 2]":                    `false`,
		"[1, 'a'] < [1, 'b']":                 `true`,
		"max('a', 'B')":                       `"a"`,
		"[.5, 5., 1e2, 0x10, 'a' 'b']":        `[0.5,5.0,100.0,16,"ab"]`,
		"event.id == 18446744073709551615":    `true`,
		"0 < 1 < 2 < 3 != 3":                  `false`,
		"\n  slots.one and\n  slots.name\n":   `"Zoé"`,
	} {
		e, err := CompileExpr(src)
		require.NoError(t, err, src)
		assert.Equal(t, want, encode(e.Eval(scope)), src)
	}
}

func TestExprMistakes(t *testing.T) {
	for _, c := range []struct{ src, at, message string }{
		{"slot.name", "slot", `did you mean "slots"?`},
		{"views.total", "views", "known: args, calls, env, event, pipeline, results, session, slots"},
		{"slots.a || slots.b", "||", `write "or"`},
		{"slots.a = 1", "=", `write "=="`},
		{"slots.a == null", "null", "write None"},
		{"slots.a is defined", "defined", "is not None"},
		{"slots.a - 1", "-", "arithmetic is allowed in templates but not in expressions"},
		{"slots.a[1:]", ":", "a slice"},
		{"{{ slots.a }}", "{", "{{ }}"},
		{"slots.a.strip()", "strip", "a method call"},
		{"lenn(slots.a)", "lenn", `did you mean "len"?`},
		{"pluck(slots.a)", "pluck", `"key" is missing`},
		{"slots.a._b", "_b", "underscore"},
		{"slots.zip == 01234", "01234", "in quotes"},
		{"slots.a == '\xff'", "'", "not valid UTF-8"},
		{"slots.a and", "", "expected a value, found the end"},
		{"", "", "expected a value"},
		{"'" + strings.Repeat("é", 4095) + "'", "'", "longer than 4096 characters"},
	} {
		_, err := CompileExpr(c.src)
		assertMistake(t, err, c.src, c.at, c.message)
	}
	_, err := CompileExpr("'" + strings.Repeat("é", 4094) + "'")
	assert.NoError(t, err)
}
