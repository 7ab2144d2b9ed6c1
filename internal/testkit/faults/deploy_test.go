package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/offstage/offstage/client/wire"
)

var deploys = flag.Int("deploys", 6, "how many times the only worker is replaced")

// The backend is quick about half the time, so calls take every route: the short
// lane, a handover, sending ahead and a plain activity.
func TestDeploysLoseNoAnswer(t *testing.T) {
	t.Parallel()
	var requests, uses, turns atomic.Int32
	backend := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		requests.Add(1)
		time.Sleep(time.Duration(rand.IntN(2)*rand.IntN(80)) * time.Millisecond)
	}))
	defer backend.Close()
	c := newCluster(t, shop, 1, "BASE="+backend.URL)

	var over atomic.Bool
	callers, ctx := errgroup.WithContext(t.Context())
	for caller := range 8 {
		callers.Go(func() error {
			for call := 0; !over.Load(); call++ {
				id := fmt.Sprint("call-", caller, "-", call)
				if _, err := c.client.Start(ctx, id, "shop", wire.Values{"order": id}); err != nil {
					return err
				}
				for range 3 {
					turn, err := c.client.Session(id).Send(ctx, wire.Input{Kind: wire.KindUtterance, Verdict: &wire.Verdict{Advance: "shop.pay"}})
					if err != nil {
						return err
					}
					turns.Add(1)
					for _, use := range turn.Tools {
						if !use.OK {
							return fmt.Errorf("%s: %s", id, use)
						}
						if !use.Recorded {
							uses.Add(1)
						}
					}
				}
			}
			return nil
		})
	}
	for range *deploys {
		due := turns.Load() + 12
		require.Eventually(t, func() bool { return turns.Load() >= due || ctx.Err() != nil }, time.Minute, time.Millisecond)
		stop(c.workers[0], syscall.SIGTERM)
		c.startWorker(0)
	}
	over.Store(true)
	require.NoError(t, callers.Wait())
	require.Equal(t, uses.Load(), requests.Load(), "no request was repeated")
	t.Logf("%d turns, %d requests", turns.Load(), requests.Load())
}
