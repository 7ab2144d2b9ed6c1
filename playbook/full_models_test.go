package playbook_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/playbook"
)

func TestModelsHaveAnEffortAndAFallback(t *testing.T) {
	p, found := playbook.Parse("book.yaml", []byte(minimal+`llm:
  {provider: Groq, model: a/b, fallback: {provider: together_ai, model: c}, director: {provider: azure, model: d, reasoning_effort: low}}`))
	require.NoError(t, found.Err())
	require.Equal(t, "groq/a/b,together/c", p.Guidelines.TalkerModel)
	require.Equal(t, "azure/d?effort=low", p.Guidelines.DirectorModel)
}

func TestModelsAndToolsThatCouldNeverBeUsedAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"llm: {provider: acme, model: a}":                                       `unknown provider "acme"; write one of anthropic, azure`,
		"llm: {provider: groq, model: a, fallback: {provider: acme, model: b}}": `unknown provider "acme"`,
		"llm: {provider: groq, model: a, reasoning_effort: lots}":               `"reasoning_effort" must be none, minimal`,
		"guidelines: {director_model: acme/a}":                                  `"acme/a" is not PROVIDER/NAME`,
		"guidelines: {talker_model: small}":                                     `"small" is not PROVIDER/NAME`,
		"mcps: {s: {command: [s], allowed_tools: []}}":                          "needs at least one name",

		"mcps: {s: {command: [s], allowed_tools: [find]}}\ntools: [{id: drop, type: mcp, server: s}]": `"drop" is not under the "allowed_tools" of "s"`,
	} {
		_, found := playbook.Parse("book.yaml", []byte(minimal+text))
		require.ErrorContains(t, found.Err(), want)
	}
	_, found := playbook.Parse("book.yaml", []byte(minimal+"mcps: {s: {command: [s], allowed_tools: [find]}}\ntools: [{id: find, type: mcp, server: s}]"))
	require.NoError(t, found.Err())
}
