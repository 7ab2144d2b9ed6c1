package dispatch

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/version"
)

// State is what a Session carries to its next run. Its JSON names are permanent.
type State struct {
	// Quick lists the tools that may take the short lane.
	Quick []string `json:"quick,omitempty"`
	// Unasked holds the calls that were sent ahead and then not asked for.
	Unasked []wire.Failure `json:"strays,omitempty"`
}

// Session is the part of dispatch that runs in a session's workflow.
type Session struct {
	State
	ctx     workflow.Context
	worker  *Worker
	version version.Version
	lane    lane
	// ahead is the permit of the next call, if the worker has sent that ahead.
	ahead tool.Permit
}

// NewSession returns the Session of one run. ctx must never be cancelled.
func (w *Worker) NewSession(ctx workflow.Context, v version.Version) *Session {
	return &Session{ctx: ctx, worker: w, version: v}
}

// Activity runs a call's ordinary activity.
type Activity func(tool.Input, workflow.ActivityOptions) tool.Output

// Call gets a call's answer from the short lane, or else from its ordinary activity.
// at is where work on the current input began.
func (s *Session) Call(call tool.Call, in tool.Input, options workflow.ActivityOptions, ordinary Activity, at wire.Point) tool.Output {
	if s.SentAhead(call) {
		in.Permit, s.ahead = s.ahead, tool.Permit{}
	}
	s.NoteUnasked(at)
	out := s.shortLane(call, options.Summary, in)
	if out.Pending {
		in.Permit = out.Permit
		out = ordinary(s.sendAhead(call, in, options))
	}
	s.ahead = out.Next
	s.noteQuick(call, out)
	return out
}

// SentAhead reports whether the worker has sent, or is sending, this call already.
func (s *Session) SentAhead(call tool.Call) bool { return s.ahead.Covers(call) }

// NextIsAhead reports whether it has sent the call that follows the last one.
func (s *Session) NextIsAhead() bool { return s.ahead.ID != "" }

// SendNothingAhead asks the worker not to follow the call that is out with the next. It may be too late.
func (s *Session) SendNothingAhead() {
	if s.worker != nil {
		//workflowcheck:ignore replay compares none of this
		s.worker.expectNothing(s.runID())
	}
}

// sendAhead sends a read-only call now, and lets the worker send the call after it.
func (s *Session) sendAhead(call tool.Call, in tool.Input, options workflow.ActivityOptions) (tool.Input, workflow.ActivityOptions) {
	if call.ReadOnly() && in.Permit.ID == "" && !s.laneNow().unsafe {
		// If this fails, the ordinary activity sends the call.
		_ = s.local(NameSendAhead, options.Summary, in).Get(s.ctx, &in.Permit)
	}
	options.ActivityID = in.Permit.ID

	// What follows differs from worker to worker, and replay compares none of it.
	if s.worker == nil {
		return in, options
	}
	if call.Predict != nil && !workflow.IsReplaying(s.ctx) {
		//workflowcheck:ignore
		s.worker.expect(flightKey{s.runID(), in.Dispatch()}, call)
	}
	//workflowcheck:ignore
	_, held := s.worker.find(flightKey{in.Permit.Run, in.Permit.ID})
	in.Stray = in.Permit.Run == s.runID() && !held
	return in, options
}

func (s *Session) noteQuick(call tool.Call, out tool.Output) {
	quick, r := out.Quick, out.Result
	if !s.version.WorkerJudgesQuick() {
		if r.Unsent || call.Once != nil {
			return
		}
		quick = time.Duration(r.MS)*time.Millisecond < laneBudget && !r.Unknown
	}
	if s.Quick = slices.DeleteFunc(s.Quick, func(id string) bool { return id == call.Tool.ID }); quick {
		s.Quick = append(s.Quick, call.Tool.ID)
	}
}

// NoteUnasked records a call that was sent ahead and then not asked for. Only a
// deploy in mid-pipeline, to a build whose engine differs, could cause one.
func (s *Session) NoteUnasked(at wire.Point) {
	if s.ahead.ID != "" {
		message := fmt.Sprintf("%s was sent ahead by a worker whose build took another path; check the backend", s.ahead.Tool)
		s.Unasked = append(s.Unasked, wire.Failure{Tool: s.ahead.Tool, Message: message, Point: at})
		s.ahead = tool.Permit{}
	}
}

func (s *Session) runID() string { return workflow.GetInfo(s.ctx).WorkflowExecution.RunID }
