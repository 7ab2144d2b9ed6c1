package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
)

// maxResolvedBytes bounds a Resolution's Data, which travels in a reset's reason.
const maxResolvedBytes = 32 << 10

// Resolution is what a backend shows of a call whose outcome was unknown.
type Resolution struct {
	WentThrough bool
	// Data is the answer that such a call gives, for later steps and lines to read.
	Data json.RawMessage
	Operator
}

// Resolve records what became of a call with an unknown outcome, and takes the
// session on from there. A call that did not go through is sent again, unless it is too late.
func (s *Session) Resolve(ctx context.Context, tool string, r Resolution) (wire.Turn, error) {
	info, state, point, err := s.failed(ctx)
	if err != nil {
		return wire.Turn{}, err
	}
	unknown := slices.DeleteFunc(state.Failures, func(f wire.Failure) bool { return !f.InDoubt() || f.Tool != tool })
	switch {
	case len(unknown) == 0:
		err = fmt.Errorf("no call of %q has an unknown outcome", tool)
	case len(unknown) > 1:
		err = fmt.Errorf("%d different requests of %q have an unknown outcome; deal with them by hand, and dismiss the session", len(unknown), tool)
	case len(r.Data) > 0 && !r.WentThrough:
		err = errors.New("data is only for a request that went through")
	case len(r.Data) > maxResolvedBytes || len(r.Data) > 0 && !json.Valid(r.Data):
		err = fmt.Errorf(`data must be JSON of at most %d KiB, such as {"id": "C81"}`, maxResolvedBytes>>10)
	case len(r.Data) > 0 && state.Agents:
		err = errors.New("an agent has answered its caller already, and has no use for data")
	case r.WentThrough && lacking(r.Data, unknown[0].Needs) != "":
		err = fmt.Errorf("other tools send on part of the answer of %q, so give as data the JSON that the backend would have answered, with %s (null if it has none)",
			tool, lacking(r.Data, unknown[0].Needs))
	case r.WentThrough && len(r.Data) == 0 && unknown[0].NeedsData:
		err = fmt.Errorf("the playbook keeps the answer of %q, so give as data the JSON that the backend would have answered, or {} if nothing reads it", tool)
	case !r.WentThrough && unknown[0].Late != nil && unknown[0].Late.OK:
		err = fmt.Errorf("a late answer says that %q did go through", tool)
	}
	if err != nil {
		return wire.Turn{}, s.explain(fmt.Errorf("%w: %w", ErrBadInput, err))
	}

	orders := wire.Orders{By: r.By, Reason: r.Reason, WentThrough: tool, Data: r.Data}
	if state.Agents && r.WentThrough {
		return s.order(ctx, info, state, orders)
	}
	if r.WentThrough {
		if err := s.c.claims().WentThrough(ctx, info.FirstRunID, tool); err != nil {
			return wire.Turn{}, s.explain(err)
		}
	}
	var lift []string
	if !r.WentThrough {
		orders.WentThrough, orders.DidNot = "", tool
		name := cmp.Or(unknown[0].Claim, tool)
		if _, claimed := state.RunOnce[name]; claimed {
			lift = []string{name}
		}
	}
	if state.Agents {
		if point, err = s.resetPoint(state, lift); err != nil {
			return wire.Turn{}, err
		}
	}
	return s.resetTo(ctx, info, point, orders, lift)
}

// lacking lists the paths that are not in data.
func lacking(data json.RawMessage, paths []string) string {
	answer, _ := lang.ParseJSON(data) // with none, all are lacking
	return strings.Join(slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, given := lang.Lookup(answer, path)
		return given
	}), ", ")
}

// Dismiss forgets the failures of a session, which someone has dealt with by hand. It sends nothing again.
func (s *Session) Dismiss(ctx context.Context, o Operator) error {
	info, state, point, err := s.failed(ctx)
	switch orders := (wire.Orders{By: o.By, Reason: o.Reason, Dismiss: true}); {
	case err != nil:
	case state.Agents:
		_, err = s.order(ctx, info, state, orders)
	default:
		_, err = s.resetTo(ctx, info, wire.Point{RunID: point.RunID, TaskStarted: point.TaskStarted}, orders, nil)
	}
	if errors.Is(err, ErrCannotStart) { // it had never started, and has no turn to give
		return nil
	}
	return err
}

// order gives an agent's session orders and undoes nothing, by a reset to its last workflow task.
func (s *Session) order(ctx context.Context, info Info, state wire.State, orders wire.Orders) (wire.Turn, error) {
	switch {
	case state.Busy:
		return wire.Turn{}, s.explain(fmt.Errorf("%w: a turn is under way; wait for it to end", ErrBadInput))
	case !state.TakesOrders:
		return wire.Turn{}, s.explain(fmt.Errorf("%w: it is an agent's that began on the first release, and can only be reset", ErrBadInput))
	}
	var last int64
	for history := s.c.temporal.GetWorkflowHistory(ctx, s.id, info.RunID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); history.HasNext(); {
		event, err := history.Next()
		if err != nil {
			return wire.Turn{}, s.explain(err)
		}
		if event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			last = event.GetEventId()
		}
	}
	if err := s.reset(ctx, info.RunID, last, orders, nil); err != nil {
		return wire.Turn{}, err
	}
	return s.settledTurn(ctx)
}

// failed describes a session that has failures, with a point from which a playbook's obeys orders.
func (s *Session) failed(ctx context.Context) (info Info, state wire.State, point wire.Point, err error) {
	if info, state, err = s.describeState(ctx); err == nil && len(state.Failures) == 0 {
		err = s.explain(ErrNothingToReset)
	}
	if err != nil {
		return info, state, point, err
	}
	// From the start, a run of an older release takes up this one's ways.
	point = wire.Point{RunID: info.FirstRunID}
	if first := state.Failures[0].Point; state.TakesOrders && first.RunID != "" {
		point = first
	}
	return info, state, point, nil
}
