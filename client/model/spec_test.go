package model_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
)

func TestParseSpec(t *testing.T) {
	spec, err := model.ParseSpec("openai/vendor/small:8b")
	require.NoError(t, err)
	require.Equal(t, model.Spec{Provider: "openai", Name: "vendor/small:8b"}, spec)
	require.Equal(t, "openai/vendor/small:8b", spec.String())

	for _, bad := range []string{"", "small", "openai", "openai/", "/small", "acme/small"} {
		_, err := model.ParseSpec(bad)
		require.ErrorContains(t, err, "anthropic, azure, bedrock, cerebras, gemini, groq, ollama, openai, openrouter, together", bad)
	}
}
