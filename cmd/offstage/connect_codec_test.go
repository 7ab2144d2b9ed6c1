package main

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

func TestAUsersOwnCodec(t *testing.T) {
	s := newShell(t)
	own := converter.NewZlibCodec(converter.ZlibCodecOptions{AlwaysEncode: true})
	var failures atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer mine" || r.Header.Get("X-Namespace") != "default" || failures.Add(-1) >= 0 {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		failures.Store(0)
		converter.NewPayloadCodecHTTPHandler(own).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.refuses(exitFailed, "check --codec-endpoint and --codec-auth", "session", "list", "--codec-endpoint", server.URL)
	s = s.with("TEMPORAL_CODEC_ENDPOINT", server.URL).with("TEMPORAL_CODEC_AUTH", "Bearer mine")
	requests := billing(s)
	front := s.serve("serve", "--listen", "127.0.0.1:0", "--task-queue", s.queue).stdout.await(t, `at (http\S+)/v1`)

	_, body := post(t, front+"/v1/sessions", `{"playbook": "`+s.queue+`", "id": "`+s.queue+`", "slots": {"invoice": "8"}}`, "Content-Type", "application/json")
	require.Contains(t, body, `"outcome":"sorry"`)
	s.awaitClosed(s.queue)
	assert.Contains(t, s.ok("session", "show", s.queue), "ship: HTTP 503")
	s.exits(exitFailed, "session", "reset", s.queue, "--resend", "ship")
	s.awaitClosed(s.queue)
	assert.Equal(t, "/charge/ship/ship", requests.String())

	runs, err := replay.Fetch(t.Context(), testserver.Client(t), s.queue)
	require.NoError(t, err)
	start := runs[0].GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetInput()
	assert.Equal(t, "binary/zlib", string(start.GetPayloads()[0].GetMetadata()["encoding"]))
	assert.Contains(t, s.ok("replay", s.queue), "status: Failed")
	assert.Contains(t, s.piping(protojson.Format(runs[0])).ok("replay", "-"), "status: Failed")
	_, body = post(t, front+"/codec/decode", protojson.Format(start))
	assert.Contains(t, payloadText(t, body), `"slots":{"invoice":"8"}`, "the gateway's codec is on top of the user's")

	// A command that is pointed at the gateway's codec must still get real values.
	assert.Contains(t, s.with("TEMPORAL_CODEC_ENDPOINT", front+"/codec").ok("replay", s.queue), "status: Failed")

	// A program of the user's has the codec as its data converter.
	c, err := temporal.Dial(temporal.Options{HostPort: testserver.Address(t), DataConverter: converter.NewCodecDataConverter(converter.GetDefaultDataConverter(), own)})
	require.NoError(t, err)
	defer c.Close()
	sessions, err := client.New(c, client.Options{TaskQueue: s.queue, Key: s.env[seal.EnvVar]})
	require.NoError(t, err)
	result, err := sessions.Session(s.queue).Result(t.Context())
	assert.ErrorContains(t, err, "ship: HTTP 503")
	assert.Equal(t, "8", result.Slots["invoice"])

	s.ok("session", "erase", s.queue)
	failures.Store(2)
	turn, err := sessions.Start(t.Context(), s.queue, s.queue, wire.Values{"invoice": "8"})
	require.NoError(t, err, "an outage of the codec only delays a call")
	assert.EqualValues(t, "again", turn.Outcome)
}

func payloadText(t *testing.T, body string) (text string) {
	var payloads commonpb.Payloads
	require.NoError(t, protojson.Unmarshal([]byte(body), &payloads), body)
	for _, p := range payloads.GetPayloads() {
		text += string(p.GetData()) + "\n"
	}
	return text
}
