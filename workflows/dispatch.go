package workflows

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/activities"
	"github.com/offstage/offstage/internal/seal"
	"github.com/offstage/offstage/internal/tool"
)

// laneBudget is how long the calls of one workflow task may, together, keep
// the session from answering a query.
const laneBudget = activities.Quick

// lane is the state of the short lane.
type lane struct {
	// quick lists the tools that may take it: those whose last call was quick, in
	// this session or else on the worker that started it.
	quick []string
	// spent is what the last workflow task that used it has waited.
	task  int64
	spent time.Duration
}

func (l *lane) note(id string, took time.Duration) {
	l.quick = slices.DeleteFunc(l.quick, func(other string) bool { return other == id })
	if took < activities.Quick {
		l.quick = append(l.quick, id)
	}
}

// CallTool decides how a call is dispatched. Either way it is an activity named
// for the tool.
//
// A regular activity is in history before it starts, so a call that must not
// be repeated always takes one. It costs three writes. A call that is safe to
// repeat, and known to be quick, takes the short lane: a local activity, which
// costs none, but holds up queries while it runs. If the answer is not back
// within the budget after all, a regular activity takes over the request in flight.
func (fx effects) CallTool(call tool.Call) tool.Result {
	in := activities.ToolInput{Request: call.Shown, FirstRun: workflow.GetInfo(fx.ctx).FirstRunID, Sealed: seal.Seal(fx.Keys, call)}
	if len(in.Sealed) > maxPayloadBytes {
		return tool.Unsent(fmt.Errorf("the values it reads are over %d KiB compressed", maxPayloadBytes>>10))
	}
	summary := tool.Clip(strings.TrimSpace(call.Shown.Method+" "+call.Shown.URL), 150)

	out := activities.ToolOutput{Pending: true}
	// A listing comes from the worker's cache.
	if call.Repeatable() && (call.Tool.ID == tool.ListID || slices.Contains(fx.lane.quick, call.Tool.ID)) {
		out = fx.shortLane(call.Tool.ID, summary, in)
	}
	if out.Pending {
		out = activities.ToolOutput{}
		if err := fx.execute(call.Tool.ID, summary, call.Tool.Timeout.Duration(), in, &out); err != nil {
			return tool.Unknown(err)
		}
	}
	r, err := out.Open(fx.Keys)
	waitForAnotherWorker(err)
	if call.Repeatable() && !r.Unsent {
		fx.lane.note(call.Tool.ID, time.Duration(r.MS)*time.Millisecond)
	}
	return r
}

func (s *session) shortLane(name, summary string, in activities.ToolInput) activities.ToolOutput {
	if s.lane.task != s.task() {
		s.lane.task, s.lane.spent = s.task(), 0
	}
	if in.Wait = laneBudget - s.lane.spent; in.Wait <= 0 {
		return activities.ToolOutput{Pending: true}
	}
	ctx := workflow.WithLocalActivityOptions(s.ctx, workflow.LocalActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: time.Minute,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	var out activities.ToolOutput
	if err := workflow.ExecuteLocalActivity(ctx, name, localArgs{in}).Get(ctx, &out); err != nil {
		return activities.ToolOutput{Pending: true}
	}
	s.lane.spent += out.Waited
	return out
}

// localArgs hands a ToolInput to the dynamic activity. The SDK passes a local
// activity's arguments as they are, so they must be converter.EncodedValues already.
type localArgs struct{ in activities.ToolInput }

func (localArgs) HasValues() bool { return true }

func (a localArgs) Get(into ...any) error {
	*into[0].(*activities.ToolInput) = a.in
	return nil
}
