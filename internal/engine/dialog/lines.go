package dialog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/transcript"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

const (
	maxLineBytes = lang.MaxLineBytes
	maxSaid      = 16
)

// rendered is a line to be spoken exactly, or why there is none.
type rendered struct {
	text string
	err  error
}

// speechScope is what speech templates can read. It never holds env.
func (e *Engine) speechScope() *lang.Dict {
	slots := e.speechSlots()
	scope := e.withSession(e.withCalls(lang.NewDict()).Set("slots", slots).Set("results", e.s.Masked).Set("env", nil), true)
	views := lang.NewDict()
	for _, v := range e.book.Views {
		views.Set(v.Name, v.Expr.Eval(scope))
	}
	if e.book.MultiEntity {
		slots = entitySlots(slots, playbook.Caller)
		for name, value := range entitySlots(lang.Field[*lang.Dict](scope, "slots"), e.checkpoint().Entity).All() {
			slots.Set(name, value)
		}
	}
	scope.Delete("env")
	return scope.Set("slots", slots).Set("views", views).Set(lang.NumeralsKey, e.s.Numerals)
}

// entitySlots returns one entity's slots, without the prefix.
func entitySlots(slots *lang.Dict, entity string) *lang.Dict {
	out := lang.NewDict()
	for key, value := range slots.All() {
		if owner, name := splitKey(key); owner == entity {
			out.Set(name, value)
		}
	}
	return out
}

// renderLine stops the clock for a line that has been said, or one that tells the time would be new in each turn.
func (e *Engine) renderLine() rendered {
	return e.renderAt("say_verbatim", e.checkpoint().SayVerbatim, e.s.Entry.SaidAt)
}

// renderSpoken gives no text for a template that fails: half a line could mislead.
func (e *Engine) renderSpoken(what string, t *lang.Template) rendered {
	return e.renderAt(what, t, time.Time{})
}

// renderAt is renderSpoken with another time for session.now, unless that is zero.
func (e *Engine) renderAt(what string, t *lang.Template, now time.Time) rendered {
	if t == nil {
		return rendered{}
	}
	scope := e.withEvent(e.speechScope())
	if session := lang.Field[*lang.Dict](scope, "session"); session != nil && !now.IsZero() {
		scope.Set("session", session.Clone().Set("now", e.stamp(now)))
	}
	text, err := t.RenderSpeech(scope)
	if err == nil && len(text) > maxLineBytes {
		err = fmt.Errorf("the line is over %d KiB", maxLineBytes>>10)
	}
	if err != nil {
		return rendered{err: fmt.Errorf("%s of %s was not said: %w", what, e.s.Entry.At, err)}
	}
	if text = e.secrets().Text(text); e.version.RendersEveryLine() {
		text = masks.ReplaceAllString(text, "")
	}
	return rendered{text: text}
}

// masks finds what stands for a secret, which a speech engine would read out.
var masks = regexp.MustCompile(` ?\*{3,}`)

// policyLine renders a line that the speech loop says in a wait or after a failure.
func (e *Engine) policyLine(t *lang.Template) string {
	if t == nil {
		return ""
	}
	return cmp.Or(strings.TrimSpace(e.renderSpoken("", t).text), " ")
}

// sayLine yields a line, unless it has been said in this entry.
func (e *Engine) sayLine(line rendered) {
	switch {
	case line.err != nil:
		e.degrade("speech", line.err.Error())
	case strings.TrimSpace(line.text) != "" && !slices.Contains(e.s.Entry.Said, line.text):
		e.yield(line.text)
	}
}

// yield hands a line to the speech loop.
func (e *Engine) yield(text string) {
	e.utter(wire.Event{Role: wire.RoleAssistant, Text: text})
	e.markSaid(text)
	e.turn.Say = append(e.turn.Say, text)
	e.s.Yield(text, e.s.Journal.Version)
}

func (e *Engine) markSaid(text string) {
	e.s.Entry.Said = journal.AppendRecent(e.s.Entry.Said, text, maxSaid)
	if asks(text) && e.version.GoesByWhatWasPlayed() {
		e.s.Question = text
	}
	if e.book.ReadsSession {
		e.s.Entry.SaidAt = cmp.Or(e.s.Entry.SaidAt, e.s.Now)
	}
}

// utter records an utterance and adds it to the transcript.
func (e *Engine) utter(event wire.Event) {
	e.keepDropped(e.s.Add(event.Role, event.Text))
	e.recordUtterance(event)
}

func (e *Engine) recordUtterance(event wire.Event) {
	event.Type, event.Text = wire.EventUtterance, e.Mask(event.Text)
	e.record(event)
}

// spoke takes the Talker's report of what it really said.
func (e *Engine) spoke(in wire.Input) {
	text, fromVersion := in.Text, in.FromVersion
	if n := e.s.News; n != nil && n.toldBy(in) {
		n.Told = true
	}
	e.untick()
	own, dropped := e.s.Spoke(in, e.version)
	e.keepDropped(dropped)
	e.s.Debt.pay(in, own)
	e.recordUtterance(wire.Event{Role: wire.RoleAssistant, Text: text, SpokeFromVersion: fromVersion})
	if e.s.Ended {
		return
	}
	if line := e.renderLine(); transcript.SpokenIn(text, line.text) || e.wasPlayed(in, line.text) {
		e.markSaid(line.text)
	}
	if err := e.guidanceError(); err != nil {
		e.degrade("speech", err.Error())
	}
	if strings.Contains(own, "?") && fromVersion > 0 {
		e.repairAfter(fromVersion)
	}
}

// repairAfter notes the slots that the Talker may have asked for needlessly.
func (e *Engine) repairAfter(version int) {
	here := e.checkpoint()
	var known []string
	for _, slot := range here.Slots {
		if info := e.s.SlotInfo[storageKey(here.Entity, slot.Name)]; info.Status == wire.Confirmed && info.Version > version {
			known = append(known, slot.Name)
		}
	}
	if len(known) > 0 {
		e.setNote(note{Kind: repair, Text: "You already know " + strings.Join(known, ", ") + ". If you just asked for that, acknowledge it and do not ask again."})
	}
}
