package claim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
)

// shared takes the place of a first run id in the claims that all sessions compete for.
const shared = "per"

// Shared names the first claim on a once_per value, given its digest.
func Shared(per string) ID { return ID{FirstRun: shared, Name: per} }

// UndoOf is Undo for a call that may have a once_per value. Only the session
// that made a call undoes it, so that claim is always the session's own.
func UndoOf(name, per string) string {
	if per != "" {
		name += ":" + per
	}
	return Undo(name)
}

// Note writes h.Per among a session's own claims on name, where Latest and Lift find it
// after a reset. It reports false if a claim with no value stands there, because the
// playbook was given once_per after the call was sent: that claim must go on answering.
func (s Store) Note(ctx context.Context, firstRun, name string, h Holder, taskQueue string) (bool, error) {
	for id := (ID{FirstRun: firstRun, Name: name}); ; id.N++ {
		if won, err := s.Take(ctx, id, h, taskQueue, uuid.NewString()); won || err != nil {
			return won, err
		}
		switch c, err := s.Read(ctx, id); {
		case err != nil:
			return false, err
		case c == nil:
			return false, fmt.Errorf("claim %s is taken but cannot be read", id)
		case c.Holder.Per == h.Per:
			return true, nil
		case c.Holder.Per == "" && !c.Lifted:
			return false, nil
		}
	}
}

// latestShared returns the latest claim that a session took on a value, or nil.
func (s Store) latestShared(ctx context.Context, firstRun, per string) (*Claim, error) {
	claims, err := s.chain(ctx, Shared(per))
	for _, c := range slices.Backward(claims) {
		if c.Holder.FirstRun == firstRun {
			return c, nil
		}
	}
	return nil, err
}

// liftShared frees a value that the session holds, unless its call succeeded and was
// not undone: an operator names only the tool, which may have paid other invoices too.
func (s Store) liftShared(ctx context.Context, firstRun, name, per string) error {
	c, err := s.latestShared(ctx, firstRun, per)
	if err != nil || c == nil {
		return err
	}
	if undone, err := s.undone(ctx, firstRun, name, per); err != nil || c.ending().OK && !undone {
		return err
	}
	if err := s.lift(ctx, c); err != nil {
		return err
	}
	return s.Lift(ctx, firstRun, UndoOf(name, per))
}

// WentThrough tells the sessions that share a once_per value that this session's call, whose outcome was unknown, succeeded.
func (s Store) WentThrough(ctx context.Context, firstRun, name string) error {
	latest, err := s.Latest(ctx, firstRun, name)
	for _, c := range latest {
		if c.ID.FirstRun == shared && c.ending().Unknown && !c.Lifted {
			err = errors.Join(err, s.Record(ctx, c.ID, json.RawMessage(`{"result": {"ok": true}}`)))
		}
	}
	return err
}

// undone reports whether a session has, or may have, taken back its call for a value.
func (s Store) undone(ctx context.Context, firstRun, name, per string) (bool, error) {
	undo, err := s.Last(ctx, firstRun, UndoOf(name, per))
	return undo != nil && !undo.Lifted && (undo.ending().OK || undo.ending().Unknown), err
}

// ending is as much of an Outcome as this package reads.
type ending struct{ OK, Unknown bool }

func (c *Claim) ending() ending {
	var outcome struct{ Result ending }
	if json.Unmarshal(c.Outcome, &outcome) != nil {
		return ending{Unknown: true}
	}
	return outcome.Result
}
