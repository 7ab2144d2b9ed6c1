package client

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/uuid"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret/seal"
)

// startArgument checks a start, and seals all of it but the playbook's name.
func (c *Client) startArgument(id string, arg wire.Start) (wire.Start, error) {
	err := wire.CheckSessionID(id)
	if err == nil {
		err = parses(arg, wire.ParseStart)
	}
	switch {
	case err != nil:
		return arg, fmt.Errorf("%w: %w", ErrBadInput, err)
	case c.keys == nil:
		return arg, nil
	}
	sealed := wire.Start{Playbook: arg.Playbook, Sealed: seal.Showable(c.keys, arg.Slots, seal.Label{Session: id, Field: "slots"})}
	if !arg.Session.IsZero() {
		sealed.Session.Sealed = seal.Showable(c.keys, arg.Session, seal.Label{Session: id})
	}
	return sealed, nil
}

// prepare checks an input, gives it an id if it has none, and seals all of it but its id, kind and name.
func (s *Session) prepare(in wire.Input) (wire.Input, error) {
	if in.ID == "" {
		in.ID = uuid.NewString()
	}
	if err := parses(in, wire.ParseInput); err != nil {
		return in, fmt.Errorf("%w: %w", ErrBadInput, err)
	}
	if s.c.keys == nil || len(in.Sealed) > 0 {
		return in, nil
	}
	sealed := wire.Input{ID: in.ID, Kind: in.Kind, Name: in.Name, Sealed: seal.Showable(s.c.keys, in, seal.Label{Session: s.id})}
	if in.Kind == wire.KindSlots {
		sealed.Slots = wire.Values{}
	}
	return sealed, nil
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
func (c *Client) sealOrders(o wire.Orders) wire.Orders {
	if c.keys != nil && (o.Reason != "" || len(o.Data) > 0) {
		o.Sealed = seal.Seal(c.keys, o)
		o.Reason, o.Data = "", nil
	}
	return o
}
