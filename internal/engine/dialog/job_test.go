package dialog_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
)

// finishJobs works on each job, and lands it.
func (c *call) finishJobs() {
	for len(c.Jobs()) > 0 {
		j := c.Jobs()[0]
		c.Work(j, c)
		c.Land(j)
	}
}

func TestABackgroundPipelineCannotStartItselfForEver(t *testing.T) {
	c := newCall(t, `
journeys: {j: {checkpoints: [{id: a, pipeline: p}]}}
tools: [{id: t, url: "https://a.example"}]
pipelines: [{id: p, background: true, steps: [{tool: t, on: {ok: j.a}}]}]
`).start()
	c.finishJobs()
	require.Len(t, c.calls, 8)
}

func TestTheEndHandlerRetriesForMinutesAndRunsOnce(t *testing.T) {
	c := newCall(t, `
journeys: {j: {checkpoints: [{id: a}]}}
tools: [{id: crm, method: POST, url: "https://a.example"}]
pipelines: [{id: p, steps: [{tool: crm, on: {http_503: {retry: 10}}}]}]
handlers: [{id: last, on: session.end, pipeline: p}]
`).start()
	c.answer = answers(503, "{}")
	require.True(t, c.Apply(wire.Input{Kind: wire.KindEnd}).Ended)
	require.Empty(t, c.calls, "the turn does not wait for it")
	c.finishJobs()
	c.End(wire.OutcomeIdle)
	c.finishJobs()

	var waited time.Duration
	for _, d := range c.slept {
		waited += d
	}
	require.Len(t, c.calls, 11)
	require.Equal(t, 247750*time.Millisecond, waited)
	require.Len(t, c.Failures(), 1)
	require.Equal(t, "crm", c.Failures()[0].Tool)
}
