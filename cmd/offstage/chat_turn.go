package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/printer"
	"github.com/offstage/offstage/worker"
)

// chatCall plays a call's turns, and prints what happened behind each.
type chatCall struct {
	*printer.Printer
	session *client.Session
	talker  *talker.Talker
	// shown is the version of the last event that was looked at.
	shown int
}

func (c *chatCall) play(ctx context.Context, in wire.Input) (ended bool, err error) {
	if in.Kind != wire.KindUtterance {
		turn, err := c.session.Send(ctx, in)
		if err != nil {
			return false, err
		}
		return c.finish(ctx, turn, turn.Approval != nil)
	}
	result, err := c.talker.Reply(ctx, c.session, in, c.wait)
	if err != nil && (in.Verdict == nil || !errors.Is(err, talker.ErrNoModel)) {
		return false, err
	}
	if c.say(result); result.Input == "" {
		return false, nil // the words were no decision, so the question was put again
	}
	turn, err := c.session.Await(ctx, result.Input)
	if err != nil {
		return false, err
	}
	if result.Ended {
		return true, c.show(ctx, turn)
	}
	return c.finish(ctx, turn, result.Held || turn.Ended)
}

// finish shows a finished turn, and says whatever it left to be said. owed means
// that the caller is waiting to hear something, even if there is no line.
func (c *chatCall) finish(ctx context.Context, turn wire.Turn, owed bool) (ended bool, err error) {
	if err := c.show(ctx, turn); err != nil {
		return false, err
	}
	view, err := c.session.Speech(ctx)
	if err != nil || !owed && !view.Owes() {
		return turn.Ended, err
	}
	result, err := c.talker.Speak(ctx, c.session, c.wait)
	if errors.Is(err, talker.ErrNoModel) {
		err = nil // the caller may bring verdicts, or speak first
	}
	c.say(result)
	return turn.Ended, err
}

// wait prints the pieces that cover a wait. The rest is printed whole, by say.
func (c *chatCall) wait(piece talker.Piece) error {
	if piece.Kind == talker.Filler || piece.Kind == talker.Hold {
		c.Say(strings.TrimSpace(piece.Text))
	}
	return nil
}

func (c *chatCall) say(result talker.Result) {
	if result.Text != "" {
		c.Say(result.Text)
	}
	if result.Degraded != nil {
		c.Note("the Talker failed: %v", result.Degraded)
	}
}

// show prints a turn's tools, and the slot writes and moves since the last turn.
func (c *chatCall) show(ctx context.Context, turn wire.Turn) error {
	c.Ignored(turn)
	c.Tools(turn.Tools)
	for e, err := range c.session.AllEvents(ctx, c.shown) {
		if err != nil {
			return err
		}
		switch c.shown = e.Version; e.Type {
		case wire.EventSlotWrite:
			c.Note("slot %s = %s (%s)", e.Key, e.Value, strings.Trim(string(e.Status), `"`))
		case wire.EventAdvance:
			c.Note("move to %s (%s)", e.ToCheckpoint, e.Rule)
		case wire.EventDegraded:
			if strings.Contains(e.Detail, worker.ErrNoDirector.Error()) {
				return errors.New("no model can judge those words: give one with --model PROVIDER/NAME, or type an input with a verdict")
			}
			c.Degraded([]wire.Event{e})
		}
	}
	if turn.Ended {
		c.Position(turn)
	}
	if a := turn.Action; a != nil && a.Kind == wire.ActionTransfer {
		c.Note("transfer to %s: %s", cmp.Or(a.To, "a person"), a.Summary)
	}
	return nil
}
