package talker

import (
	"context"
	"errors"
	"time"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

// longestHold is how long a reply waits for an agent, whose every answer takes
// several model calls, and how long one stays open past its hold line.
const longestHold = 2 * time.Minute

// finished is a turn and the view after it.
type finished struct {
	turn wire.Turn
	view view
	err  error
}

// runningTurn is a turn that a reply will wait for.
type runningTurn struct {
	done chan finished
	stop func()
}

// startTurn sends the input, if there is one to send, and begins to wait for the last turn.
func (x *reply) startTurn(ctx context.Context) runningTurn {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	turn, last := runningTurn{make(chan finished, 1), stop}, x.view.lastTurn().ID
	go func() { turn.done <- x.awaitTurn(ctx, last) }()
	return turn
}

// wait is the barrier. It returns when the turn has finished, when the caller
// cuts in, or with the hold line.
func (x *reply) wait(ctx context.Context, turn runningTurn) error {
	defer turn.stop()
	defer x.relayPartial(ctx)()
	x.voice.fillAfter(x.FillerAfter-time.Since(x.began), x.Filler)
	defer x.followTools(ctx)()
	patience := time.Duration(x.view.HoldTimeout * float64(time.Second))
	if x.view.Agents {
		patience = longestHold
	}
	holdAt := time.After(x.FillerAfter + patience - time.Since(x.began))
	for staysOpen := x.staysOpen && !x.view.Agents; ; staysOpen = false {
		select {
		case s := <-turn.done:
			if s.err == nil {
				x.turn, x.view = s.turn, s.view
			}
			return s.err
		case <-holdAt:
		case <-ctx.Done():
			staysOpen = false
		}
		if !staysOpen {
			break
		}
		x.voice.fillWith(x.HoldLine)
		holdAt = time.After(longestHold)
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
	if x.send.Kind != wire.KindSilence && !x.view.has(x.send.ID) {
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
	if errors.Is(s.err, client.ErrEnded) {
		s.err = nil // the call ended before the input's turn came, and may have last words
	}
	for s.err == nil {
		if s.view, s.err = x.look(ctx); s.err != nil || !s.turn.Revised || s.view.lastTurn().ID == s.turn.ID {
			break
		}
		s.turn, s.err = x.session.Await(ctx, s.view.lastTurn().ID)
	}
	return s
}
