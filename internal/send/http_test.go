package send_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/playbook"
)

// caller runs a tool that is given as YAML fields.
type caller func(fields string, args ...any) tool.Result

func httpCaller(t *testing.T) caller { return callerOn(t, send.NewHTTP(nil)) }

func callerOn(t *testing.T, h *send.HTTP) caller {
	t.Cleanup(h.Close)
	runner := &send.Runner{Senders: map[playbook.ToolType]send.Sender{playbook.HTTP: h.Send}}
	return func(fields string, args ...any) tool.Result {
		p, diagnostics := playbook.Parse("t.yaml", fmt.Appendf(nil, "journeys: {j: {checkpoints: [{id: a}]}}\ntools: [{id: t, "+fields+"}]", args...))
		require.NoError(t, diagnostics.Err())
		call := tool.Call{Tool: p.Tools[0], Scope: lang.NewDict()}
		if call.Tool.RunOnce {
			call.Once = &tool.Once{Tool: "t"}
		}
		return runner.Run(t.Context(), call, "session")
	}
}

func TestAWriteOnADroppedReusedConnectionIsNotResent(t *testing.T) {
	var dropped, connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/drop" {
			dropped.Add(1)
			panic(http.ErrAbortHandler)
		}
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	h := send.NewHTTP(nil)
	call := callerOn(t, h)
	for i, fields := range []string{"method: POST", "method: POST, body: {a: 1}", "method: DELETE, headers: {X-Idempotency-Key: mine}"} {
		require.True(t, call("url: '%s/warm'", server.URL).OK)
		h.Rest(-time.Hour) // however slow this machine is, the connection has only just been used
		r := call("url: '%s/drop', "+fields, server.URL)
		require.True(t, r.Unknown, "%s: %+v", fields, r)
		require.EqualValues(t, i+1, dropped.Load(), fields)
		require.EqualValues(t, i+1, connections.Load(), "the connection was reused")
	}
}

func TestUnsentAndUnknown(t *testing.T) {
	stalled := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }))
	defer stalled.Close()
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.StartTLS()
	defer untrusted.Close()
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()

	call := httpCaller(t)
	for address, want := range map[string]string{
		closed.URL: "not sent: .*refused", untrusted.URL: "not sent: .*certificate", "ftp://127.0.0.1/x": "not sent: url",
	} {
		r := call("method: POST, url: '%s'", address)
		require.True(t, r.Unsent && !r.Unknown, address)
		require.Regexp(t, want, r.Error)
	}
	r := call("method: POST, timeout: 0.3, url: '%s'", stalled.URL)
	require.Equal(t, tool.Result{Unknown: true, Error: "outcome unknown: no answer within 300ms", MS: r.MS, Sent: r.Sent}, r)
}

func TestIdempotencyKey(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.WriteString(w, fmt.Sprint(req.Header.Values("Idempotency-Key")))
	}))
	defer server.Close()
	call := httpCaller(t)
	for fields, want := range map[string]string{
		"method: GET": `^\[\]$`, "method: PUT": `^\[[0-9a-f]{32}\]$`, "method: POST, headers: {idempotency-key: mine}": `^\[mine\]$`,
	} {
		data := call("url: '%s', "+fields, server.URL).Data.Value
		if text, ok := lang.Lookup(data, "text"); ok {
			data = text
		}
		require.Regexp(t, want, lang.Text(data), fields)
	}
}

func TestALargeAnswerIsNotBuilt(t *testing.T) {
	body := []byte(`{"rows": [` + strings.Repeat("{},", 2_700_000) + `{"id": 7}], "next": {"page": 2}}`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }))
	defer server.Close()
	call := httpCaller(t)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r := call("url: '%s', slot_updates: {last: rows.-1.id, next: next, none: rows.0.id}", server.URL)
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(6*len(body)))
	require.True(t, r.OK)
	require.Nil(t, r.Data.Value)
	require.Contains(t, r.Truncated, "its data is over 256 KiB")
	require.Equal(t, `{"last":7,"next":{"page":2}}`, string(lang.AppendJSON(nil, r.Private.Slots)))

	var all sync.WaitGroup
	for range 10 { // more than are read at once
		all.Go(func() {
			assert.Contains(t, call("url: '%s', slot_updates: {all: rows}", server.URL).Truncated, "its updates are over")
		})
	}
	all.Wait()
}
