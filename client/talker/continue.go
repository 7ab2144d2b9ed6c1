package talker

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

const rejoinNote = "The line dropped earlier and the caller was reconnected. Carry on from where the call was, without greeting them again."

// retryWindow is how long after the greeting a request for it is a retry. Only
// time tells that from a reconnection, as both have an empty history.
const retryWindow = time.Second

// lastWordsPrefix begins the id of a report on a reply to an ended call.
const lastWordsPrefix = markPrefix + ":last:"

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
	return t.respond(ctx, ctx, s, say, func(ctx context.Context, x *reply) error {
		x.remote, x.streamed = true, c.Streamed
		switch {
		case x.view.Ended:
			return x.lastWords(h)
		case len(h.said) == 0:
			return x.open(ctx, h)
		}
		return x.follow(ctx, h)
	})
}

// open plans the reply to a history in which the caller has not spoken.
func (x *reply) open(ctx context.Context, h history) error {
	last := x.view.lastTurn()
	greeting, greeted := x.view.find(reportID(wire.OpeningID))
	if h.replies || last.ID == wire.OpeningID && (!greeted || x.began.Sub(greeting.At) < retryWindow) {
		x.report = reportID(last.ID)
		x.resume(h)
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
func (x *reply) follow(ctx context.Context, h history) error {
	last := x.view.lastTurn()
	in, rel := h.place(x.view)
	said := x.view.lastReply()
	// Text is streamed faster than it is played, so only the history shows a cut.
	heard, known := h.heardOf(said, x.Filler, x.HoldLine)
	if rel == revision {
		heard, known = 0, h.replies && said != ""
	}
	in.Cut = known && heard < 1
	x.hear(in)
	if rel == repeat {
		x.resume(h)
	}
	if !known || heard > 0.5 || rel != next && rel != revision || last.Waiting {
		return nil
	}

	// Small talk is not worth repeating, but what came of a tool is.
	ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
	defer cancel()
	turn, err := x.session.Turn(ctx, last.ID)
	if err != nil || turn == nil || len(turn.Tools) == 0 {
		return err
	}
	if x.again = turn.Say; len(turn.Say) == 0 {
		x.again = []string{said}
	}
	return nil
}

// resume makes a new reply of what would be a retry, if the history ends with the
// first reply and the session has had more to say since.
func (x *reply) resume(h history) {
	if h.since > 0 && x.view.has(x.report) && x.view.Owes() {
		x.report = reportID(fmt.Sprint(markPrefix, ":more:", x.view.Version))
	}
}

// lastWords plans the reply to a request for an ended call. What no reply has
// said goes to whoever asks next, and after that only to a retry of that request.
func (x *reply) lastWords(h history) error {
	v := x.view
	id := lastWordsPrefix + digest(append([]string{h.preceding}, h.said...)...)
	in := wire.Input{ID: wire.OpeningID}
	if len(h.said) > 0 {
		in, _ = h.place(v)
	}
	saidLate := slices.ContainsFunc(v.Recent, func(r wire.Received) bool { return strings.HasPrefix(r.ID, lastWordsPrefix) })
	retry := v.has(id) || in.ID == v.lastTurn().ID && !saidLate
	// A closed session takes no report, which leaves the history as the only record.
	played := wordsOf(h.played...).contains(wordsOf(v.Unsaid...))
	switch {
	case x.abandoned():
		return x.ended()
	case v.Owes() && (retry || !played):
		x.report = id
	case retry:
		x.again = []string{v.lastReply()}
	default:
		return x.ended()
	}
	return nil
}

// abandoned reports whether the call ended because the caller had left.
func (x *reply) abandoned() bool {
	return x.view.Outcome == wire.OutcomeHangup || x.view.Outcome == wire.OutcomeIdle
}
