// Package skip lets a scenario on a server bring about what would take hours or
// hundreds of turns. Only a scenario's own worker and the replayer have its Interceptor.
package skip

import (
	"errors"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/internal/engine"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/workflows"
)

const (
	// Signal carries a Request.
	Signal = "offstage.cue"
	// header tells the next run how far its clock is ahead.
	header = "offstage-skipped"
)

const startsAt = "-starts-at-"

// TaskQueue names one on which a session's clock starts at a given time, unless that
// is zero. The name is in the history before the first turn, so a replay finds it too.
func TaskQueue(name string, start time.Time) string {
	if start.IsZero() {
		return name
	}
	return name + startsAt + start.UTC().Format(time.RFC3339)
}

// Request puts a session's clock forward, and may then have it continue as new.
type Request struct {
	Skip     time.Duration `json:"skip,omitempty"`
	Continue bool          `json:"continue,omitempty"`
}

// Interceptor gives each session a clock that obeys Signal.
type Interceptor struct {
	interceptor.WorkerInterceptorBase
	Keys *seal.Keys
}

// InterceptWorkflow implements interceptor.WorkerInterceptor.
func (i *Interceptor) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &inbound{interceptor.WorkflowInboundInterceptorBase{Next: next}, i.Keys}
}

type inbound struct {
	interceptor.WorkflowInboundInterceptorBase
	keys *seal.Keys
}

// ahead is how far a clock is. Histories of format version 1 have it in the carried state.
type ahead struct {
	Skipped time.Duration `json:"skipped"`
}

func (w *inbound) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	c, json := &clock{requests: workflow.GetSignalChannel(ctx, Signal)}, converter.GetDefaultDataConverter()
	if stored := interceptor.WorkflowHeader(ctx)[header]; stored != nil {
		_ = json.FromPayload(stored, &c.ahead) // it was written below
	} else if len(in.Args) > 1 && len(in.Args[1].([]byte)) > 0 {
		c.ahead, _ = seal.Box[ahead](in.Args[1].([]byte)).Open(w.keys) // the session reports a wrong key
	} else if _, at, set := strings.Cut(workflow.GetInfo(ctx).TaskQueueName, startsAt); set {
		start, _ := time.Parse(time.RFC3339, at) // TaskQueue wrote it
		c.Skipped = start.Sub(workflow.Now(ctx))
	}
	result, err := w.Next.ExecuteWorkflow(workflows.WithClock(ctx, func(a *workflows.Alarm) workflows.Clock {
		c.alarm = a
		return c
	}), in)
	if next, ok := errors.AsType[*workflow.ContinueAsNewError](err); ok {
		stored, _ := json.ToPayload(c.ahead) // a number
		next.Header = &commonpb.Header{Fields: map[string]*commonpb.Payload{header: stored}}
	}
	return result, err
}

type clock struct {
	ahead
	alarm    *workflows.Alarm
	requests workflow.ReceiveChannel
	// left is what remains of the last Request.
	left Request
}

func (c *clock) Now() time.Time { return c.alarm.Now().Add(c.Skipped) }

// JobWait spares a scenario the minutes that a background pipeline may take over its retries.
func (*clock) JobWait(time.Duration) time.Duration { return time.Millisecond }

func (c *clock) RunIsOver(handled int) bool {
	return c.left.Skip == 0 && (c.left.Continue || c.alarm.RunIsOver(handled))
}

// Sleep stops the clock at each expiry on its way, as a handler may renew one.
func (c *clock) Sleep(s *engine.Session, woken func() bool) {
	if c.left.Skip == 0 && !c.requests.ReceiveAsync(&c.left) {
		c.alarm.SleepUntil(s.Next(c.Now()).Add(-c.Skipped), func() bool { return woken() || c.requests.Len() > 0 })
		return
	}
	skip := c.left.Skip
	if at, ok := s.NextExpiry(); ok && at.After(c.Now()) {
		skip = min(skip, at.Sub(c.Now()))
	}
	c.left.Skip, c.Skipped = c.left.Skip-skip, c.Skipped+skip
}
