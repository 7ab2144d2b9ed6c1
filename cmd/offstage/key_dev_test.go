package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"
	"google.golang.org/protobuf/proto"

	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/secret/seal"
)

func TestDevsKeptKeySealsForItsOwnWorkerOnly(t *testing.T) {
	const card = "4111111111111111"
	shared := newShell(t)
	s, data := shared.with(seal.EnvVar, ""), filepath.Join(shared.dir, "data")
	file := s.write("greeting.yaml", greeter("Hi"))
	dev := s.serve(devArgs(data, file, "--task-queue", s.queue)...)
	s = s.with("TEMPORAL_ADDRESS", dev.stdout.await(t, `Temporal +(\S+)`))

	assert.FileExists(t, filepath.Join(data, ".gitignore"))
	s.begin("greeting", "--data", data, "--slot", "card_number="+card)
	s.ok("session", "send", s.queue, "--data", data, "--slot", "card_number="+card, "--signal")
	s.ok("session", "send", s.queue, "--data", data, "--slot", "card_number="+card)
	s.piping(`{"kind": "slots", "slots": {"card_number": "`+card+`"}}`).
		ok("chat", file, "--no-worker", "--task-queue", s.queue, "--data", data, "--id", "chat")
	c, err := temporal.Dial(temporal.Options{HostPort: s.env["TEMPORAL_ADDRESS"]})
	require.NoError(t, err)
	defer c.Close()
	for _, id := range []string{s.queue, "chat"} {
		runs, err := replay.Fetch(t.Context(), c, id)
		require.NoError(t, err)
		stored, err := proto.Marshal(runs[0])
		require.NoError(t, err)
		assert.Contains(t, string(stored), `"kind":"slots","slots":{},"sealed":`)
		assert.NotContains(t, string(stored), card)
	}

	// These workers have other keys: one on another cluster, and one on another of dev's task queues.
	for queue, other := range map[string]shell{s.queue: shared, "other": s.with(seal.EnvVar, seal.NewKey())} {
		other.serve("worker", file, "--task-queue", queue)
		other = other.with(seal.EnvVar, "")
		id := s.queue + "-other"
		stdout, _ := other.exits(exitOK, "session", "start", "greeting", "--id", id, "--task-queue", queue, "--data", data, "--slot", "card_number="+card)
		assert.Contains(t, stdout, "agent   Hi")

		_, stderr := other.exits(exitFailed, "replay", id, "--data", data)
		assert.Contains(t, stderr, "OFFSTAGE_KEY is not set, so the key that was tried is the one in "+keyPath(data))
		assert.NotContains(t, stderr, "OFFSTAGE_KEY has")
	}

	left, err := os.ReadFile(holderPath(data))
	require.NoError(t, err)
	require.Equal(t, exitOK, dev.stop())
	assert.NoFileExists(t, holderPath(data))

	require.NoError(t, os.WriteFile(holderPath(data), left, 0o600)) // as if dev had been killed
	s.with(seal.EnvVar, seal.NewKey()).serve(devArgs(data, file)...)
	assert.NoFileExists(t, holderPath(data))
}
