package examples_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/scenario"
	"github.com/offstage/offstage/playbook"
)

func TestScenariosPassAndReachEverything(t *testing.T) {
	for _, example := range []string{"booking", "utility"} {
		t.Run(example, func(t *testing.T) { passAndReachEverything(t, example) })
	}
}

func passAndReachEverything(t *testing.T, example string) {
	p, diagnostics := playbook.Load(filepath.Join(example, example+".yaml"))
	require.Empty(t, diagnostics.String())
	paths, err := scenario.Find(filepath.Join(example, "scenarios"))
	require.NoError(t, err)

	var events []wire.Event
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			s, err := scenario.Load(path)
			require.NoError(t, err)
			report, err := s.Run(t.Context())
			require.NoError(t, err)
			require.Empty(t, strings.Join(report.Differences, "\n"))
			events = append(events, report.Events...)
		})
	}
	require.Empty(t, scenario.Unreached(p, events))
}
