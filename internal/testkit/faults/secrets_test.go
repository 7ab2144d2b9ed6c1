package faults

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

// Every secret begins with this, and nothing else does.
const marker = "SEKRET"

const leaky = `
env:
  BASE: "${BASE}"
  PARTNER: "${PARTNER}"
  ACCOUNT: "${ACCOUNT}"
  SID: SEKRET-first-session
journeys:
  shop:
    checkpoints:
      - {id: ask, advance_when: [{when: ready, to: shop.pay}]}
      - id: pay
        pipeline: order
        on_failure: shop.sorry
      - id: sorry
        terminal: true
        say_verbatim: "Sorry: {{ results.charge.data.error }} {{ results.renew.data }} {{ env.SID }}"
tools:
  - id: charge
    method: POST
    url: "{{ env.BASE }}/charge?api_key={{ env.ACCOUNT }}"
    headers:
      X-Session: "{{ env.SID }}"
      X-Partner: "{{ env.PARTNER }}"
      X-Api-Key: SEKRET-literal-header
    body: {password: SEKRET-literal-body, note: plain-to-see}
    store_response_as: charge
    run_once: true
  - {id: renew, method: POST, url: "{{ env.BASE }}/renew", store_response_as: renew, env_updates: {SID: session.id}}
  - {id: broken, url: "{{ env.PARTNER }}/{{ env.SID }}"}
pipelines: [{id: order, steps: [{tool: broken, on: {failed: continue}}, {tool: charge}]}]
middleware: {on_status: 401, refresh_with: renew}
`

func TestNoSecretIsStoredInTheClear(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var received string
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/renew" {
			fmt.Fprint(w, `{"session": {"id": "SEKRET-refreshed"}, "refresh_token": "SEKRET-unused"}`)
			return
		}
		body, _ := io.ReadAll(req.Body)
		echo := fmt.Sprint(req.URL, req.Header, string(body))
		mu.Lock()
		received = echo
		mu.Unlock()
		if req.Header.Get("X-Session") == "SEKRET-refreshed" {
			w.WriteHeader(http.StatusInternalServerError)
			echo += " SEKRET-unused SEKRET-first-session"
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"error": "rejected " + echo})
	}))
	defer backend.Close()
	c := newCluster(t, leaky, 1, "BASE="+backend.URL, "PARTNER=SEKRET-var-in-header", "ACCOUNT=SEKRET/var in+query")
	ctx, session := t.Context(), c.client.Session("call")

	seen := map[string]string{}
	look := func(where string, v any, err error) {
		data, _ := json.Marshal(v)
		seen[where] += string(data) + fmt.Sprint(err)
	}
	_, err := c.client.Start(ctx, "call", "shop", wire.Values{"otp": "SEKRET-start-slot"})
	require.NoError(t, err)
	// Enough to continue as new, which stores the state and the playbook again.
	for range 501 {
		_, err = session.Signal(ctx, wire.Input{Kind: wire.KindWebhook, Name: "ping", Payload: []byte(`{"signature": "SEKRET-payload"}`)})
		require.NoError(t, err)
	}
	turn, err := session.Send(ctx, wire.Input{Kind: wire.KindUtterance, Verdict: &wire.Verdict{Advance: "shop.pay"}})
	look("turn", turn, err)
	turn, err = session.Reset(ctx, client.ResetOptions{})
	require.NoError(t, err)
	look("turn", turn, err)
	result, err := session.Result(ctx)
	require.ErrorIs(t, err, client.ErrFailed)
	look("failure", result, err)
	state, err := session.State(ctx)
	look("state", state, err)
	speech, err := session.Speech(ctx)
	look("speech", speech, err)
	for page := (wire.Events{More: true}); page.More; {
		page, err = session.Events(ctx, page.Version)
		look("events", page, err)
	}
	for it := c.temporal.GetWorkflowHistory(ctx, "call", "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); it.HasNext(); {
		event, err := it.Next()
		seen["history"] += fmt.Sprint(event, err)
	}
	stop(c.workers[0], syscall.SIGTERM)
	stop(c.server, syscall.SIGKILL)
	files, err := filepath.Glob(filepath.Join(c.dir, "*"))
	require.NoError(t, err)
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		seen["files"] += string(data)
	}

	mu.Lock()
	defer mu.Unlock()
	require.Equal(t, 5, strings.Count(received, marker), "the backend gets the real values: %s", received)
	for _, where := range []string{"turn", "state", "speech", "events"} {
		require.True(t, strings.Contains(seen[where], "plain-to-see"), "%s shows what is not secret", where)
	}
	require.Contains(t, seen["files"], "offstage.LoadPlaybook")
	require.NotContains(t, seen["history"]+seen["files"], "plain-to-see", "a request's values are sealed, secret or not")
	for where, text := range seen {
		for _, form := range spellings(marker) {
			if i := strings.Index(text, form); i >= 0 {
				t.Errorf("%s holds a secret: %q", where, text[max(0, i-80):min(len(text), i+80)])
			}
		}
	}
}

// spellings returns text as it is, and what base64 makes of it at each offset.
func spellings(text string) []string {
	forms := []string{text}
	for offset, skip := range []int{0, 2, 3} {
		encoded := base64.RawStdEncoding.EncodeToString([]byte("  "[:offset] + text))
		forms = append(forms, encoded[skip:len(encoded)-min(offset, 1)])
	}
	return forms
}
