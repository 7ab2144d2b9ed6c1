package replay_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/cli/scenario"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

var record = flag.Bool("record", false, "record a history for each scenario that has none")

const (
	histories = "../../../testdata/histories"
	// recordingKey seals nothing but the made-up values of the scenarios.
	recordingKey = "the-key-of-the-recorded-histories-is-no-secret"
)

// docs/releases.md says what a folder of histories holds.
func TestRecordedHistories(t *testing.T) {
	if *record {
		recordMissing(t)
	}
	folders, err := filepath.Glob(histories + "/*")
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(folders), 109, "recordings are only ever added to")
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			runs := readRuns(t, folder, "run-*")
			var want, got []any
			require.NoError(t, json.Unmarshal(readAll(t, folder, "turns.json*")[0], &want))
			require.NoError(t, json.Unmarshal([]byte(replayTurns(t, runs)), &got))
			require.Len(t, got, len(want))
			for i := range want {
				require.Equal(t, want[i], withoutNewFields(got[i], want[i], ""), "turn %d", i)
			}
			requireSameCalls(t, folder, runs)
			for _, other := range readRuns(t, folder, "other-*") {
				requireSameResult(t, other)
			}
		})
	}
}

// omittedWhenEmpty are the released fields of a Turn that a recording may lack.
// They are not new: their absence is a value.
var omittedWhenEmpty = []string{
	".ignored", ".error", ".input_tokens", ".output_tokens", ".revised", ".forgotten",
	".tools.unknown", ".tools.recorded", ".tools.denied",
	".approval.description", ".approval.provider", ".approval.server",
}

// withoutNewFields drops from got the fields that the build which gave want did not have.
func withoutNewFields(got, want any, path string) any {
	switch got := got.(type) {
	case []any:
		want, _ := want.([]any)
		for i := range min(len(got), len(want)) {
			withoutNewFields(got[i], want[i], path)
		}
	case map[string]any:
		want, _ := want.(map[string]any)
		for name, value := range got {
			switch old, had := want[name]; {
			case path == ".approval.arguments": // these are data
			case had:
				withoutNewFields(value, old, path+"."+name)
			case !slices.Contains(omittedWhenEmpty, path+"."+name):
				delete(got, name)
			}
		}
	}
	return got
}

func TestOnlyNewFieldsOfATurnMayDiffer(t *testing.T) {
	const recorded = `{"say": ["Hi."], "tools": [{"ok": false}], "approval": {"arguments": {"n": 1}}}`
	for _, test := range []struct {
		old, changed string
		same         bool
	}{
		{`"say"`, `"action": {"kind": "transfer"}, "say"`, true},
		{`"ok"`, `"attempt": 2, "ok"`, true},
		{`"say"`, `"revised": true, "say"`, false},
		{`"ok"`, `"unknown": true, "ok"`, false},
		{`"ok": false`, ``, false},
		{`"Hi."`, `"Hi.", "Bye."`, false},
		{`"n"`, `"m": 2, "n"`, false},
	} {
		var want, got any
		require.NoError(t, json.Unmarshal([]byte(recorded), &want))
		require.NoError(t, json.Unmarshal([]byte(strings.Replace(recorded, test.old, test.changed, 1)), &got))
		require.Equal(t, test.same, reflect.DeepEqual(want, withoutNewFields(got, want, "")), "%+v", test)
	}
}

func TestHistoryOutlivesItsPlaybookFile(t *testing.T) {
	dir := t.TempDir()
	book, script := filepath.Join(dir, "book.yaml"), filepath.Join(dir, "call.yaml")
	const text = "journeys: {j: {checkpoints: [{id: a, terminal: true, say_verbatim: %s}]}}"
	require.NoError(t, os.WriteFile(book, fmt.Appendf(nil, text, "Before."), 0o600))
	require.NoError(t, os.WriteFile(script, []byte("{file: book.yaml, expect: {say: [Before.]}}"), 0o600))
	recordScenario(t, testserver.Client(t), script, dir, false)

	require.NoError(t, os.WriteFile(book, fmt.Appendf(nil, text, "After."), 0o600))
	require.Contains(t, replayFolder(t, dir), `"say":["Before."]`)
	require.NoError(t, os.Remove(book))
	require.Contains(t, replayFolder(t, dir), `"say":["Before."]`)
}

// readAll returns the files that match, in order and unpacked.
func readAll(t *testing.T, folder, pattern string) (contents [][]byte) {
	files, err := filepath.Glob(filepath.Join(folder, pattern))
	require.NoError(t, err)
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		if filepath.Ext(file) == ".gz" {
			packed, err := gzip.NewReader(bytes.NewReader(data))
			require.NoError(t, err)
			data, err = io.ReadAll(packed)
			require.NoError(t, err)
		}
		contents = append(contents, data)
	}
	return contents
}

func readRuns(t *testing.T, folder, pattern string) (runs []*historypb.History) {
	for _, data := range readAll(t, folder, pattern) {
		run, err := replay.Read(bytes.NewReader(data))
		require.NoError(t, err)
		runs = append(runs, run)
	}
	return runs
}

func recordingKeys(t *testing.T) *seal.Keys {
	keys, err := seal.ParseKeys(recordingKey)
	require.NoError(t, err)
	return keys
}

func replayFolder(t *testing.T, folder string) string {
	return replayTurns(t, readRuns(t, folder, "run-*"))
}

// replayTurns returns the turns as a JSON list, one to a line.
func replayTurns(t *testing.T, runs []*historypb.History) string {
	require.NotEmpty(t, runs)
	call, err := replay.Run(recordingKeys(t), runs...)
	require.NoError(t, err)
	var lines []string
	for _, turn := range call.Turns {
		line, err := json.Marshal(turn.Turn)
		require.NoError(t, err)
		lines = append(lines, string(line))
	}
	return "[\n" + strings.Join(lines, ",\n") + "\n]\n"
}

// recordMissing never replaces a history: sessions like it may exist.
func recordMissing(t *testing.T) {
	c, err := temporal.Dial(temporal.Options{
		HostPort: testserver.Address(t), Identity: "recorder", Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	require.NoError(t, err)
	defer c.Close()
	paths, err := scenario.Find("../../../testdata/scenarios")
	require.NoError(t, err)
	for _, path := range paths {
		folder := filepath.Join(histories, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
		if _, err := os.Stat(folder); err == nil {
			continue
		}
		require.NoError(t, os.MkdirAll(folder, 0o750))
		// Those written in YAML have the most state, so they also pin how it is carried between runs.
		recordScenario(t, c, path, folder, filepath.Ext(path) == ".yaml")
	}
}

func recordScenario(t *testing.T, c temporal.Client, path, folder string, rough bool) {
	s, err := scenario.Load(path)
	require.NoError(t, err)
	s.Rough = rough
	report, err := s.RunOn(t.Context(), scenario.Server{Client: c, Key: recordingKey})
	require.NoError(t, err)
	require.Empty(t, report.Differences)
	runs, err := replay.Fetch(t.Context(), c, report.Session)
	require.NoError(t, err)
	for i, run := range runs {
		data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(run)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("run-%02d.json", i+1)), data, 0o600))
	}
	require.NoError(t, os.WriteFile(filepath.Join(folder, "turns.json"), []byte(replayFolder(t, folder)), 0o600))
}
