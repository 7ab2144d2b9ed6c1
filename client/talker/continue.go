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
	// Streamed means that the caller hears each piece as it comes.
	Streamed bool
	// StaysOpen keeps a streamed reply open past the hold line until the turn is over.
	// It is for a platform that asks for a reply only when the caller has spoken.
	StaysOpen bool
	// Language, if the platform gave one, is that of a filler which is due before the session has answered.
	Language string
	// Open, if set, starts the session or finds it. The filler does not wait for it.
	Open func(context.Context) error
}

// Continue answers the conversation so far, as a voice platform keeps it. It
// works out whether the caller's last message is a new turn, a revision or a
// retry, so the same messages may be given any number of times, to any Talker.
//
// Messages with nothing from the caller ask for the opening, or, in a call that
// is under way, mean that it was reconnected. A system message after a reply, or a
// message from the caller that is empty or "...", reports silence. The session keeps its own
// transcript, so the messages may be truncated and their system prompts are ignored.
func (t *Talker) Continue(ctx context.Context, s *client.Session, c Conversation, say Say) (Result, error) {
	h := readHistory(c.Messages)
	x := &reply{session: s, language: c.Language, first: c.Open, remote: true, whole: !c.Streamed, staysOpen: c.Streamed && c.StaysOpen}
	return t.respond(ctx, x, say, func(ctx context.Context, x *reply) error {
		switch {
		case x.view.Ended:
			return x.lastWords(h)
		case h.silences > 0 && x.silence(h):
			return nil
		case len(h.said) == 0:
			return x.open(ctx, h)
		}
		return x.follow(ctx, h)
	})
}

// silence plans the reply to a request that shows only silence. It reports false
// if the caller is the one who is waiting, so that the request gets what is owed.
func (x *reply) silence(h history) bool {
	v, id := x.view, h.silenceID(x.view)
	if !v.has(reportID(id)) && (v.Owes() || v.lastTurn().Waiting || v.Phase == wire.PhaseWorking || v.Agents && v.Approval != nil) {
		return false
	}
	x.send, x.report, x.nudge = &wire.Input{ID: id, Kind: wire.KindSilence}, reportID(id), x.builtIn().StillThere
	return true
}

func (h history) silenceID(v view) string {
	return markPrefix + ":silence:" + v.digest(append([]string{fmt.Sprint(v.lastMark().turn, h.silences)}, h.played...)...)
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
	turn := x.lastResult(ctx)
	if len(turn.Tools) == 0 {
		return nil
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
// Later words get a farewell. A new call under the same id is refused.
func (x *reply) lastWords(h history) error {
	v := x.view
	id := lastWordsPrefix + v.digest(append([]string{h.preceding, fmt.Sprint(h.silences)}, h.said...)...)
	in := wire.Input{ID: wire.OpeningID}
	if len(h.said) > 0 {
		in, _ = h.place(v)
	}
	saidLate := slices.ContainsFunc(v.Recent, func(r wire.Received) bool { return strings.HasPrefix(r.ID, lastWordsPrefix) })
	retry := v.has(id) || h.silences > 0 && v.has(reportID(h.silenceID(v))) || in.ID == v.lastTurn().ID && !saidLate && h.since == 0 && h.silences == 0
	// A closed session takes no report, which leaves the history as the only record.
	played := wordsOf(h.played...).contains(wordsOf(v.Unsaid...))
	switch {
	case x.abandoned():
		return x.ended()
	case v.Owes() && (retry || !played):
		x.report = id
	case retry && v.lastReply() != "":
		x.only = v.lastReply()
	case len(h.said) == 0 && !h.replies && !retry:
		return x.ended()
	default:
		x.only = x.parting()
	}
	return nil
}

// abandoned reports whether the call ended because the caller had left.
func (x *reply) abandoned() bool {
	return x.view.Outcome == wire.OutcomeHangup || x.view.Outcome == wire.OutcomeIdle
}
