package main

import (
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/secret/seal"
)

// devArgs runs dev on free ports.
func devArgs(data string, more ...string) []string {
	return slices.Concat([]string{"dev", "--data", data, "--port", "0", "--http-port", "0", "--ui-port", "0", "--listen", "127.0.0.1:0"}, more)
}

func TestDevReloadsAndKeepsItsSessions(t *testing.T) {
	s := newShell(t).with(seal.EnvVar, "").with("TEMPORAL_NAMESPACE", "shop")
	data, file := filepath.Join(s.dir, "data"), s.write("greeting.yaml", greeter("First"))
	args := devArgs(data, file, writeAgents(s), "--namespace", "shop")
	dev := s.serve(args...)
	s = s.with("TEMPORAL_ADDRESS", dev.stdout.await(t, `Temporal +(\S+)`))
	status, _ := get(t, dev.stdout.await(t, `Web UI +(\S+)`))
	assert.Equal(t, http.StatusOK, status)
	key, err := os.Stat(keyPath(data))
	require.NoError(t, err)
	if runtime.GOOS != "windows" {
		assert.EqualValues(t, 0o600, key.Mode().Perm())
	}
	assert.Contains(t, s.ok("session", "start", "greeting", "--id", "early"), "First")

	s.write("greeting.yaml", greeter("Saved in place"))
	dev.stdout.await(t, "ready.*\nreloaded greeting\n$")
	assert.Contains(t, s.ok("session", "start", "greeting"), "Saved in place")

	s.write("greeting.yaml", brokenPlaybook)
	dev.stderr.await(t, `(?m)^\S+greeting.yaml:4:49: (?s:.*)greeting was not reloaded`)
	assert.Contains(t, s.ok("session", "start", "greeting"), "Saved in place")

	require.NoError(t, os.Rename(s.write("greeting.yaml~", greeter("Saved by rename")), file))
	dev.stdout.await(t, "ready.*\n(reloaded greeting\n){2}$")
	assert.Contains(t, s.ok("session", "start", "greeting"), "Saved by rename")

	s.write("desk/clerk.md", "You are a cheerful clerk.")
	dev.stdout.await(t, "ready.*\n(reloaded greeting\n){2}reloaded desk\n$")
	require.Equal(t, exitOK, dev.stop())

	dev = s.serve(args...)
	s = s.with("TEMPORAL_ADDRESS", dev.stdout.await(t, `Temporal +(\S+)`))
	assert.Contains(t, s.ok("session", "send", "early", "--verdict", `{"advance": "j.end"}`), "ended: done")
	assert.Contains(t, s.ok("replay", "early", "--data", data), "agent   First")
	s.awaitClosed("early")
	stdout, stderr := s.exits(exitFailed, "session", "reset", "early", "--from-start")
	assert.Contains(t, stdout, "agent   Saved by rename")
	assert.Contains(t, stderr, "what they said before answered something else")
}

func TestDevRefusesToStart(t *testing.T) {
	s := newShell(t)
	_, port := occupy(t)
	s.refuses(exitFailed, "cannot use port "+port+" for Temporal", devArgs(s.dir, "--port", port)...)
	s.refuses(exitFailed, "broken.yaml:4:49: ", devArgs(s.dir, s.write("broken.yaml", brokenPlaybook))...)
	s.with(seal.EnvVar, "hunter2").refuses(exitFailed, "shorter than 32 characters", devArgs(s.dir)...)
}

func TestDevPrefersTheVariableToAKeptKey(t *testing.T) {
	a, dir := &app{env: environment{seal.EnvVar: "from the variable"}}, t.TempDir()
	key, err := a.devKey(dir)
	require.NoError(t, err)
	assert.Equal(t, "from the variable", key)
	assert.NoFileExists(t, keyPath(dir))

	require.NoError(t, os.WriteFile(keyPath(dir), nil, 0o600))
	_, err = (&app{env: environment{}}).devKey(dir)
	assert.ErrorContains(t, err, "does not hold a key")
}

func TestDemo(t *testing.T) {
	s := newShell(t).with(seal.EnvVar, "").with("BOOKING_CLIENT_SECRET", "meant for another backend")
	demo := s.serve("demo", "--stay")
	assert.Regexp(t, `(?s)✗ hold_table +401.*✓ refresh_token +200.*✗ hold_table +409.*✗ find_times +503.*✓ find_times +200`+
		`.*the same input again.*✓ charge_deposit +201 +\d+ ms.*Outcome: booked.*ledger has 1 charge:\n +· C1  \$40`, demo.stdout.String())
	status, _ := get(t, demo.stdout.await(t, `ready: this call is at (\S+)`))
	assert.Equal(t, http.StatusOK, status)
	assert.Equal(t, exitOK, demo.stop())
	assert.Empty(t, demo.stderr.String())
}
