package faults

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
)

const setter = `
env: {BASE: "${BASE}"}
journeys:
  j:
    checkpoints:
      - {id: ask, gate: soft, slots: {party: {}}, advance_when: [{when: told, to: j.set}]}
      - {id: set, pipeline: set, on_failure: j.ask, advance_when: [{when: pipeline.ok, judge: expr, to: j.ask}]}
tools: [{id: set, method: PUT, idempotent: true, url: "{{ env.BASE }}/{{ slots.party }}"}]
pipelines: [{id: set, steps: [{tool: set}]}]
`

// The paused worker's open poll takes a workflow task, which it reads when it wakes.
func TestWokenWorkerDoesNotOverwriteANewerValue(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var seen []string
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, req.URL.Path)
	}))
	defer backend.Close()
	c := newCluster(t, setter, 2, "BASE="+backend.URL)
	stop(c.workers[1], syscall.SIGTERM)
	_, err := c.client.Start(t.Context(), "call", "shop", nil)
	require.NoError(t, err)
	set := func(party string) {
		_, err := c.client.Session("call").Send(t.Context(), wire.Input{
			Kind: wire.KindUtterance, Verdict: &wire.Verdict{Advance: "j.set", Slots: wire.Values{"party": party}},
		})
		require.NoError(t, err)
	}
	const warm = 3
	for range warm {
		set("warm")
	}
	c.startWorker(1)
	thaw := freeze(c.workers[0])
	set("2")
	set("6")
	thaw()
	stop(c.workers[0], syscall.SIGTERM)
	mu.Lock()
	defer mu.Unlock()
	require.Equal(t, []string{"/2", "/6"}, seen[warm:])
}
