package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	updatepb "go.temporal.io/api/update/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/claim"
)

var (
	// ErrNothingToReset means that no input of the session failed.
	ErrNothingToReset = errors.New("no input has failed, so there is nothing to go back to")
	// ErrWouldForget means that a run_once call, or an agent's write, was made
	// after the failure, and that the session would forget it.
	ErrWouldForget = errors.New("a reset would forget a write that must not be repeated")
	// ErrWouldRepeat means that FromStart would ask an agent's model again about a
	// write that it has made. With other arguments, that would be a second write.
	ErrWouldRepeat = errors.New("a reset from the start could repeat an agent's call")
	// ErrUnresolved means that a tool to be resent has an unknown outcome. Use Resolve.
	ErrUnresolved = errors.New("the call may have gone through, so it cannot be resent")
)

// ResetOptions widens a Reset.
type ResetOptions struct {
	// Resend lifts the claims of these run_once tools, so that they are sent
	// again. It is refused for one whose outcome is unknown.
	Resend []string
	// FromStart goes back to before the session took its snapshot, and applies
	// every input again. This is how a mended playbook reaches a session. The
	// Turn then says where the session has got to, with its unspoken lines.
	// It is refused once an agent has made a write.
	FromStart bool
	Operator
}

// Check returns ErrUnresolved if o would send again a call that may have gone through.
func (o ResetOptions) Check(state wire.State) error {
	for _, f := range state.Failures {
		if f.Unknown && slices.Contains(o.Resend, f.Tool) {
			return fmt.Errorf("%s: %w", f.Tool, ErrUnresolved)
		}
	}
	return nil
}

// Operator says who acts on a session, and why. Its history and its events keep both.
type Operator struct{ By, Reason string }

// Reset tries again what failed, and returns the new Turn of the input in which it did.
// What succeeded is not sent again, nor is a run_once call that was sent.
func (s *Session) Reset(ctx context.Context, o ResetOptions) (wire.Turn, error) {
	info, state, err := s.describeState(ctx)
	if err != nil {
		return wire.Turn{}, err
	}
	if err := o.Check(state); err != nil {
		return wire.Turn{}, s.explain(err)
	}
	point := wire.Point{RunID: info.FirstRunID}
	if !o.FromStart {
		point, err = s.resetPoint(state, o.Resend)
	} else {
		err = s.checkFromStart(state, info.Status, o.Resend)
	}
	if err != nil {
		return wire.Turn{}, err
	}
	return s.resetTo(ctx, info, point, wire.Orders{By: o.By, Reason: o.Reason, Resend: o.Resend}, o.Resend)
}

func (s *Session) describeState(ctx context.Context) (info Info, state wire.State, err error) {
	if info, err = s.Describe(ctx); err == nil {
		state, err = s.State(ctx)
	}
	return info, state, err
}

// resetTo lifts the claims of some tools, and resets. A point with no task is the start.
func (s *Session) resetTo(ctx context.Context, info Info, point wire.Point, orders wire.Orders, lift []string) (wire.Turn, error) {
	fromStart := point.TaskStarted == 0
	finished, updates, err := s.findTask(ctx, point)
	if err == nil {
		err = s.lift(ctx, info.FirstRunID, lift)
	}
	if err != nil {
		return wire.Turn{}, s.explain(err)
	}
	var dropped []enumspb.ResetReapplyExcludeType
	if !fromStart {
		dropped = []enumspb.ResetReapplyExcludeType{enumspb.RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL, enumspb.RESET_REAPPLY_EXCLUDE_TYPE_UPDATE}
	}
	if err := s.reset(ctx, point.RunID, finished, orders, dropped); err != nil {
		return wire.Turn{}, err
	}
	if err := s.resend(ctx, updates); err != nil {
		return wire.Turn{}, fmt.Errorf("the session was reset, but input %q must be sent again: %w", point.Input, s.explain(err))
	}
	if fromStart || point.Input == "" { // many inputs, or an expiry, which has no Turn
		return s.settledTurn(ctx)
	}
	return s.Await(ctx, point.Input)
}

func (s *Session) reset(ctx context.Context, run string, taskFinished int64, orders wire.Orders, dropped []enumspb.ResetReapplyExcludeType) error {
	orders, err := s.sealOrders(ctx, orders)
	if err != nil {
		return err
	}
	req := &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: s.c.options.Namespace, RequestId: uuid.NewString(), Reason: orders.String(),
		WorkflowExecution:         &commonpb.WorkflowExecution{WorkflowId: s.id, RunId: run},
		WorkflowTaskFinishEventId: taskFinished, ResetReapplyExcludeTypes: dropped,
	}
	return s.explain(retry(ctx, func() error {
		_, err := s.c.temporal.ResetWorkflowExecution(ctx, req)
		return err
	}))
}

// settledTurn waits until the session has nothing left to handle, and returns
// where it is and the lines that have not been spoken.
func (s *Session) settledTurn(ctx context.Context) (wire.Turn, error) {
	state, err := s.Settled(ctx)
	if err != nil {
		return wire.Turn{}, err
	}
	speech, err := s.Speech(ctx)
	return wire.Turn{
		Version: state.Version, Checkpoint: state.Checkpoint, Say: speech.Unsaid, Tools: []wire.ToolUse{},
		Approval: state.Approval, Ended: state.Ended, Outcome: state.Outcome,
	}, err
}

// checkFromStart keeps a session that has paid from being replayed onto another
// path: an agent's at any time, and a playbook's once it has gone well.
func (s *Session) checkFromStart(state wire.State, status Status, resend []string) error {
	for _, id := range standing(state, resend) {
		if state.Agents {
			return s.explain(fmt.Errorf("%w: %s was sent, and a model that is asked again may choose other arguments, "+
				"which would be sent as a new call. Reset to the failure instead, or start a new session", ErrWouldRepeat, id))
		}
		if status == Completed {
			return s.explain(ErrNothingToReset)
		}
	}
	if state.Agents && state.Busy && status == Running {
		return s.explain(fmt.Errorf("%w: one may be under way. Wait for the turn to end", ErrWouldRepeat))
	}
	return nil
}

// standing names the calls that stand, but for those of an agent's that are to be resent.
func standing(state wire.State, resend []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(state.RunOnce)), func(id string) bool {
		return !state.RunOnce[id].Stands || state.Agents && slices.Contains(resend, id)
	})
}

// resetPoint returns the earliest of the failures and the calls to be resent.
func (s *Session) resetPoint(state wire.State, resend []string) (wire.Point, error) {
	var points []wire.Point
	for _, f := range state.Failures {
		points = append(points, f.Point)
	}
	for _, id := range resend {
		// With nothing to mend, sending a success again could only be a slip.
		if call := state.RunOnce[id]; !call.Stands || len(state.Failures) > 0 {
			points = append(points, call.Point)
		}
	}
	points = slices.DeleteFunc(points, func(p wire.Point) bool { return p.RunID == "" })
	if len(points) == 0 {
		return wire.Point{}, s.explain(ErrNothingToReset)
	}
	point := slices.MinFunc(points, func(a, b wire.Point) int { return a.Version - b.Version })
	for _, id := range standing(state, resend) {
		switch call := state.RunOnce[id]; {
		case call.Version <= point.Version:
		case state.Agents: // even within one input, since the model would choose that call afresh
			return wire.Point{}, s.explain(fmt.Errorf("%w: %s was sent after the failure in input %q. "+
				"Ask the agent again for what is missing instead", ErrWouldForget, id, point.Input))
		case call.Input != point.Input:
			return wire.Point{}, s.explain(fmt.Errorf("%w: input %q failed, but %s succeeded in the later input %q. "+
				"To apply every input again, reset from the start or from the Temporal UI", ErrWouldForget, point.Input, id, call.Input))
		}
	}
	return point, nil
}

// findTask returns the event that completed the point's workflow task. A reset
// discards the updates that this task accepted, so it also returns those, up to
// the point's own.
func (s *Session) findTask(ctx context.Context, point wire.Point) (finished int64, updates []*updatepb.Request, err error) {
	history := s.c.temporal.GetWorkflowHistory(ctx, s.id, point.RunID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for history.HasNext() {
		event, err := history.Next()
		if err != nil {
			return 0, nil, err
		}
		if event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED && event.GetEventId() > point.TaskStarted {
			if finished != 0 {
				break
			}
			finished = event.GetEventId()
		}
		if req := event.GetWorkflowExecutionUpdateAcceptedEventAttributes().GetAcceptedRequest(); req != nil && finished != 0 {
			if updates = append(updates, req); req.GetMeta().GetUpdateId() == point.Update {
				return finished, updates, nil
			}
		}
	}
	if finished == 0 {
		return 0, nil, errors.New("no worker has finished the workflow task to go back to")
	}
	return finished, nil, nil
}

func (c *Client) claims() claim.Store {
	return claim.Store{Service: c.temporal.WorkflowService(), Namespace: c.options.Namespace}
}

func (s *Session) lift(ctx context.Context, firstRun string, tools []string) error {
	store := s.c.claims()
	for _, id := range tools {
		held, err := store.Read(ctx, claim.ID{FirstRun: firstRun, Name: id})
		if err != nil {
			return err
		}
		if held == nil {
			return fmt.Errorf("%w: %q holds no claim: it is not a run_once tool that this session has called", ErrBadInput, id)
		}
	}
	for _, id := range tools {
		if err := errors.Join(store.Lift(ctx, firstRun, id), store.Lift(ctx, firstRun, claim.Undo(id))); err != nil {
			return err
		}
	}
	return nil
}

// resend sends updates again exactly as history has them.
func (s *Session) resend(ctx context.Context, updates []*updatepb.Request) error {
	for _, update := range updates {
		req := &workflowservice.UpdateWorkflowExecutionRequest{
			Namespace: s.c.options.Namespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: s.id}, Request: update,
			WaitPolicy: &updatepb.WaitPolicy{LifecycleStage: enumspb.UPDATE_WORKFLOW_EXECUTION_LIFECYCLE_STAGE_ACCEPTED},
		}
		for accepted := false; !accepted; {
			err := retry(ctx, func() error {
				resp, err := s.c.temporal.WorkflowService().UpdateWorkflowExecution(ctx, req)
				accepted = resp.GetStage() >= req.GetWaitPolicy().GetLifecycleStage()
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
