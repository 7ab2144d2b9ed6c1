package dialog

import (
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/transcript"
)

// lastWordsGrace is how long an ended session waits to learn that its last words
// were said. Once it has closed, it can take no report.
const lastWordsGrace = 20 * time.Second

// news is a move that came with a tool call. A caller talks on while a tool runs,
// so until they have been told where it led, their words answer something older.
type news struct {
	// Version is the session's at the end of that turn, and Say the turn's lines.
	Version int      `json:"version"`
	Say     []string `json:"say"`
	// Told is true once a whole reply from that version or later has been reported.
	Told bool `json:"told"`
	// Refused is true once words have been kept from acting.
	Refused bool `json:"refused"`
}

func (n *news) toldBy(in wire.Input) bool {
	return in.Kind == wire.KindSpoke && !in.Cut && in.FromVersion >= n.Version
}

// noteNews runs at the end of a turn that began in that entry. What happens before the
// caller's first words does not count: a host may have its own opening.
func (e *Engine) noteNews(entryID string) {
	if e.s.Reports && e.s.Entry.ID != entryID && len(e.turn.Tools) > 0 {
		e.s.News = &news{Version: e.s.Journal.Version, Say: e.turn.Say}
	}
}

// untold reports whether there is news that no reply, reported or in waiting, has given.
func (e *Engine) untold(waiting []wire.Input) bool {
	n := e.s.News
	return n != nil && !n.Told && !slices.ContainsFunc(waiting, n.toldBy)
}

// missedNews reports whether an utterance came before the caller had heard the
// news. The first that comes after puts an end to it.
func (e *Engine) missedNews(in wire.Input) bool {
	n := e.s.News
	early := n != nil && in.FromVersion > 0 && in.FromVersion < n.Version
	if n == nil || !in.Reports || n.Told && !in.Cut && !early {
		e.s.News = nil
		return false
	}
	n.Told = false
	return true
}

// missedQuestion reports whether the caller has yet to hear all of a fixed line that asks something.
// cutAt is debt.CutAt. A caller's first words need no question if they say what is wanted.
func (e *Engine) missedQuestion(in wire.Input, v wire.Verdict, cutAt int) bool {
	unsaid := slices.ContainsFunc(e.s.Unsaid, func(l transcript.Line) bool { return asks(l.Text) })
	switch {
	case !in.Reports:
		return false
	case !e.version.GoesByWhatWasPlayed(), e.s.Turns == 1 && (cutAt == 0 || len(v.Slots) > 0):
		return e.s.Turns > 1 && unsaid
	}
	return unsaid || e.cutShort(in, cutAt) || (cutAt > 0 || e.s.Debt.untold()) && !e.checkpoint().Strict && asks(e.verbatim(""))
}

// cutShort reports whether the last reply held the latest fixed question and was reported whole,
// but the words say that it was cut off. A chat platform plays a reply long after it was sent.
func (e *Engine) cutShort(in wire.Input, cutAt int) bool {
	if !in.Cut || cutAt != 0 || e.s.Question == "" {
		return false
	}
	reply := e.s.Messages[e.callerMessage(1)+1 : max(0, e.callerMessage(0))]
	return slices.ContainsFunc(reply, func(m wire.Message) bool { return transcript.SpokenIn(m.Content, e.s.Question) })
}

func asks(text string) bool { return strings.ContainsAny(text, questionMarks) }

const questionMarks = "?？؟"

// dropTalkedOver gives up the lines of a reply that the caller cut in on. They have moved on.
func (e *Engine) dropTalkedOver(cutAt int) {
	if !e.version.GoesByWhatWasPlayed() || cutAt == 0 {
		return
	}
	e.s.Unsaid = slices.DeleteFunc(e.s.Unsaid, func(l transcript.Line) bool { return l.Version <= cutAt && !l.Announced })
	if line := e.verbatim(""); line != "" && cutAt >= e.s.Debt.News {
		e.markSaid(line)
	}
}

// wasPlayed reports whether a cut reply holds all the words of a line.
func (e *Engine) wasPlayed(report wire.Input, line string) bool {
	letters := transcript.Letters(line)
	return e.version.GoesByWhatWasPlayed() && report.Cut && letters != "" && strings.Contains(transcript.Letters(report.Text), letters)
}

// withoutAnswer takes from a risky verdict whatever answers the checkpoint, and
// has the caller asked. It reports whether there was any such thing.
func (e *Engine) withoutAnswer(v wire.Verdict, missedNews bool) (_ wire.Verdict, refused bool) {
	const why = "the caller spoke before hearing what this step asks"
	// An expr rule can make a slot as good as an advance.
	bySlots := missedNews && len(v.Slots) > 0 && e.risky(wire.Verdict{})
	if v.Advance == "" && v.Call == nil && !bySlots {
		return v, false
	}
	if v.Advance != "" {
		e.ignore("advance to %s: %s", v.Advance, why)
	}
	if v.Call != nil {
		e.ignore("call of %s: %s", v.Call.Tool, why)
	}
	if bySlots {
		e.ignore("slots: %s", why)
		v.Slots = nil
	}
	v.Advance, v.Call, v.Note = "", nil, ""
	if missedNews {
		e.retell()
	}
	e.owe()
	return v, true
}

// retell makes the news and the checkpoint's line due, even if a reply that the
// caller did not hear has been reported.
func (e *Engine) retell() {
	e.s.News.Refused, e.s.Entry.Said = true, nil
	for _, text := range e.s.News.Say {
		e.queue(text)
	}
}

// queue has a line said again, unless it is still to be said.
func (e *Engine) queue(text string) {
	if !slices.ContainsFunc(e.s.Unsaid, func(l transcript.Line) bool { return l.Text == text }) {
		e.s.Yield(text, e.s.Journal.Version)
	}
}

// Linger is how long the session stays open once the call has ended.
func (e *Engine) Linger() time.Duration {
	linger := e.book.Policies.Linger.Duration()
	owed := len(e.s.Unsaid) > 0 || e.untold(nil) || e.version.GoesByWhatWasPlayed() && e.s.Debt.untold()
	if e.s.Reports && e.s.Outcome != wire.OutcomeIdle && e.s.Outcome != wire.OutcomeHangup && owed {
		return max(linger, lastWordsGrace)
	}
	return linger
}
