package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/activities"
	"github.com/offstage/offstage/client/wire"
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
	if fx.ahead.Covers(call) {
		in.Permit, fx.ahead = fx.ahead, activities.Permit{}
	} else if err != nil {
		return tool.Unsent(err)
	}
	fx.noteStray()
	summary := tool.Clip(strings.TrimSpace(call.Shown.Method+" "+call.Shown.URL), 150)

	out := fx.shortLane(call, summary, in)
	if out.Pending {
		in.Permit = out.Permit
		if out, err = fx.regularActivity(call, summary, in); err != nil {
			out = activities.ToolOutput{Result: tool.Unknown(err)}
		}
	}
	r, err := out.Open(fx.Keys)
	waitForAnotherWorker(err)
	fx.ahead = out.Next
	fx.lane.note(call, r)
	return r
}

func (s *session) regularActivity(call tool.Call, summary string, in activities.ToolInput) (out activities.ToolOutput, err error) {
	if call.LooksUp() && in.Permit.ID == "" && !s.laneNow().irreplaceable {
		// If this fails, the regular activity sends the call.
		_ = s.local(activities.NameSendAhead, summary, in).Get(s.ctx, &in.Permit)
	}
	options := activityOptions(summary, call.Tool.Timeout.Duration())
	options.ActivityID = in.Permit.ID

	// What follows differs from worker to worker, and replay compares none of it.
	if call.Foresee != nil && !workflow.IsReplaying(s.ctx) {
		//workflowcheck:ignore
		s.Flights.Foresee(s.runID(), in, call)
	}
	//workflowcheck:ignore
	if in.Permit.Run == s.runID() && !s.Flights.Holds(in.Permit) {
		options.HeartbeatTimeout /= 2 // its holder has missed a workflow task already
	}
	err = s.execute(call.Tool.ID, options, in, &out)
	return out, err
}

// noteStray records a call that was sent ahead and then not asked for. Only a
// deploy in mid-pipeline, to a build whose engine differs, could cause one.
func (s *session) noteStray() {
	if s.ahead.ID != "" {
		message := fmt.Sprintf("%s was sent ahead by a worker whose build took another path; check the backend", s.ahead.Tool)
		s.strays = append(s.strays, wire.Failure{Tool: s.ahead.Tool, Message: message, Point: s.point})
		s.ahead = activities.Permit{}
	}
}
