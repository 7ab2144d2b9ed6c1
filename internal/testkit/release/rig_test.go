// Package release_test holds this build to what has been released. See docs/releases.md.
package release_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/mcptest"
)

const (
	// releaseEnv names the released offstage program.
	releaseEnv = "OFFSTAGE_TEST_RELEASE"
	// key seals nothing but made-up values.
	key = "the-key-of-the-recorded-histories-is-no-secret"
	// patience only keeps a broken test from hanging.
	patience = time.Minute
)

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

// program is a build of the offstage command. It gets no variable but the key
// and env, so that none can aim it at a real cluster or model.
type program struct {
	path string
	env  []string
}

func (p program) command(ctx context.Context, t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.path, args...)
	cmd.Env = append([]string{"OFFSTAGE_KEY=" + key, "HOME=" + t.TempDir()}, p.env...)
	cmd.Stderr = t.Output()
	return cmd
}

// run returns the output of a command that must succeed.
func (p program) run(t *testing.T, args ...string) []byte {
	t.Helper()
	out, err := p.command(patient(t), t, args...).Output()
	require.NoError(t, err, "offstage %s\n%s", strings.Join(args, " "), out)
	return out
}

// server is a command that has said that it is ready.
type server struct {
	temporal, gateway string
	// stop stops it as Ctrl-C would. The end of the test does too.
	stop func()
}

var (
	temporalAddress = regexp.MustCompile(`(?m)^\s*Temporal\s+(127\.0\.0\.1:\d+)`)
	gatewayURL      = regexp.MustCompile(`http://127\.0\.0\.1:\d+/v1`)
)

func (p program) start(t *testing.T, args ...string) server {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	cmd := p.command(ctx, t, append(args, "--listen", "127.0.0.1:0", "--log-level", "error")...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, patience
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	stop := sync.OnceFunc(func() {
		cancel()
		_ = cmd.Wait() // it reports the cancellation
		if !cmd.ProcessState.Success() {
			t.Errorf("offstage %s: %v", args[0], cmd.ProcessState)
		}
	})
	t.Cleanup(stop)

	defer time.AfterFunc(patience, cancel).Stop()
	var printed string
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if printed += lines.Text() + "\n"; strings.HasPrefix(lines.Text(), "ready") {
			s := server{gateway: gatewayURL.FindString(printed), stop: stop}
			if found := temporalAddress.FindStringSubmatch(printed); found != nil {
				s.temporal = found[1]
			}
			return s
		}
	}
	require.FailNow(t, "offstage "+args[0]+" never said that it was ready", printed)
	return server{}
}

func (p program) dev(t *testing.T, data string, args ...string) server {
	t.Helper()
	return p.start(t, append([]string{"dev", "--data", data, "--port", "0", "--http-port", "0", "--ui-port", "0"}, args...)...)
}

func dial(t *testing.T, address string) temporal.Client {
	require.NotEmpty(t, address)
	c, err := temporal.Dial(temporal.Options{HostPort: address, Identity: "recorder", Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// closed waits for a session to close, and returns how it did.
func closed(t *testing.T, s *client.Session) (status client.Status) {
	await(t, s.ID()+" to close", func() bool {
		info, err := s.Describe(patient(t))
		require.NoError(t, err)
		status = info.Status
		return status != client.Running
	})
	return status
}

// history returns a run's events so far. The run "" is the latest.
func history(t *testing.T, c temporal.Client, id, run string) []*historypb.HistoryEvent {
	var events []*historypb.HistoryEvent
	for all := c.GetWorkflowHistory(patient(t), id, run, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); all.HasNext(); {
		event, err := all.Next()
		require.NoError(t, err)
		events = append(events, event)
	}
	return events
}

func isTaskCompleted(e *historypb.HistoryEvent) bool {
	return e.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
}

// firstTask returns the event that completed the first workflow task of the latest run.
func firstTask(t *testing.T, c temporal.Client, id string) int64 {
	events := history(t, c, id, "")
	return events[slices.IndexFunc(events, isTaskCompleted)].GetEventId()
}

// resetFromUI resets as the Temporal UI does: later inputs are applied again, unless excluded.
func resetFromUI(t *testing.T, c temporal.Client, id string, task int64, exclude ...enumspb.ResetReapplyExcludeType) {
	_, err := c.ResetWorkflowExecution(patient(t), &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: "default", RequestId: uuid.NewString(), Reason: "from the UI",
		WorkflowExecution:         &commonpb.WorkflowExecution{WorkflowId: id},
		WorkflowTaskFinishEventId: task, ResetReapplyExcludeTypes: exclude,
	})
	require.NoError(t, err)
}

// backend takes any request, over HTTP or as the MCP tool refund, and keeps a ledger.
// It answers after the delay in the query's "wait", if there is one.
type backend struct {
	url, mcp string

	mu      sync.Mutex
	ledger  []entry
	scripts map[string][]func() int
}

type entry struct{ path, key string }

func newBackend(t *testing.T) *backend {
	b := &backend{scripts: map[string][]func() int{}}
	web := httptest.NewServer(b)
	t.Cleanup(web.Close)
	tools := mcptest.Tools(0)
	mcptest.Add(tools, "refund", func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		key, _ := req.Params.Meta["offstage/idempotency-key"].(string)
		b.take("refund", key)
		return mcptest.Text("Refunded."), nil
	})
	b.url, b.mcp = web.URL, mcptest.Start(t, mcptest.Stateless, tools).URL
	return b
}

func (b *backend) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	status := b.take(req.URL.Path, req.Header.Get("Idempotency-Key"))
	if wait, err := time.ParseDuration(req.URL.Query().Get("wait")); err == nil {
		time.Sleep(wait)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"ref": "R-%d"}`, len(b.keys(req.URL.Path)))
}

func (b *backend) take(path, key string) (status int) {
	answer := func() int { return http.StatusOK }
	b.mu.Lock()
	b.ledger = append(b.ledger, entry{path, key})
	if script := b.scripts[path]; len(script) > 0 {
		answer, b.scripts[path] = script[0], script[1:]
	}
	b.mu.Unlock()
	return answer()
}

// next has answer give the status of one more request to path.
func (b *backend) next(path string, answer func() int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.scripts[path] = append(b.scripts[path], answer)
}

func (b *backend) failNext(path string, status int) { b.next(path, func() int { return status }) }

// keys returns the idempotency key of each request to path, or of all for "".
func (b *backend) keys(path string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	keys := []string{}
	for _, e := range b.ledger {
		if path == "" || e.path == path {
			keys = append(keys, e.key)
		}
	}
	return keys
}

func jsonRequest(ctx context.Context, t *testing.T, method, url string, body any) *http.Request {
	var data io.Reader
	if body != nil {
		encoded, err := json.Marshal(body)
		require.NoError(t, err)
		data = bytes.NewReader(encoded)
	}
	req, err := http.NewRequestWithContext(ctx, method, url, data)
	require.NoError(t, err)
	req.Header.Set("Content-Type", "application/json")
	return req
}

func decode[T any](t *testing.T, data []byte) (v T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(data, &v), "%s", data)
	return v
}

// says is an utterance for a Director or an agent.
func says(text string) wire.Input { return wire.Input{Kind: wire.KindUtterance, Text: text} }

// advances is an utterance that needs no Director.
func advances(to string, slots wire.Values) wire.Input {
	return wire.Input{Kind: wire.KindUtterance, Text: "Go on.", Verdict: &wire.Verdict{Advance: to, Slots: slots}}
}

func decides(t *testing.T, asked wire.Turn, d wire.Decision) wire.Input {
	t.Helper()
	require.NotNil(t, asked.Approval, "%+v", asked)
	return wire.Input{Kind: wire.KindApproval, Name: asked.Approval.ID, Text: string(d)}
}

// order gives the slots of till.yaml: one has a secret's name, and one only might have.
func order(id string) wire.Values {
	return wire.Values{"order": id, "ssn": "000-12-3456", "pin": "8642"}
}
