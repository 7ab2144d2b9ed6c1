package dialog

import (
	"slices"

	"github.com/offstage/offstage/playbook"
)

const onDetour = "This step is a detour, and the call goes back after this turn. If the caller is still on its subject, name its interrupt again."

// interrupt takes an interrupt, if it still applies.
func (e *Engine) interrupt(in *playbook.Interrupt) bool {
	label := "interrupt:" + in.ID
	switch {
	case e.closed(in):
		return false
	case e.version.NestsDetours() && e.within(in):
		e.stay()
	case e.asksBeforeGoodbye(in):
	case !in.Resume || in.To == e.s.Entry.At:
		e.moveOrRestart(in.To, label, byDirector)
	default:
		if e.s.Detour == nil || e.version.NestsDetours() {
			left := e.s.Entry
			left.Detour, e.s.Detour = e.s.Detour, &left
		}
		e.advance(in.To, label, byDirector)
		e.enter()
	}
	return true
}

// closed reports whether an interrupt can no longer fire.
func (e *Engine) closed(in *playbook.Interrupt) bool {
	return !in.Resume && e.s.Completed[in.To] && !e.version.NestsDetours()
}

// within reports whether the call is at an interrupt's target, or, for a detour, will go back there.
// This bounds how deep detours nest.
func (e *Engine) within(in *playbook.Interrupt) bool {
	return in.To == e.s.Entry.At || in.Resume && e.leftFor(func(left *entry) bool { return left.At == in.To }) != nil
}

// leftFor returns the latest entry that matches, of those that were left for a detour, or nil.
func (e *Engine) leftFor(matches func(*entry) bool) *entry {
	left := e.s.Detour
	for left != nil && !matches(left) {
		left = left.Detour
	}
	return left
}

// stay keeps a detour open past this caller turn.
func (e *Engine) stay() { e.s.Entry.Stays = e.s.Entry.Turns }

// endDetour goes back after a caller turn that began in that entry and led nowhere.
func (e *Engine) endDetour(entryID string) {
	over := len(e.checkpoint().Rules) == 0
	if e.version.NestsDetours() {
		over = e.s.Entry.Stays != e.s.Entry.Turns && e.s.Awaited == ""
	}
	if over && !e.s.Ended && e.s.Detour != nil && e.s.Entry.ID == entryID {
		e.goBack()
	}
}

// unfounded reports whether a verdict's rule only shows that a detour is over: it requires
// nothing, and the caller has given this step nothing since before. A request for a person stands.
func (e *Engine) unfounded(rule *playbook.Rule, before int) bool {
	here, to := e.checkpoint(), e.book.Checkpoint(rule.To)
	return e.s.Detour != nil && e.version.NestsDetours() && len(rule.Requires) == 0 && !to.Handover && to.Transfer == nil &&
		!slices.ContainsFunc(here.Slots, func(s *playbook.Slot) bool { return e.s.SlotInfo[storageKey(here.Entity, s.Name)].Version > before })
}

// leadsBack reports whether a rule ends a detour by going back.
func (e *Engine) leadsBack(rule *playbook.Rule) bool {
	if e.version.NestsDetours() {
		return e.s.Detour != nil && rule.To == e.s.Detour.At
	}
	return e.s.Detour != nil && !e.book.Checkpoint(rule.To).Terminal
}

// goBack ends the latest detour. The work of entering has been done already.
func (e *Engine) goBack() {
	back := e.s.Detour
	e.s.Detour = back.Detour
	e.advance(back.At, "resume", byPolicy)
	e.s.Entry.Pipeline, e.s.Entry.Job, e.s.Entry.Route, e.s.Entry.Held = back.Pipeline, back.Job, back.Route, back.Held
}
