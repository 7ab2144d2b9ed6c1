package talker

import (
	"context"
	"time"

	"github.com/offstage/offstage/client/wire"
)

// agentHold is long, since an agent's every answer takes several model calls.
const agentHold = 2 * time.Minute

// finished is a turn and the view after it.
type finished struct {
	turn wire.Turn
	view view
	err  error
}

// wait is the barrier. It returns when the turn has finished, when the caller
// cuts in, or with the hold line.
func (x *reply) wait(ctx context.Context) error {
	waiting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	done := make(chan finished, 1)
	go func(last string) { done <- x.awaitTurn(waiting, last) }(x.view.lastTurn().ID)

	if x.send != nil && !x.view.Agents {
		x.voice.line(x.view.Unsaid...)
	}
	x.voice.fillAfter(x.FillerAfter-time.Since(x.began), x.Filler)
	patience := time.Duration(x.view.HoldTimeout * float64(time.Second))
	if x.view.Agents {
		patience = agentHold
	}
	select {
	case s := <-done:
		if s.err == nil {
			x.turn, x.view = s.turn, s.view
		}
		return s.err
	case <-time.After(x.FillerAfter + patience - time.Since(x.began)):
	case <-ctx.Done():
	}
	if err := x.secure(ctx); err != nil {
		return err
	}
	x.voice.hold(x.HoldLine)
	x.result.Held = true
	return nil
}

// secure makes sure of an input whose update is being given up on: until a
// worker accepts an update, Temporal has not stored it.
func (x *reply) secure(ctx context.Context) error {
	if x.send == nil {
		return nil
	}
	if !x.view.has(x.send.ID) {
		x.view.Recent = append(x.view.Recent, wire.Received{ID: x.send.ID, Kind: x.send.Kind})
	}
	return x.signal(ctx, *x.send)
}

// awaitTurn waits for the input to send, or else the last, and for any that replaces it.
func (x *reply) awaitTurn(ctx context.Context, last string) (s finished) {
	if x.send != nil {
		s.turn, s.err = x.session.Send(ctx, *x.send)
	} else {
		s.turn, s.err = x.session.Await(ctx, last)
	}
	for s.err == nil {
		if s.view, s.err = x.look(ctx); s.err != nil || !s.turn.Revised || s.view.lastTurn().ID == s.turn.ID {
			break
		}
		s.turn, s.err = x.session.Await(ctx, s.view.lastTurn().ID)
	}
	return s
}
