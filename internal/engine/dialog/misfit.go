package dialog

import (
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// misfit is a value of the caller's that a slot did not take.
type misfit struct {
	slot string
	why  error
}

const misfitNote = "Something that the caller gave was not taken. Say why in plain words, and ask for it again:"

// isBlank reports whether a verdict's value stands for none. A playbook may ask for a blank.
func (e *Engine) isBlank(slot *playbook.Slot, value lang.Value) bool {
	if text, _ := value.(string); e.version.ChecksVerdicts() && strings.EqualFold(strings.TrimSpace(text), "null") {
		return !slices.Contains(slot.Values, text)
	}
	return value == nil || e.version.BendsNothing() && lang.Blank(value) && !slot.AllowEmpty &&
		!slices.ContainsFunc(e.checkpoint().Rules, func(r *playbook.Rule) bool { return slices.Contains(r.MayBeBlank, slot.Name) })
}

// heldBack reports whether a verdict's advance and call must wait. With an older value still
// in the slot, "make it 49.99 and go ahead" would otherwise go ahead with that one.
func (e *Engine) heldBack(v wire.Verdict, misfits []misfit) bool {
	if len(misfits) == 0 || v.Advance == "" && v.Call == nil {
		return false
	}
	rule := e.llmRule(v.Advance)
	return e.risky(wire.Verdict{Advance: v.Advance, Call: v.Call}) ||
		rule != nil && slices.ContainsFunc(misfits, func(m misfit) bool { return slices.Contains(rule.Requires, m.slot) })
}

// tellMisfits has the Talker ask again. It replaces the Director's note, which took the values for good.
func (e *Engine) tellMisfits(misfits []misfit) {
	text := misfitNote
	for _, m := range misfits {
		text += " " + m.slot + " " + m.why.Error() + "."
	}
	e.setNote(note{Kind: steer, Text: tool.Clip(text, maxNoteBytes)})
	e.owe()
}

// forgetMisfits ends such a note, once the caller has spoken again.
func (e *Engine) forgetMisfits() {
	if strings.HasPrefix(e.s.Entry.Note.Text, misfitNote) {
		e.s.Entry.Note = note{}
	}
}
