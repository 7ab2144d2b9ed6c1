package gateway_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

// BenchmarkFirstToken measures what the gateway adds before the first token at
// a soft checkpoint: the time through it, less the time of the same request sent
// straight to an instant model. Each turn also times a bare query, for scale.
func BenchmarkFirstToken(b *testing.B) {
	const turnsPerCall = 20
	r := newRig(b, setup{script: func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "Tell me more."} }})
	firstToken := func(c call) time.Duration {
		began := time.Now()
		req := c.send()
		require.Equal(b, "Tell ", <-req.pieces)
		took := time.Since(began)
		c.finish(req)
		return took
	}

	var c call
	var through, direct, query []time.Duration
	for base := r.id; b.Loop(); {
		turn := len(through)
		if turn%turnsPerCall == 0 {
			r.id = fmt.Sprint(base, "-", turn)
			r.session, c = r.client.Session(r.id), r.call()
			c = c.played(c.must())
		}
		c = c.says(fmt.Sprint("This is turn ", turn))
		r.untilIdle()
		began := time.Now()
		_, err := r.session.Turn(b.Context(), "none")
		query = append(query, time.Since(began))
		require.NoError(b, err)

		model := c
		model.rig = &rig{t: b, replicas: [2]string{r.fake.URL}}
		direct = append(direct, firstToken(model))
		through = append(through, firstToken(c))
		c = c.played("Tell me more.")
	}

	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	added := median(through) - median(direct)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(through), "first-token-ms")
	b.ReportMetric(added, "added-ms")
	b.ReportMetric(median(query), "query-ms")
	b.ReportMetric(added/median(query), "added/query")
}
