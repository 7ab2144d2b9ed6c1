package main

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

// asCommand, in the environment, makes the test binary the offstage command.
const asCommand = "OFFSTAGE_TEST_AS_COMMAND"

const (
	patience = time.Minute
	tick     = 10 * time.Millisecond
)

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	testserver.Main(m)
}

// environment is a process's variables.
type environment map[string]string

func (e environment) LookupEnv(name string) (string, bool) {
	value, ok := e[name]
	return value, ok
}

func (e environment) Environ() (pairs []string) {
	for name, value := range e {
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

// shell runs commands in this process, with variables of its own.
type shell struct {
	t     *testing.T
	env   environment
	stdin string
	dir   string
	// queue is a task queue, and a session id, that no other test has.
	queue string
}

// sharedKey is every shell's at first, since those that run one example share its salt for once_per.
var sharedKey = seal.NewKey()

// newShell makes the test parallel, and returns a shell with a key that is set up for the shared server.
func newShell(t *testing.T) shell {
	t.Parallel()
	dir := t.TempDir()
	return shell{t: t, dir: dir, queue: testserver.TaskQueue(t), env: environment{
		seal.EnvVar: sharedKey, "TEMPORAL_ADDRESS": testserver.Address(t), "TEMPORAL_CONFIG_FILE": filepath.Join(dir, "temporal.toml"),
	}}
}

// with returns a shell in which a variable has this value, or is unset if that is empty.
func (s shell) with(name, value string) shell {
	s.env = maps.Clone(s.env)
	if s.env[name] = value; value == "" {
		delete(s.env, name)
	}
	return s
}

func (s shell) piping(stdin string) shell {
	s.stdin = stdin
	return s
}

// write makes a file in the shell's folder, and returns its path.
func (s shell) write(name, text string) string {
	path := filepath.Join(s.dir, name)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// output is a stream that can be read while it is written.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// await waits for a match of pattern, and returns its last group.
func (o *output) await(t *testing.T, pattern string) (group string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		match := regexp.MustCompile(pattern).FindStringSubmatch(o.String())
		require.NotNil(t, match, "no %s in:\n%s", pattern, o)
		group = match[len(match)-1]
	}, patience, tick)
	return group
}

// job is a command that has been started.
type job struct {
	stdout, stderr output
	// wait returns the exit code. stop does too, after acting as a signal would.
	wait, stop func() int
}

func (s shell) start(args ...string) *job {
	ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
	j, exited := new(job), make(chan int, 1)
	a := &app{stdin: strings.NewReader(s.stdin), stdout: &j.stdout, stderr: &j.stderr, env: s.env}
	go func() { exited <- a.run(ctx, args) }()
	j.wait = sync.OnceValue(func() int { return <-exited })
	j.stop = func() int {
		cancel()
		return j.wait()
	}
	s.t.Cleanup(func() { j.stop() })
	return j
}

// serve starts a command, and waits until it is ready.
func (s shell) serve(args ...string) *job {
	s.t.Helper()
	j := s.start(args...)
	defer func() {
		if s.t.Failed() {
			s.t.Log(j.stderr.String())
		}
	}()
	j.stdout.await(s.t, `(?m)^ready.*\n`)
	return j
}

// worker serves files on the shell's task queue.
func (s shell) worker(args ...string) *job {
	s.t.Helper()
	return s.serve(append([]string{"worker", "--task-queue", s.queue}, args...)...)
}

// exits runs a command to its end, and checks its exit code.
func (s shell) exits(code int, args ...string) (stdout, stderr string) {
	s.t.Helper()
	j := s.start(args...)
	got := j.wait()
	require.Equal(s.t, code, got, "offstage %q\n%s%s", args, &j.stdout, &j.stderr)
	return j.stdout.String(), j.stderr.String()
}

// ok runs a command that must succeed and log nothing, and returns what it printed.
func (s shell) ok(args ...string) string {
	s.t.Helper()
	stdout, stderr := s.exits(exitOK, args...)
	require.Empty(s.t, stderr)
	return stdout
}

// refuses runs a command that must fail with one message and no result.
func (s shell) refuses(code int, message string, args ...string) {
	s.t.Helper()
	stdout, stderr := s.exits(code, args...)
	require.Empty(s.t, stdout)
	require.Contains(s.t, stderr, message)
	require.LessOrEqual(s.t, strings.Count(stderr, "\n"), 2, stderr)
}

// begin starts a session whose id is s.queue.
func (s shell) begin(playbook string, args ...string) string {
	s.t.Helper()
	return s.ok(append([]string{"session", "start", playbook, "--id", s.queue, "--task-queue", s.queue}, args...)...)
}

// awaitClosed waits for a session to close.
func (s shell) awaitClosed(id string) {
	s.t.Helper()
	s.ok("session", "events", id, "--follow")
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &v), text)
	return v
}

func get(t *testing.T, url string) (status int, body string) {
	t.Helper()
	resp, err := http.Get(url)
	require.NoError(t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return resp.StatusCode, string(data)
}

// occupy holds a loopback port for the test, hanging up on whoever connects.
func occupy(t *testing.T) (address, port string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return listener.Addr().String(), port
}

const bookingFile = "../../examples/booking/booking.yaml"

// greeter is a playbook that says line and then waits.
func greeter(line string) string {
	return `journeys:
  j:
    checkpoints:
      - {id: hello, auto: true, say_verbatim: "` + line + `", advance_when: [{when: said, to: j.wait}]}
      - {id: wait, slots: {note: {}}, advance_when: [{when: done, to: j.end}]}
      - {id: end, terminal: true, outcome: done}
`
}

const brokenPlaybook = `journeys:
  j:
    checkpoints:
      - {id: a, advance_when: [{when: done, to: j.nowhere}]}
      - {id: b, termnal: true}
`

type head struct {
	StatusCode int
	Header     http.Header
}

// post takes headers as pairs of a name and a value.
func post(t *testing.T, url, body string, headers ...string) (head, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	require.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return head{resp.StatusCode, resp.Header}, string(data)
}
