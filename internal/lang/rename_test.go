package lang

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func underRoot(name string) string {
	if name == "hold" {
		return "results.hold"
	}
	return "slots." + name
}

func successIsOK(root, attr string) string {
	if root == "hold" && attr == "success" {
		return "ok"
	}
	return attr
}

func TestRenameRoots(t *testing.T) {
	for _, c := range []struct{ src, want string }{
		{"city\r\n{{city}} {# city #}{% raw %}{{ city }}{% endraw %}\n", "city\r\n{{slots.city}} {# city #}{% raw %}{{ city }}{% endraw %}\n"},
		{"{{ hold.success }}{{ hold['success'] }}{{ hold.data.success }}{{ a.success }}", "{{ results.hold.ok }}{{ results.hold['ok'] }}{{ results.hold.data.success }}{{ slots.a.success }}"},
		{"{{ a|sort(reverse=b) if c is not none and true else range(d) ~ 'e' }}", "{{ slots.a|sort(reverse=slots.b) if slots.c is not none and true else range(slots.d) ~ 'e' }}"},
		{"{% set a = a|trim %}{{ a }}", "{% set a = slots.a|trim %}{{ a }}"},
		{"{% for a in b if a %}{{ a }}{{ loop.last }}{% endfor %}{{ a }}", "{% for a in slots.b if a %}{{ a }}{{ loop.last }}{% endfor %}{{ slots.a }}"},
		{"{% if a %}{% set b = 1 %}{% endif %}{{ b }}", "{% if slots.a %}{% set b = 1 %}{% endif %}{{ b }}"},
		{"{% if not a %}{% set a = 1 %}{% endif %}{{ a }}", "{% set a = slots.a %}{% if not slots.a %}{% set a = 1 %}{% endif %}{{ a }}"},
		{"{% set slots = hold.data %}{{ slots[0] }}{{ a }}", "{% set slots_local = results.hold.data %}{{ slots_local[0] }}{{ slots.a }}"},
	} {
		got, err := RenameRoots(c.src, underRoot, successIsOK)
		require.NoError(t, err, c.src)
		assert.Equal(t, c.want, got)
	}
	_, err := RenameRoots("{{ a|nope }}", underRoot, nil)
	assertMistake(t, err, "{{ a|nope }}", "nope", "unknown filter")
}

func TestRenameExprRoots(t *testing.T) {
	got, err := RenameExprRoots("not hold.success and len(a) > 0 or b is none", underRoot, successIsOK)
	require.NoError(t, err)
	assert.Equal(t, "not results.hold.ok and len(slots.a) > 0 or slots.b is None", got)
}
