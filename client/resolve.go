package client

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret/seal"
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

// Resolve records what became of a playbook's call with an unknown outcome, and takes the
// session on from there. A call that did not go through is sent again, unless it is too late.
func (s *Session) Resolve(ctx context.Context, tool string, r Resolution) (wire.Turn, error) {
	info, state, point, err := s.failed(ctx)
	if err != nil {
		return wire.Turn{}, err
	}
	unknown := slices.DeleteFunc(state.Failures, func(f wire.Failure) bool { return !f.Unknown || f.Tool != tool })
	switch {
	case len(unknown) == 0:
		err = fmt.Errorf("no call of %q has an unknown outcome", tool)
	case len(unknown) > 1:
		err = fmt.Errorf("%d different calls of %q have an unknown outcome; settle them by hand, and dismiss the session", len(unknown), tool)
	case len(r.Data) > 0 && (!r.WentThrough || len(r.Data) > maxResolvedBytes || !json.Valid(r.Data)):
		err = fmt.Errorf("data must be JSON of at most %d KiB, and is only for a call that went through", maxResolvedBytes>>10)
	case r.WentThrough && len(r.Data) == 0 && unknown[0].NeedsData:
		err = fmt.Errorf("the playbook keeps the answer of %q, so give as data the JSON that the backend would have answered, or {} if nothing reads it", tool)
	case !r.WentThrough && unknown[0].Late != nil && unknown[0].Late.OK:
		err = fmt.Errorf("a late answer says that %q did go through", tool)
	}
	if err != nil {
		return wire.Turn{}, s.explain(fmt.Errorf("%w: %w", ErrBadInput, err))
	}

	orders := wire.Orders{By: r.By, Reason: r.Reason, WentThrough: tool, Data: r.Data}
	var lift []string
	if !r.WentThrough {
		orders.WentThrough, orders.DidNot = "", tool
		if _, claimed := state.RunOnce[tool]; claimed {
			lift = []string{tool}
		}
	}
	if len(r.Data) > 0 && s.c.keys != nil {
		orders.Data, orders.Sealed = nil, seal.Seal(s.c.keys, r.Data)
	}
	return s.resetTo(ctx, info, point, orders, lift)
}

// Dismiss forgets the failures of a playbook's session, which someone has dealt with by hand. It sends nothing again.
func (s *Session) Dismiss(ctx context.Context, o Operator) error {
	info, _, point, err := s.failed(ctx)
	if err == nil {
		_, err = s.resetTo(ctx, info, wire.Point{RunID: point.RunID, TaskStarted: point.TaskStarted}, wire.Orders{By: o.By, Reason: o.Reason, Dismiss: true}, nil)
	}
	return err
}

// failed describes a playbook's session that has failures, with a point from which a reset obeys orders.
func (s *Session) failed(ctx context.Context) (info Info, state wire.State, point wire.Point, err error) {
	if info, err = s.Describe(ctx); err == nil {
		state, err = s.State(ctx)
	}
	switch {
	case err != nil:
		return info, state, point, err
	case state.Agents:
		return info, state, point, s.explain(fmt.Errorf("%w: it runs an agent file, whose calls can only be reset", ErrBadInput))
	case len(state.Failures) == 0:
		return info, state, point, s.explain(ErrNothingToReset)
	}
	// From the start, a run of an older release takes up this one's ways.
	point = wire.Point{RunID: info.FirstRunID}
	if first := state.Failures[0].Point; state.Retraces && first.RunID != "" {
		point = first
	}
	return info, state, point, nil
}
