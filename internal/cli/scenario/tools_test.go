package scenario_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/cli/scenario"
)

func TestTheFunctionAndMCPExamples(t *testing.T) {
	for _, path := range []string{"functions/scenarios/repairs.yaml", "mcp/scenarios/parts.yaml"} {
		s, err := scenario.Load("../../../examples/" + path)
		require.NoError(t, err)
		report, err := s.Run(t.Context())
		passes(t, report, err)
	}
}
