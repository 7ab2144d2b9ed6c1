package dialog

import (
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

const maxNoteBytes = 2 << 10

// applyOne applies slots, interrupt, call, advance and note, in that order.
// before is the session's version when this caller turn began: a hard value
// written since then cannot be confirmed yet. It returns the key of the call's result, if it made one.
func (e *Engine) applyOne(v wire.Verdict, before int) (stored string) {
	e.forgetMisfits()
	var values *lang.Dict
	if len(v.Slots) > 0 {
		values = e.unmaskedSlots(e.decode(v.Slots))
	}
	if name := e.refusedCorrection(v, values); name != "" && e.risky(wire.Verdict{Advance: v.Advance, Call: v.Call}) {
		e.ignore("advance or call: the caller changed %s, which cannot be written at %s", name, e.s.Entry.At)
		v.Advance, v.Call = "", nil
		v.Note = "The caller changed " + name + ", which this step cannot change, so nothing was done. Ask whether to go ahead as it stood, or to change it."
		e.owe()
	}
	rule := e.llmRule(v.Advance)
	var line rendered
	if rule != nil || v.Call != nil {
		line = e.renderLine()
	}
	misfits := e.writeVerdictSlots(values, before)
	if e.heldBack(v, misfits) {
		e.ignore("advance or call: the value of %s did not fit", misfits[0].slot)
		rule, v.Advance, v.Call = nil, "", nil
	}

	switch in := e.interruptByID(v.Interrupt); {
	case v.Interrupt == "":
	case in == nil:
		e.ignore("interrupt %s: there is none with that id", v.Interrupt)
	case e.interrupt(in):
		return ""
	default:
		e.ignore("interrupt %s: the call has already left %s", in.ID, in.To)
	}
	noted := false
	stored, edge := e.callPicked(v.Call)
	if edge != nil {
		e.leaveByRule(edge, line, "llm:"+string(edge.To), byDirector)
	} else if rule != nil {
		if noted = !e.takeLLMRule(rule, line, before); noted {
			e.ignore("advance to %s: %s", rule.To, e.s.Entry.Note.Text)
			e.owe() // a reply that did not wait for the verdict has not asked for what is missing
		}
	} else if v.Advance != "" {
		e.ignore("advance to %s: no llm rule of %s leads there", v.Advance, e.s.Entry.At)
	}
	if len(misfits) > 0 && !e.s.Ended {
		e.tellMisfits(misfits)
	} else if v.Note != "" && !noted && !e.s.Ended {
		e.setNote(note{Kind: steer, Text: tool.Clip(v.Note, maxNoteBytes)})
	}
	return stored
}

// refusedCorrection names a slot of another checkpoint to which a verdict that acts gives a new value.
// "Yes, but make it 20" is no yes to 50.
func (e *Engine) refusedCorrection(v wire.Verdict, values *lang.Dict) string {
	if values == nil || v.Advance == "" && v.Call == nil || !e.version.HeedsCorrections() {
		return ""
	}
	here := e.checkpoint()
	for _, c := range e.book.Checkpoints {
		for _, slot := range c.Slots {
			given, _ := values.Get(slot.Name)
			known, _ := e.s.Slots.Get(storageKey(c.Entity, slot.Name))
			if e.isBlank(slot, given) || known == nil || slot.Authoritative || c.Entity != here.Entity || here.Slot(slot.Name) != nil {
				continue
			}
			if given, err := e.coerce(slot, given); err != nil || !strings.EqualFold(lang.Text(given), lang.Text(known)) {
				return slot.Name
			}
		}
	}
	return ""
}

func (e *Engine) llmRule(to string) *playbook.Rule {
	for _, rule := range e.checkpoint().Rules {
		if rule.Expr == nil && string(rule.To) == to {
			return rule
		}
	}
	return nil
}

func (e *Engine) interruptByID(id string) *playbook.Interrupt {
	for _, in := range e.book.Interrupts {
		if in.ID == id {
			return in
		}
	}
	return nil
}

// writeVerdictSlots writes the values that fit, and returns those that the Talker is to ask for again.
func (e *Engine) writeVerdictSlots(values *lang.Dict, before int) (misfits []misfit) {
	if values == nil {
		return nil
	}
	here := e.checkpoint()
	for name, value := range values.All() {
		if slot := here.Slot(name); value != nil && (slot == nil || slot.Authoritative) {
			e.ignore("slot %s: a verdict cannot write it at %s", name, here.Ref)
		}
	}
	e.learnVerdict(values) // before any is recorded, as one may quote another
	var writes []write
	for _, slot := range here.Slots {
		value, _ := values.Get(slot.Name)
		if e.isBlank(slot, value) || slot.Authoritative {
			continue
		}
		value, err := e.coerce(slot, value)
		if err == nil {
			writes = append(writes, write{entity: here.Entity, name: slot.Name, value: value, status: wire.Confirmed, by: byDirector})
			continue
		}
		if e.ignore("slot %s: its value %v", slot.Name, err); e.version.BendsNothing() {
			misfits = append(misfits, misfit{slot.Name, err})
		}
	}
	for _, w := range e.ordered(writes) {
		key := storageKey(w.entity, w.name)
		repeated := e.holds(key, w.value) && e.s.SlotInfo[key].Version <= before
		if e.gate(w.name) == playbook.Hard && !repeated {
			w.status = wire.Provisional
		}
		e.writeSlot(w)
	}
	return misfits
}

// takeLLMRule follows the rule, or records a note that says why not.
func (e *Engine) takeLLMRule(rule *playbook.Rule, line rendered, before int) bool {
	entity := e.checkpoint().Entity
	missing, unconfirmed := e.unmet(rule)
	fresh := slices.ContainsFunc(unconfirmed, func(name string) bool {
		return e.s.SlotInfo[storageKey(entity, name)].Version > before
	})
	if len(missing) > 0 || fresh {
		e.setNote(note{Kind: steer, Text: refusal(missing, unconfirmed)})
		return false
	}
	// The caller's "no, that's all" may answer a question that should not have
	// been asked. It keeps the call open once; a second goodbye is meant.
	if n := e.s.Entry.Note; e.book.Checkpoint(rule.To).Terminal && n.Kind == repair && !n.Spent {
		e.setNote(note{Kind: repair, Spent: true, Text: "Do not end the call yet. Keep helping the caller with what they asked for."})
		return false
	}
	for _, name := range unconfirmed {
		value, _ := e.s.Slots.Get(storageKey(entity, name))
		e.writeSlot(write{entity: entity, name: name, value: value, status: wire.Confirmed, by: byDirector})
	}
	e.leaveByRule(rule, line, "llm:"+string(rule.To), byDirector)
	return true
}

func refusal(missing, unconfirmed []string) string {
	text := "The call cannot move on yet."
	if len(missing) > 0 {
		text += " Ask for: " + strings.Join(missing, ", ") + "."
	}
	if len(unconfirmed) > 0 {
		text += " Read back and have the caller confirm: " + strings.Join(unconfirmed, ", ") + "."
	}
	return text
}
