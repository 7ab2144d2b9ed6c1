package mermaid_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/cli/mermaid"
	"github.com/offstage/offstage/playbook"
)

func TestAgentFile(t *testing.T) {
	const path = "testdata/agents.mmd"
	p, found := playbook.Load("../../../playbook/testdata/agents/agents.yaml")
	require.NoError(t, found.Err())
	got := mermaid.Graph(p, []playbook.Ref{"desk", "desk/office", "desk/office/workshop"})
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(want), got)
}
