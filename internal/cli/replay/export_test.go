package replay_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/cli/scenario"
)

// departures says where a call of the first release goes otherwise today, or hangs on a hook, which a scenario lacks.
var departures = map[string]string{
	"02-verdict-is-validated": "sets street", "03-slot-coercion": "sets extras", "04-dates-and-times": "sets d4",
	"10-interrupt-to-visited-target": "enters j.allergy", "22-turn-budget": "sets last", "58-detours": "enters j.hours",
	"36-retry-then-success": nowUnknown, "39-failed-pipeline-is-silent": nowUnknown, "42-failed-refresh-no-replay": nowUnknown,
	"46-run-once-with-retry": nowUnknown, "55-undo": nowUnknown, "57-undo-fails": nowUnknown,
	"f2670a6-claims": nowUnknown, "f2670a6-failed-after-charge": nowUnknown, "f2670a6-write-gets-5xx": nowUnknown,
	"f2670a6-blank-slot": "sets fault", "f2670a6-agents-hooks": "calls sailings", "f2670a6-agents-access-check": "enters desk/crew",
}

const nowUnknown = "unknown (500)"

func TestRecordedCallsExport(t *testing.T) {
	keys := recordingKeys(t)
	folders, err := filepath.Glob(histories + "/*")
	require.NoError(t, err)
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			call, err := replay.Record(keys, readRuns(t, folder, "run-*")...)
			name := filepath.Base(folder)
			if name == "f2670a6-malformed-start" {
				require.ErrorContains(t, err, "has not finished its opening turn")
				return
			}
			require.NoError(t, err)
			exported, err := scenario.Export(t.Context(), call, scenario.ExportOptions{})
			require.NoError(t, err, exported.YAML)
			require.Equal(t, departures[name] == "", exported.Departure == "", exported.Departure)
			require.Contains(t, exported.Departure, departures[name])
			compared, err := scenario.Compare(t.Context(), call, call.Playbook)
			require.NoError(t, err)
			require.Empty(t, compared.Changes)
		})
	}
}
