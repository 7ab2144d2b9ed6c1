package spell_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/offstage/offstage/internal/lang/spell"
)

func TestAdvice(t *testing.T) {
	known := []string{"id", "text", "run_once"}
	for name, want := range map[string]string{
		"txt":     `did you mean "text"?`,
		"txet":    `did you mean "text"?`,
		"runOnce": `did you mean "run_once"?`,
		"if":      "expected one of id, text, run_once",
		"body":    "expected one of id, text, run_once",
	} {
		assert.Equal(t, want, spell.Advice(name, known), name)
	}
}
