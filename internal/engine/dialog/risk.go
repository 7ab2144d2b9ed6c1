package dialog

import (
	"slices"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/playbook"
)

// risky reports whether applying a verdict could lead, with no further input,
// to a call that changes something. It errs toward yes.
func (e *Engine) risky(v wire.Verdict) bool {
	if v.Call != nil {
		if t := e.book.Tool(v.Call.Tool); t == nil || !t.ReadOnly() || e.asksAgain(v.Call) {
			return true
		}
	}
	here := e.checkpoint()
	if len(e.s.Entry.Held) > 0 || e.s.Entry.Pipeline == pipelineNotRun && e.anyWrites(e.pipelineTools(here)) {
		return true
	}
	var next []playbook.Ref
	for _, rule := range here.Rules {
		if rule.Expr != nil || string(rule.To) == v.Advance || v.Call != nil {
			next = append(next, rule.To)
		}
	}
	if in := e.interruptByID(v.Interrupt); in != nil {
		next = append(next, in.To)
	}
	if here.TurnBudget > 0 && e.s.Entry.Turns > here.TurnBudget+graceTurns {
		next = append(next, here.OnFailure)
	}
	return e.reachesWrite(next)
}

// mayWrite reports whether any verdict here is risky.
func (e *Engine) mayWrite() bool {
	var next []playbook.Ref
	for _, in := range e.book.Interrupts {
		next = append(next, in.To)
	}
	return e.offersWrite() || e.risky(wire.Verdict{}) || e.reachesWrite(next)
}

// offersWrite reports whether the checkpoint's own rules or tools could lead to a write.
func (e *Engine) offersWrite() bool {
	here := e.checkpoint()
	var next []playbook.Ref
	for _, rule := range here.Rules {
		next = append(next, rule.To)
	}
	return len(here.MCPs) > 0 || e.anyWrites(here.Tools) || e.reachesWrite(next)
}

// reachesWrite reports whether entering one of next could, with no further input, change something.
func (e *Engine) reachesWrite(next []playbook.Ref) bool {
	seen := map[playbook.Ref]bool{"": true}
	for len(next) > 0 {
		ref := next[0]
		next = next[1:]
		if seen[ref] {
			continue
		}
		seen[ref] = true
		c := e.book.Checkpoint(ref)
		if e.anyWrites(c.OnEnter) || e.anyWrites(e.pipelineTools(c)) {
			return true
		}
		next = append(next, e.exitsWithoutInput(c)...)
	}
	return false
}

func (e *Engine) anyWrites(ids []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool {
		t := e.book.Tool(id)
		return t.RunOnce || !t.Safe()
	})
}

func (e *Engine) pipelineTools(c *playbook.Checkpoint) []string {
	var ids []string
	if c.Pipeline != "" {
		for _, s := range e.book.Pipeline(c.Pipeline).Steps {
			ids = append(ids, s.Tool)
		}
	}
	return ids
}

// ruleExits lists where a checkpoint's rules can lead with no input.
func ruleExits(c *playbook.Checkpoint) (refs []playbook.Ref) {
	for i, rule := range c.Rules {
		if rule.Expr != nil || c.Auto && i == 0 {
			refs = append(refs, rule.To)
		}
	}
	return refs
}

func (e *Engine) exitsWithoutInput(c *playbook.Checkpoint) []playbook.Ref {
	refs := ruleExits(c)
	if c.Pipeline == "" {
		return refs
	}
	return slices.Concat(refs, routes(e.book.Pipeline(c.Pipeline)), []playbook.Ref{c.OnFailure})
}

// routes lists where a pipeline's branches lead, in no order.
func routes(p *playbook.Pipeline) (refs []playbook.Ref) {
	for _, s := range p.Steps {
		//workflowcheck:ignore order cannot change what is reachable
		for _, branch := range s.On {
			refs = append(refs, branch.Target())
		}
	}
	return refs
}
