package dialog

import (
	"slices"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/playbook"
)

// While a call is out, Effects has the waiting words judged and asks Interruption what
// they mean for it. The call's Result brings the answer back, so a reset retraces it like
// any other. The turn then makes no more moves, and the inputs are applied in their order.

// nextWords is State.Awaited when those words have been revised. No utterance has this id.
const nextWords = wire.OpeningID

// lookUp reports whether nothing is lost if a tool's answer is. A function or an MCP tool has no method to tell by.
func lookUp(t *playbook.Tool) bool {
	return !t.RunOnce && t.Compensate == "" && (t.ReadOnly() || t.Type != playbook.HTTP && t.Safe() && t.TTL == 0)
}

// final reports whether a pipeline that has called a tool must be finished, since it is a payment or a write with no undo.
func final(t *playbook.Tool) bool { return !lookUp(t) && (t.RunOnce || t.Compensate == "") }

// yielding says which interrupts a step gives way to.
type yielding int

const (
	yieldsNever yielding = iota
	// yieldsIfLookUp is for a tool outside a pipeline, where a write that was not sent would be lost.
	yieldsIfLookUp
	yieldsToExits
	// yieldsToDetours includes those that resume. It is for work that will be done all the same.
	yieldsToDetours
)

// Listens reports whether words could interrupt the work under way.
func (e *Engine) Listens() bool {
	return len(e.book.Interrupts) > 0 && e.version.ListensWhileWorking() && e.job == nil && !e.s.Ended && !e.Finished()
}

// EarlyPrompt asks the Director about the last of the waiting inputs, which
// do not include the one being handled. at is for VerdictStands.
func (e *Engine) EarlyPrompt(waiting []wire.Input) (named string, prompt model.Request, at string) {
	early, s := *e, *e.s
	s.Messages, _, _ = e.s.WithWaiting(waiting, false, false, e.version)
	early.s = &s
	return e.book.Guidelines.DirectorModel, early.directorPrompt(nil, nil), e.s.Entry.ID
}

// VerdictStands reports whether the answer to an EarlyPrompt will do, now that its words have their turn.
func (e *Engine) VerdictStands(v *wire.Verdict, at string) bool {
	here := e.checkpoint()
	return e.s.Awaited != "" || at == e.s.Entry.ID && len(here.Tools)+len(here.MCPs) == 0 || v.Interrupt != "" && len(v.Slots) == 0
}

// Interruption finds an interrupt in the verdicts of the waiting inputs. It returns
// that input's id, and whether the call that is out, or next if not sent, gives way to it.
func (e *Engine) Interruption(waiting []wire.Input, sent bool) (id string, drop bool) {
	if !e.Listens() {
		return "", false
	}
	s := e.out
	// A write that nothing has held up is sent: the caller agreed to it before they went on.
	begun := e.s.Awaited != "" || s.attempt > 0
	drop = s.yields >= yieldsIfLookUp && lookUp(s.tool) || s.yields >= yieldsToExits && !sent && begun
	// asked means that earlier words want something, which a detour must not push aside.
	asked := false
	for i, in := range waiting {
		revised := in.Position != 0 && slices.ContainsFunc(waiting[i+1:], func(later wire.Input) bool { return later.Position == in.Position })
		if in.Kind != wire.KindUtterance || revised {
			continue
		}
		v := in.Verdict
		if v == nil || v.Err() != nil {
			asked = true
			continue
		}
		switch to := e.interruptByID(v.Interrupt); {
		case to == nil, e.within(to):
		case to.Resume:
			if !asked {
				id = in.ID
			}
		case !hangsUp(e.book.Checkpoint(to.To)), drop && s.yields != yieldsToExits:
			return in.ID, drop
		}
		asked = asked || v.Interrupt != "" || v.Advance != "" || v.Call != nil
	}
	return id, id != "" && drop && s.yields == yieldsToDetours && (!sent || s.tool.ReadOnly())
}

// hangsUp reports whether c only ends the call. "Thanks, bye" does not cut short what has begun to change things.
func hangsUp(c *playbook.Checkpoint) bool { return c.Terminal && !c.Handover && c.Transfer == nil }

// onlyReads keeps a worker from sending a write ahead, in a pipeline that an interrupt may by then have stopped.
func onlyReads(predict tool.Prediction) tool.Prediction {
	return func(answer tool.Result) (tool.Call, bool) {
		next, ok := predict(answer)
		return next, ok && next.ReadOnly()
	}
}

// whileAwaiting lets the awaited words act. Any that came before them cannot lead on from unfinished work.
func (e *Engine) whileAwaiting(in wire.Input, v wire.Verdict) wire.Verdict {
	if e.s.Awaited == in.ID || e.s.Awaited == nextWords {
		e.s.Awaited = ""
	} else if v.Advance != "" || v.Call != nil {
		e.ignore("advance or call: the caller went on to interrupt")
		v.Advance, v.Call = "", nil
	}
	return v
}

// stopAwaiting runs at the end of each turn, for awaited words that were never judged.
func (e *Engine) stopAwaiting() {
	switch {
	case e.s.Awaited == "" || e.s.Awaited != e.turn.ID:
	case e.turn.Revised:
		e.s.Awaited = nextWords
	default:
		e.s.Awaited = ""
		e.moveOn()
	}
}

// leavePipeline sees to it that an interrupt leaves nothing of the checkpoint's pipeline half done.
// What can be taken back is. After a payment, or a write with no undo, the rest is finished.
func (e *Engine) leavePipeline(p *playbook.Pipeline, at progress) {
	toUndo, stands := false, at.InDoubt
	for _, made := range at.Made {
		t := e.book.Tool(p.Steps[made.Step].Tool)
		toUndo = toUndo || t.Compensate != ""
		stands = stands || final(t)
	}
	writesLeft := slices.ContainsFunc(p.Steps[at.Step:], func(s playbook.Step) bool { return !lookUp(e.book.Tool(s.Tool)) })
	if toUndo || stands && writesLeft {
		at.Undo = !stands
		e.startJob(p, e.s.Entry.ID, forInterrupt, at)
	} else {
		e.s.Entry.Progress = at
	}
}
