package gateway_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/gateway"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

// request takes header names and values in turn.
func (r *rig) request(method, path, body string, header ...string) *http.Response {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	r.t.Cleanup(cancel)
	req, err := http.NewRequestWithContext(ctx, method, r.replicas[0]+path, strings.NewReader(body))
	require.NoError(r.t, err)
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultClient.Do(req)
	require.NoError(r.t, err)
	return resp
}

func (r *rig) do(method, path, body string, header ...string) (int, string) {
	r.t.Helper()
	resp := r.request(method, path, body, header...)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	require.NoError(r.t, err)
	return resp.StatusCode, string(answer)
}

func (r *rig) rest(method, path, body string, header ...string) (int, string) {
	r.t.Helper()
	return r.do(method, "/v1/sessions"+path, body, header...)
}

// refuses takes want as a status and some of the message.
func (r *rig) refuses(want, method, path, body string, header ...string) {
	r.t.Helper()
	status, answer := r.do(method, path, body, header...)
	code, text, _ := strings.Cut(want, " ")
	require.Equal(r.t, code, strconv.Itoa(status), "%s %s: %s", method, path, answer)
	require.Contains(r.t, answer, text)
}

func (r *rig) post(path, body string, header ...string) (turn wire.Turn) {
	r.t.Helper()
	status, answer := r.rest(http.MethodPost, path, body, header...)
	require.Equal(r.t, http.StatusOK, status, answer)
	require.NoError(r.t, json.Unmarshal([]byte(answer), &turn))
	return turn
}

func (r *rig) start() wire.Turn {
	r.t.Helper()
	return r.post("", `{"id": "`+r.id+`", "playbook": "shop", "slots": {"name": "Ada"}}`)
}

type subscription struct {
	t     testing.TB
	lines *bufio.Scanner
}

func (r *rig) listen(lastID string) subscription {
	r.t.Helper()
	resp := r.request(http.MethodGet, "/v1/sessions/"+r.id+"/events", "", "Last-Event-ID", lastID)
	r.t.Cleanup(func() { resp.Body.Close() })
	require.Equal(r.t, "text/event-stream", resp.Header.Get("Content-Type"))
	return subscription{r.t, bufio.NewScanner(resp.Body)}
}

// until returns the next event that matches.
func (s subscription) until(matches func(wire.Event) bool) wire.Event {
	s.t.Helper()
	for previous := ""; s.lines.Scan(); previous = s.lines.Text() {
		var e wire.Event
		if data, ok := strings.CutPrefix(s.lines.Text(), "data: "); ok {
			require.NoError(s.t, json.Unmarshal([]byte(data), &e))
			require.Equal(s.t, fmt.Sprint("id: ", e.Version), previous)
			if matches(e) {
				return e
			}
		}
	}
	require.Fail(s.t, "the stream ended first", s.lines.Err())
	return wire.Event{}
}

func TestREST(t *testing.T) {
	r := newRig(t, setup{edits: softToBook})
	opening := r.start()
	require.Equal(t, "shop.chat", opening.Checkpoint)
	require.Equal(t, opening, r.start())

	input := `{"id": "a", "kind": "utterance", "text": "fine", "verdict": {"advance": "shop.book"}}`
	turn := r.post("/"+r.id+"/inputs", input)
	require.Equal(t, []string{greeting, booked}, turn.Say)
	require.Equal(t, turn, r.post("/"+r.id+"/inputs", input))

	for range 2 {
		turn = r.post("/"+r.id+"/webhooks/paid", `{"amount": 40}`, "Idempotency-Key", "evt_1")
		require.Equal(t, "evt_1", turn.ID)
		require.True(t, turn.Tools[0].OK)
	}
	require.EqualValues(t, 2, r.writes.Load())

	_, state := r.rest(http.MethodGet, "/"+r.id, "")
	require.Contains(t, state, `"name":{"value":"Ada","status":"confirmed"}`)
	_, speech := r.rest(http.MethodGet, "/"+r.id+"/speech", "")
	require.Contains(t, speech, `"barrier":true`)
	_, models := r.do(http.MethodGet, "/models", "")
	require.Contains(t, models, `"id":"shop"`)

	session := "/v1/sessions/" + r.id
	r.refuses("400 id", http.MethodPost, "/v1/sessions", `{"playbook": "shop"}`)
	r.refuses("404 nope", http.MethodPost, "/v1/sessions", `{"id": "`+r.id+`-2", "playbook": "nope"}`)
	r.refuses("400 kind", http.MethodPost, session+"/inputs", `{"kind": "shout"}`)
	r.refuses("400 allow_once", http.MethodPost, session+"/inputs", `{"kind": "approval", "name": "a", "text": "maybe"}`)
	r.refuses("413 256 KiB", http.MethodPost, session+"/inputs", strings.Repeat(" ", 256<<10+1))
	r.refuses("400 JSON", http.MethodPost, session+"/webhooks/paid", `a=1`)
	r.refuses("400 version", http.MethodGet, session+"/events?after=x", "")
	r.refuses("404 no such session", http.MethodGet, session+"-3", "")
}

func TestAnInputThatOutlastsTheTimeout(t *testing.T) {
	r := newRig(t, setup{slowTool: true, gateway: gateway.Options{Timeout: 2 * time.Second}})
	_, err := r.client.Start(t.Context(), r.id, "shop", nil)
	require.NoError(t, err)
	r.refuses("504 evt_1", http.MethodPost, "/v1/sessions/"+r.id+"/webhooks/paid", `{"amount": 1}`, "Idempotency-Key", "evt_1")
	r.release()
	r.untilIdle()
	require.True(t, r.post("/"+r.id+"/webhooks/paid", `{"amount": 1}`, "Idempotency-Key", "evt_1").Tools[0].OK)
	require.EqualValues(t, 1, r.writes.Load())
}

func TestEventsResumeAndEnd(t *testing.T) {
	r := newRig(t, setup{})
	r.start()
	events := r.listen("2")
	require.Equal(t, 3, events.until(func(wire.Event) bool { return true }).Version)
	r.post("/"+r.id+"/inputs", `{"kind": "end"}`)
	end := events.until(func(e wire.Event) bool { return e.Type == wire.EventSessionEnd })
	for events.lines.Scan() {
		require.Empty(t, events.lines.Text())
	}
	require.NoError(t, events.lines.Err())

	status, _ := r.rest(http.MethodGet, "/"+r.id+"/events", "", "Last-Event-ID", strconv.Itoa(end.Version))
	require.Equal(t, http.StatusNoContent, status)
}

func TestOtherWorkflowsAreOutOfReach(t *testing.T) {
	r := newRig(t, setup{})
	_, err := testserver.Client(t).ExecuteWorkflow(t.Context(), temporal.StartWorkflowOptions{ID: r.id, TaskQueue: r.id + "-payroll"}, "Payroll")
	require.NoError(t, err)
	const want = "404 another kind of workflow"
	for _, path := range []string{"", "/speech", "/events"} {
		r.refuses(want, http.MethodGet, "/v1/sessions/"+r.id+path, "")
	}
	for _, path := range []string{"/v1/sessions", "/v1/sessions/" + r.id + "/inputs", "/v1/sessions/" + r.id + "/webhooks/x", "/v1/chat/completions"} {
		r.refuses(want, http.MethodPost, path, fmt.Sprintf(`{"id": %q, "user": %[1]q, "playbook": "shop", "model": "shop", "kind": "end"}`, r.id))
	}
}

func TestAPIKey(t *testing.T) {
	r := newRig(t, setup{gateway: gateway.Options{APIKey: "sesame"}})
	for _, auth := range []string{"", "Bearer wrong", "Bearer", "Basic sesame"} {
		r.refuses("401 bearer token", http.MethodGet, "/v1/models", "", "Authorization", auth)
	}
	r.refuses("401 bearer token", http.MethodPost, "/v1/sessions", "{}")
	r.refuses("200 shop", http.MethodGet, "/v1/models", "", "Authorization", "bearer sesame", "Host", "voice.example")
	r.refuses("200 ok", http.MethodGet, "/healthz", "")
}

func TestWithoutAKeyOnlyThisMachineIsServed(t *testing.T) {
	r := newRig(t, setup{})
	for _, header := range [][]string{{"Host", "voice.example"}, {"Host", "localhost.example"}, {"Origin", "https://voice.example"}, {"Origin", "null"}} {
		r.refuses("403 OFFSTAGE_API_KEY", http.MethodGet, "/v1/models", "", header...)
	}
	r.refuses("200 shop", http.MethodGet, "/v1/models", "", "Host", "localhost:8080", "Origin", "http://[::1]:3000")

	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		_, err := gateway.Listen(address, "")
		require.ErrorContains(t, err, "set OFFSTAGE_API_KEY")
	}
}

func TestServeFinishesRepliesAndDropsListeners(t *testing.T) {
	r := newRig(t, setup{slowTool: true})
	c := r.atConfirm()
	listener, err := gateway.Listen("127.0.0.1:0", "")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- gateway.Serve(ctx, listener, gateway.Options{Client: r.client}) }()
	r.replicas[0], c.replica = "http://"+listener.Addr().String(), 0

	events, req := r.listen(""), c.says("yes").send()
	r.untilToolRuns()
	stop()
	for events.lines.Scan() {
		require.NotContains(t, events.lines.Text(), booked)
	}
	require.NoError(t, events.lines.Err())
	r.release()
	require.Equal(t, booked, c.finish(req))
	require.NoError(t, <-served)
}
