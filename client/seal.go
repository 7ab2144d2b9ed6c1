package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/secret/seal"
)

// startArguments checks a start, and seals all of it but the playbook's name. join is the same for a running session.
func (s *Session) startArguments(ctx context.Context, start wire.Start) (arg wire.Start, join wire.Input, err error) {
	if err = wire.CheckSessionID(s.id); err == nil {
		err = parses(start, wire.ParseStart)
	}
	if join = start.Input(); err == nil {
		err = parses(join, wire.ParseInput)
	}
	if err != nil {
		return arg, join, fmt.Errorf("%w: %w", ErrBadInput, err)
	}
	sealer, err := s.c.sealer(ctx, s.c.options.TaskQueue)
	if err != nil {
		return arg, join, s.explain(err)
	}
	arg = wire.Start{Playbook: start.Playbook, Sealed: seal.Showable(sealer, start.Slots, seal.Label{Session: s.id, Field: "slots"})}
	if !start.Session.IsZero() {
		arg.Session.Sealed = seal.Showable(sealer, start.Session, seal.Label{Session: s.id})
	}
	return arg, s.sealInput(sealer, join), nil
}

// prepare checks an input, gives it an id if it has none, and seals it.
func (s *Session) prepare(ctx context.Context, in wire.Input) (wire.Input, error) {
	if in.ID == "" {
		in.ID = uuid.NewString()
	}
	if err := parses(in, wire.ParseInput); err != nil {
		return in, fmt.Errorf("%w: %w", ErrBadInput, err)
	}
	if len(in.Sealed) > 0 {
		return in, nil
	}
	sealer, err := s.sealer(ctx)
	if err != nil {
		return in, err
	}
	return s.sealInput(sealer, in), nil
}

// sealInput seals all of an input but its id, kind and name.
func (s *Session) sealInput(sealer seal.Sealer, in wire.Input) wire.Input {
	sealed := wire.Input{ID: in.ID, Kind: in.Kind, Name: in.Name, Sealed: seal.Showable(sealer, in, seal.Label{Session: s.id})}
	if in.Kind == wire.KindSlots {
		sealed.Slots = wire.Values{}
	}
	return sealed
}

// sealer is for the workers that have the session.
func (s *Session) sealer(ctx context.Context) (seal.Sealer, error) {
	if s.c.keys != nil {
		return s.c.keys, nil
	}
	info, err := s.Describe(ctx)
	if err != nil {
		return nil, err
	}
	sealer, err := s.c.sealer(ctx, info.TaskQueue)
	return sealer, s.explain(err)
}

// errNoWorkerYet passes when the first worker of a task queue starts.
var errNoWorkerYet = errors.New("no worker has left its public key")

// sealer is the client's key, or else the public key of a task queue's workers.
func (c *Client) sealer(ctx context.Context, taskQueue string) (seal.Sealer, error) {
	if c.keys != nil {
		return c.keys, nil
	}
	var key []byte
	err := retry(ctx, func() (err error) {
		if key, err = claim.Published(ctx, c.temporal, taskQueue); key == nil && err == nil {
			return errNoWorkerYet
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return seal.ParsePublic(key)
}

func parses[T any](v T, parse func([]byte) (T, error)) error {
	data, err := json.Marshal(v)
	if err == nil {
		_, err = parse(data)
	}
	return err
}

// opened returns what is in a box, and reports whether this client has its key.
func opened[T any](c *Client, box []byte) (v T, ok bool) {
	if c.keys == nil || len(box) == 0 {
		return v, false
	}
	v, err := seal.Box[T](box).Open(c.keys)
	return v, err == nil
}

// openTurn opens an update's answer. Another client may have sent that id first, under another key.
func (s *Session) openTurn(ctx context.Context, id string, answer wire.Turn) (wire.Turn, error) {
	if len(answer.Sealed) == 0 {
		return answer, nil
	}
	if turn, ok := opened[wire.Turn](s.c, answer.Sealed); ok {
		return turn, nil
	}
	return s.closedTurn(ctx, id)
}

// openResult opens a session's result. If it cannot, a worker is asked.
func (s *Session) openResult(ctx context.Context, stored wire.Result) (wire.Result, error) {
	if result, ok := opened[wire.Result](s.c, stored.Sealed); ok {
		return result, nil
	}
	state, err := s.State(ctx)
	result := wire.Result{Outcome: string(state.Outcome), Checkpoint: state.Checkpoint, Slots: map[string]any{}, Turns: stored.Turns, Failures: state.Failures}
	for name, slot := range state.Slots {
		result.Slots[name] = slot.Value
	}
	return result, err
}

// sealOrders leaves an operator's words and data out of the clear.
func (s *Session) sealOrders(ctx context.Context, o wire.Orders) (wire.Orders, error) {
	if o.Reason == "" && len(o.Data) == 0 {
		return o, nil
	}
	sealer, err := s.sealer(ctx)
	if err != nil {
		return o, err
	}
	o.Sealed = seal.Seal(sealer, o)
	o.Reason, o.Data = "", nil
	return o, nil
}
