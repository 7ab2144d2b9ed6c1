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
	values, others := e.withLanguage(values), e.elsewhere()
	if name := e.correction(v, values); name != "" && e.risky(wire.Verdict{Advance: v.Advance, Call: v.Call}) {
		v.Advance, v.Call = "", nil
		if named(others, name) != nil {
			e.ignore("advance or call: the caller changed %s in the same words", name)
			v.Note = "The caller changed " + name + ", so nothing was done yet. Read it back, and ask whether to go ahead."
		} else {
			e.ignore("advance or call: the caller changed %s, which cannot be written at %s", name, e.s.Entry.At)
			v.Note = "The caller changed " + name + ", which this step cannot change, so nothing was done. Ask whether to go ahead as it stood, or to change it."
		}
		e.stay()
		e.owe()
	}
	var line rendered
	if v.Advance != "" || v.Call != nil {
		line = e.renderLine()
	}
	misfits := e.writeVerdictSlots(v, values, others, before)
	rule := e.llmRule(v.Advance)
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
	if t := e.heldPick(v.Call); t != nil {
		e.ignore("advance or call: the tier of %s makes it wait for the required slots", t.ID)
		rule, v.Advance, v.Call, v.Note = nil, "", nil, e.whyHeld(t)
		e.stay()
		e.owe()
	}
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

// correction names a slot of another checkpoint to which a verdict that acts gives a new value.
// "Yes, but make it 20" is no yes to 50.
func (e *Engine) correction(v wire.Verdict, values *lang.Dict) string {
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

// llmRule returns the first llm rule to a target that is ready, or else the first, or nil.
func (e *Engine) llmRule(to string) (first *playbook.Rule) {
	lacking := false
	for _, rule := range e.checkpoint().Rules {
		if rule.Expr != nil || string(rule.To) != to {
			continue
		}
		if !e.version.ChecksVerdicts() || e.ready(rule) {
			return rule
		}
		// One that lacks only a confirmation may get it from this very verdict.
		if missing, _ := e.unmet(rule); first == nil || lacking && len(missing) == 0 {
			first, lacking = rule, len(missing) > 0
		}
	}
	return first
}

func named(slots []*playbook.Slot, name string) *playbook.Slot {
	if i := slices.IndexFunc(slots, func(s *playbook.Slot) bool { return s.Name == name }); i >= 0 {
		return slots[i]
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
// others are the slots of other checkpoints that it may write.
func (e *Engine) writeVerdictSlots(v wire.Verdict, values *lang.Dict, others []*playbook.Slot, before int) (misfits []misfit) {
	if values == nil {
		return nil
	}
	here := e.checkpoint()
	for name, value := range values.All() {
		if slot := here.Slot(name); value != nil && (slot == nil && named(others, name) == nil || slot != nil && slot.Authoritative) {
			e.ignore("slot %s: a verdict cannot write it at %s", name, here.Ref)
		}
	}
	e.learnVerdict(values) // before any is recorded, as one may quote another
	var writes []write
	for _, slot := range slices.Concat(here.Slots, others) {
		value, _ := values.Get(slot.Name)
		if e.isBlank(slot, value) || slot.Authoritative {
			continue
		}
		value, err := e.take(slot, value, v)
		if err == nil {
			writes = append(writes, write{entity: here.Entity, name: slot.Name, value: value, status: wire.Confirmed, by: byDirector})
			continue
		}
		if e.ignore("slot %s: its value %v", slot.Name, err); e.version.BendsNothing() && here.Slot(slot.Name) != nil {
			misfits = append(misfits, misfit{slot.Name, err})
		}
	}
	for _, w := range e.ordered(writes) {
		key := storageKey(w.entity, w.name)
		repeated := e.holds(key, w.value) && e.s.SlotInfo[key].Version <= before
		hard := e.gate(w.name) == playbook.Hard
		if other := named(others, w.name); other != nil {
			hard, repeated = other.Gate == playbook.Hard, false // it is confirmed where it is asked for
		}
		if hard && !repeated {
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
		if len(missing) == 0 {
			e.stay() // or what a detour was told could never be confirmed
		}
		e.setNote(note{Kind: steer, Text: "The call cannot move on yet." + wanted(missing, unconfirmed)})
		return false
	}
	if e.unfounded(rule, before) {
		rule = &playbook.Rule{To: e.s.Detour.At, Set: rule.Set}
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
	if e.book.Checkpoint(rule.To).Terminal && e.endMustWait() {
		return false
	}
	e.leaveByRule(rule, line, "llm:"+string(rule.To), byDirector)
	return true
}

// wanted tells the Talker how to get slots ready.
func wanted(missing, unconfirmed []string) (text string) {
	if len(missing) > 0 {
		text += " Ask for: " + strings.Join(missing, ", ") + "."
	}
	if len(unconfirmed) > 0 {
		text += " Read back and have the caller confirm: " + strings.Join(unconfirmed, ", ") + "."
	}
	return text
}
