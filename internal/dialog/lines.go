package dialog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/tool"
	"github.com/offstage/offstage/playbook"
)

const (
	// The transcript keeps what the Director and the Talker can be shown.
	directorUtterances = 12
	maxUtteranceBytes  = 16 << 10
	maxLineBytes       = 32 << 10
	maxUnsaid          = 8
	maxSaid            = 16
)

// rendered is a line to be spoken exactly, or why there is none.
type rendered struct {
	text string
	err  error
}

// speechScope is what speech templates can read. It never holds env.
func (e *Engine) speechScope() *lang.Dict {
	slots := e.speechSlots()
	scope := lang.NewDict().Set("slots", slots).Set("results", e.s.Masked).Set("env", nil)
	views := lang.NewDict()
	for _, v := range e.book.Views {
		views.Set(v.Name, v.Expr.Eval(scope))
	}
	if e.book.MultiEntity {
		slots = entitySlots(slots, playbook.Caller)
		for name, value := range entitySlots(field[*lang.Dict](scope, "slots"), e.checkpoint().Entity).All() {
			slots.Set(name, value)
		}
	}
	return lang.NewDict().Set("slots", slots).Set("views", views).Set("results", e.s.Masked)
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

func (e *Engine) renderLine() rendered {
	return e.renderSpoken("say_verbatim", e.checkpoint().SayVerbatim)
}

// renderSpoken gives no text for a template that fails: half a line could mislead.
func (e *Engine) renderSpoken(what string, t *lang.Template) rendered {
	if t == nil {
		return rendered{}
	}
	text, err := t.RenderSpeech(e.speechScope())
	if err == nil && len(text) > maxLineBytes {
		err = fmt.Errorf("the line is over %d KiB", maxLineBytes>>10)
	}
	if err != nil {
		return rendered{err: fmt.Errorf("%s of %s was not said: %w", what, e.s.Entry.At, err)}
	}
	return rendered{text: e.secrets().Text(text)}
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
	e.s.Unsaid = appendRecent(e.s.Unsaid, line{Text: text, Version: e.s.Journal.Version}, maxUnsaid)
}

func (e *Engine) markSaid(text string) { e.s.Entry.Said = appendRecent(e.s.Entry.Said, text, maxSaid) }

// utter records an utterance and adds it to the transcript.
func (e *Engine) utter(event wire.Event) {
	e.transcribe(event.Role, event.Text)
	e.recordUtterance(event)
}

func (e *Engine) recordUtterance(event wire.Event) {
	event.Type, event.Text = wire.EventUtterance, e.secrets().Text(event.Text)
	e.record(event)
}

func (e *Engine) transcribe(role wire.Role, text string) {
	all := append(e.s.Transcript, wire.Message{Role: role, Content: tool.Clip(text, maxUtteranceBytes)})
	keep := max(len(fitting(all, speechTokens)), directorUtterances+1)
	e.s.Transcript = all[max(0, len(all)-keep):]
}

// spoke takes the Talker's report of what it really said.
func (e *Engine) spoke(text string, fromVersion int) {
	var own string
	e.s.Unsaid, own = acknowledge(e.s.Unsaid, text, fromVersion)
	e.recordUtterance(wire.Event{Role: wire.RoleAssistant, Text: text, SpokeFromVersion: fromVersion})
	if own != "" {
		e.transcribe(wire.RoleAssistant, own)
	}
	if e.s.Ended {
		return
	}
	if line := e.renderLine(); spokenIn(text, line.text) {
		e.markSaid(line.text)
	}
	if err := e.guidanceError(); err != nil {
		e.degrade("speech", err.Error())
	}
	if strings.Contains(own, "?") && fromVersion > 0 {
		e.repairAfter(fromVersion)
	}
}

func spokenIn(text, line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && strings.Contains(text, line)
}

// acknowledge returns the lines that a report leaves unsaid, and the Talker's
// own words in it. A reply opens with the lines that its view held, so those
// count as said however they were reworded, unless the caller cut it short.
func acknowledge(unsaid []line, text string, fromVersion int) (left []line, own string) {
	own = strings.TrimSpace(text)
	cutShort := false
	for _, l := range unsaid {
		if spokenIn(own, l.Text) {
			own = strings.TrimSpace(strings.Replace(own, strings.TrimSpace(l.Text), "", 1))
			continue
		}
		cutShort = cutShort || strings.HasPrefix(letters(l.Text), letters(own))
		if cutShort || l.Version > fromVersion {
			left = append(left, l)
		}
	}
	return left, own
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

// appendRecent appends item and keeps the last limit items.
func appendRecent[T any](items []T, item T, limit int) []T {
	return append(items[max(0, len(items)+1-limit):], item)
}
