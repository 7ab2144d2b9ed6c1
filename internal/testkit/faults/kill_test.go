package faults

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities/attempt"
)

// killDuring starts one call for each step of the shop's pipeline, and kills the
// only worker while each waits on that step. It returns once another is ready.
func killDuring(t testing.TB, steps ...string) (c *cluster, requests func(path string) int) {
	var mu sync.Mutex
	seen, arrived := map[string]int{}, make(chan struct{})
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		mu.Lock()
		seen[req.URL.Path]++
		first := seen[req.URL.Path] == 1
		mu.Unlock()
		if step, order, _ := strings.Cut(req.URL.Path[1:], "/"); step == order && first {
			arrived <- struct{}{}
			<-req.Context().Done()
		}
	}))
	t.Cleanup(backend.Close)
	c = newCluster(t, strings.Replace(shop, "timeout: 5", "timeout: 60", 1), 1, "BASE="+backend.URL)
	for _, step := range steps {
		_, err := c.client.Start(t.Context(), step, "shop", wire.Values{"order": step})
		require.NoError(t, err)
		_, err = c.client.Session(step).Signal(t.Context(), wire.Input{ID: "pay", Kind: wire.KindUtterance, Verdict: &wire.Verdict{Advance: "shop.pay"}})
		require.NoError(t, err)
		<-arrived
	}
	if b, ok := t.(*testing.B); ok {
		b.StartTimer()
	}
	stop(c.workers[0], syscall.SIGKILL)
	c.startWorker(0)
	return c, func(path string) int {
		mu.Lock()
		defer mu.Unlock()
		return seen[path]
	}
}

func TestOnlySafeCallsAreRepeatedAfterAKill(t *testing.T) {
	t.Parallel()
	c, requests := killDuring(t, "item", "charge", "ship")
	for step, sent := range map[string]int{"item": 2, "charge": 1, "ship": 1} {
		turn, err := c.client.Session(step).Await(t.Context(), "pay")
		require.NoError(t, err)
		require.Equal(t, sent, requests(fmt.Sprintf("/%s/%[1]s", step)), step)
		last := turn.Tools[len(turn.Tools)-1]
		require.Equal(t, step != "item", last.Unknown, "%s: %+v", step, turn.Tools)
	}
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		info, err := c.client.Session("charge").Describe(t.Context())
		require.NoError(collect, err)
		require.NotNil(collect, info.Tally)
		require.Equal(collect, 1, info.Tally.Tools["charge"].Unknown, "reports count it, though its claim answered")
	}, 30*time.Second, 10*time.Millisecond)
}

func TestAnAnswerSurvivesAServerRestart(t *testing.T) {
	t.Parallel()
	arrived, killed := make(chan struct{}), make(chan struct{})
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		if strings.HasPrefix(req.URL.Path, "/ship") {
			close(arrived) // a second request would panic
			<-killed
		}
	}))
	defer backend.Close()
	c := newCluster(t, shop, 1, "BASE="+backend.URL)
	_, err := c.client.Start(t.Context(), "call", "shop", wire.Values{"order": "1"})
	require.NoError(t, err)
	_, err = c.client.Session("call").Signal(t.Context(), wire.Input{ID: "pay", Kind: wire.KindUtterance, Verdict: &wire.Verdict{Advance: "shop.pay"}})
	require.NoError(t, err)
	<-arrived
	stop(c.server, syscall.SIGKILL)
	close(killed)
	time.Sleep(attempt.HeartbeatTimeout) // an outage long enough for Temporal to give up on the attempt
	c.startServer()
	turn, err := c.client.Session("call").Await(t.Context(), "pay")
	require.NoError(t, err)
	require.True(t, turn.Tools[2].OK, turn.Tools[2].Error)
}

// BenchmarkTurnAfterAKill times a turn from kill -9 to its answer.
func BenchmarkTurnAfterAKill(b *testing.B) {
	for _, step := range []string{"item", "charge", "ship"} {
		b.Run(step, func(b *testing.B) {
			for range b.N {
				b.StopTimer()
				c, _ := killDuring(b, step)
				_, err := c.client.Session(step).Await(b.Context(), "pay")
				require.NoError(b, err)
			}
		})
	}
}
