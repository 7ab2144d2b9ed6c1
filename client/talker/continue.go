package talker

import (
	"context"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

const rejoinNote = "The line dropped earlier and the caller was reconnected. Carry on from where the call was, without greeting them again."

// Conversation is a voice platform's request.
type Conversation struct {
	Messages []wire.Message
	// Streamed means that the caller hears each piece as it comes. The reply at a
	// soft checkpoint can then stay open for the result of a tool, at no cost to its start.
	Streamed bool
}

// Continue answers the conversation so far, as a voice platform keeps it. It
// works out whether the caller's last message is a new turn, a revision or a
// retry, so the same messages may be given any number of times, to any Talker.
//
// Messages with nothing from the caller ask for the opening, or, in a call that
// is under way, mean that it was reconnected. The session keeps its own
// transcript, so the messages may be truncated and their system prompts are ignored.
func (t *Talker) Continue(ctx context.Context, s *client.Session, c Conversation, say Say) (Result, error) {
	h := readHistory(c.Messages)
	return t.exchange(ctx, s, say, func(ctx context.Context, x *exchange) error {
		x.remote, x.streamed = true, c.Streamed
		if len(h.said) == 0 {
			return x.open(ctx, h)
		}
		return x.follow(ctx, h)
	})
}

// open plans the reply to a history in which the caller has not spoken.
func (x *exchange) open(ctx context.Context, h history) error {
	last := x.view.lastTurn()
	switch {
	case x.view.Ended && (last.ID != wire.OpeningID || x.abandoned()):
		return x.ended()
	case last.ID == wire.OpeningID || h.replies:
		x.report = reportID(last.ID)
		return nil
	}
	note := wire.Input{ID: rejoinID(x.view.lastMark().turn), Kind: wire.KindNote, Text: rejoinNote}
	x.rejoined, x.report = true, reportID(note.ID)
	if x.view.has(note.ID) {
		return nil
	}
	x.view.Messages = append(x.view.Messages, wire.Message{Role: wire.RoleSystem, Content: rejoinNote})
	return x.signal(ctx, note)
}

// follow plans the reply to the caller's last message.
func (x *exchange) follow(ctx context.Context, h history) error {
	last := x.view.lastTurn()
	in, rel := h.place(x.view)
	x.hear(in)

	reply := []string{x.view.lastReply()}
	if x.view.Ended && len(x.view.Unsaid) > 0 {
		reply = x.view.Unsaid // a closed session takes no report
	}
	said, heard := wordsOf(reply...), wordsOf(h.cue).without(wordsOf(x.Filler)).without(wordsOf(x.HoldLine))
	// Text is streamed faster than it is played, so only the history shows a cut.
	missed := rel == revision || rel == next && said.startsWith(heard) && 2*len(heard) <= len(said)

	switch {
	case x.view.Ended:
		// The last words are owed to the caller who has not heard them, and no one else.
		if owed := missed || in.ID == last.ID || last.ID == wire.OpeningID; !owed || x.abandoned() {
			return x.ended()
		}
		if missed {
			x.again = reply
		}
	case missed && (h.replies || rel == revision) && !last.Waiting && said != "":
		// Small talk is not worth repeating, but what came of a tool is.
		ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
		defer cancel()
		turn, err := x.session.Turn(ctx, last.ID)
		if err != nil || turn == nil || len(turn.Tools) == 0 {
			return err
		}
		if x.again = turn.Say; len(turn.Say) == 0 {
			x.again = reply
		}
	}
	return nil
}

// abandoned reports whether the call ended because the caller had left.
func (x *exchange) abandoned() bool {
	return x.view.Outcome == wire.OutcomeHangup || x.view.Outcome == wire.OutcomeIdle
}
