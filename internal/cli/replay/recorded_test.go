package replay_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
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

// A folder of histories holds a session's runs as run-N.json, and as turns.json
// the turns that the build which recorded it gave.
func TestRecordedHistories(t *testing.T) {
	if *record {
		recordMissing(t)
	}
	folders, err := filepath.Glob(histories + "/*")
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(folders), 50)
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			want, err := os.ReadFile(filepath.Join(folder, "turns.json"))
			require.NoError(t, err)
			require.JSONEq(t, string(want), replayFolder(t, folder))
		})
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

// replayFolder returns the turns as a JSON list, one to a line.
func replayFolder(t *testing.T, folder string) string {
	files, err := filepath.Glob(filepath.Join(folder, "run-*.json"))
	require.NoError(t, err)
	var runs []*historypb.History
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		run, err := replay.Read(bytes.NewReader(data))
		require.NoError(t, err)
		runs = append(runs, run)
	}
	keys, err := seal.ParseKeys(recordingKey)
	require.NoError(t, err)
	call, err := replay.Run(keys, runs...)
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
