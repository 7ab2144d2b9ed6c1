package dialog

import (
	"slices"
	"strings"

	"github.com/offstage/offstage/playbook"
)

// graceTurns is how far a call may run over its turn budget before it is moved on.
const graceTurns = 2

func (e *Engine) applyBudget() {
	here := e.checkpoint()
	if e.s.Ended || here.TurnBudget <= 0 || e.s.Entry.Turns <= here.TurnBudget {
		return
	}
	e.setNote(note{Kind: steer, Text: "This step is taking too long. Wrap it up and move the call on."})
	switch next := e.successor(); {
	case e.s.Entry.Turns <= here.TurnBudget+graceTurns:
	case here.OnFailure != "":
		e.move(here.OnFailure, "policy:turn_budget", byPolicy)
	case !e.version.ForcesSpentBudget() || e.s.Awaited != "":
	case e.s.Detour != nil:
		e.goBack()
	case next != "" && !e.mustBeEarned(next):
		e.degrade("runtime", "turn_budget_forced:"+string(here.Ref))
		e.move(next, "policy:turn_budget_forced", byPolicy)
	}
}

// successor returns the checkpoint that is written after this one in its journey, if there is one.
func (e *Engine) successor() playbook.Ref {
	journey, _, _ := strings.Cut(string(e.s.Entry.At), ".")
	all := e.book.Checkpoints
	if i := slices.Index(all, e.checkpoint()) + 1; i < len(all) && strings.HasPrefix(string(all[i].Ref), journey+".") {
		return all[i].Ref
	}
	return ""
}

// mustBeEarned reports whether stalling may not lead to a checkpoint: it
// leads to a write, or the way there is a tool's answer or a check of the caller.
func (e *Engine) mustBeEarned(to playbook.Ref) bool {
	here := e.checkpoint()
	if e.reachesWrite([]playbook.Ref{to}) || e.held() != nil || here.Pipeline != "" && e.s.Entry.Pipeline != pipelineOK {
		return true
	}
	if slices.ContainsFunc(e.book.Pipelines, func(p *playbook.Pipeline) bool { return slices.Contains(routes(p), to) }) {
		return true
	}
	checks := func(name string) bool {
		slot := e.book.Slot(name)
		return slot != nil && (slot.Authoritative || slot.FromHost) || e.slotKind(storageKey(here.Entity, name)).Secret()
	}
	return slices.ContainsFunc(here.Rules, func(r *playbook.Rule) bool {
		return r.To == to && (slices.ContainsFunc(slices.Concat(r.Requires, slotsTested(r)), checks) ||
			r.Expr != nil && slices.ContainsFunc(r.Expr.Reads(), func(path []string) bool { return path[0] != "slots" }))
	})
}
