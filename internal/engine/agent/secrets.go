package agent

import (
	"maps"
	"slices"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
)

func (e *Engine) secrets() *secret.Set { return e.memory.Known() }

// Mask masks the secrets that the session knows now.
func (e *Engine) Mask(text string) string { return e.secrets().Text(text) }

// Secrets lists what Mask masks.
func (e *Engine) Secrets() []string { return e.secrets().Values() }

// rememberNamed remembers the secrets among values, in order of name.
func (e *Engine) rememberNamed(values map[string]string) {
	named := lang.NewDict()
	//workflowcheck:ignore sorted
	for _, name := range slices.Sorted(maps.Keys(values)) {
		named.Set(name, values[name])
	}
	e.memory.Learn(named)
}
