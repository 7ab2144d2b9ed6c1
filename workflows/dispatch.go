package workflows

import (
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/activities"
	"github.com/offstage/offstage/internal/tool"
)

// CallTool decides how a call is dispatched. Either way it is an activity named
// for the tool.
//
// A call that is known to be quick takes the short lane. Any other, and one that
// turns out to be slow, takes a regular activity. That costs three writes, so
// requests are sent ahead of them where it is safe: a look-up at once, and the
// next step as soon as this one's answer is in.
func (fx effects) CallTool(call tool.Call) tool.Result {
	in, err := activities.NewToolInput(fx.Keys, call, workflow.GetInfo(fx.ctx).FirstRunID)
	if fx.ahead.Tool == call.Tool.ID {
		in.Ticket = fx.ahead
	} else if err != nil {
		return tool.Unsent(err)
	}
	summary := tool.Clip(strings.TrimSpace(call.Shown.Method+" "+call.Shown.URL), 150)

	out := fx.shortLane(call, summary, in)
	if out.Pending {
		in.Ticket = out.Ticket
		if out, err = fx.regularActivity(call, summary, in); err != nil {
			out = activities.ToolOutput{Result: tool.Unknown(err)}
		}
	}
	r, err := out.Open(fx.Keys)
	waitForAnotherWorker(err)
	fx.ahead = out.Ticket
	fx.lane.note(call, r)
	return r
}

func (s *session) regularActivity(call tool.Call, summary string, in activities.ToolInput) (out activities.ToolOutput, err error) {
	if call.LooksUp() && in.Ticket.ID == "" && !s.laneNow().irreplaceable {
		// If this fails, the regular activity sends the call.
		_ = s.local(activities.NameSendAhead, summary, in).Get(s.ctx, &in.Ticket)
	}
	if call.Foresee != nil && !workflow.IsReplaying(s.ctx) {
		//workflowcheck:ignore the session learns what came of it only from history
		s.Flights.Foresee(s.runID(), in, call)
	}
	options := activityOptions(summary, call.Tool.Timeout.Duration())
	options.ActivityID = in.Ticket.ID
	// A ticket this old has probably lost its holder already, with a workflow task.
	if in.Ticket.Run == s.runID() && workflow.Now(s.ctx).Sub(in.Ticket.Issued) > options.HeartbeatTimeout/2 {
		options.HeartbeatTimeout /= 2
	}
	err = s.execute(call.Tool.ID, options, in, &out)
	return out, err
}
