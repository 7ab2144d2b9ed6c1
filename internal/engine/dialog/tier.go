package dialog

import (
	"fmt"
	"slices"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/playbook"
)

func waits(t *playbook.Tool) bool {
	return t.Tier == playbook.Compensable || t.Tier == playbook.Irreversible
}

// unready returns the checkpoint's required slots that a tool's tier makes it wait for.
func (e *Engine) unready(t *playbook.Tool) (missing, unconfirmed []string) {
	if !waits(t) {
		return nil, nil
	}
	here := e.checkpoint()
	for _, slot := range here.Slots {
		switch key := storageKey(here.Entity, slot.Name); {
		case !slot.Required:
		case !e.filled(key, slot.AllowEmpty):
			missing = append(missing, slot.Name)
		case e.s.SlotInfo[key].Status != wire.Confirmed && (t.Tier == playbook.Irreversible || e.gate(slot.Name) == playbook.Hard):
			unconfirmed = append(unconfirmed, slot.Name)
		}
	}
	return missing, unconfirmed
}

func (e *Engine) mustWait(t *playbook.Tool) bool {
	missing, unconfirmed := e.unready(t)
	return len(missing)+len(unconfirmed) > 0
}

// holdingPipeline returns a tool that keeps the checkpoint's pipeline from beginning, or nil.
// No step runs until all may, so that none is left half done.
func (e *Engine) holdingPipeline() *playbook.Tool {
	if at := e.s.Entry.Progress; e.s.Entry.Pipeline != pipelineNotRun || at.Step > 0 || at.Attempt > 0 {
		return nil
	}
	for _, id := range e.pipelineTools(e.checkpoint()) {
		if t := e.book.Tool(id); e.mustWait(t) {
			return t
		}
	}
	return nil
}

// held returns a tool of this entry's that has not been sent for its tier, or nil.
func (e *Engine) held() *playbook.Tool {
	if len(e.s.Entry.Held) > 0 {
		return e.book.Tool(e.checkpoint().OnEnter[e.s.Entry.Held[0]])
	}
	return e.holdingPipeline()
}

// heldPick returns the tool that a verdict asks for, if it must wait.
func (e *Engine) heldPick(call *wire.Call) *playbook.Tool {
	if call == nil || !slices.Contains(e.checkpoint().Tools, call.Tool) || !e.mustWait(e.book.Tool(call.Tool)) {
		return nil
	}
	return e.book.Tool(call.Tool)
}

// sendHeld calls the on_enter tools whose slots have become ready.
func (e *Engine) sendHeld() {
	ids := e.checkpoint().OnEnter
	for _, i := range slices.Clone(e.s.Entry.Held) {
		if e.s.Awaited != "" || e.mustWait(e.book.Tool(ids[i])) {
			continue
		}
		e.s.Entry.Held = slices.DeleteFunc(slices.Clone(e.s.Entry.Held), func(held int) bool { return held == i })
		e.s.Entry.Entering = true
		e.runOnEnter(ids[:i+1], e.s.Entry.ID, i)
		e.s.Entry.Entering = false
		e.owe()
	}
}

// endMustWait keeps a verdict from ending the call, as if all were done, ahead of a tool that was held.
// That includes one which this very verdict has made ready.
func (e *Engine) endMustWait() bool {
	unsent := len(e.s.Entry.Held) > 0 || e.s.Entry.Pipeline == pipelineNotRun &&
		slices.ContainsFunc(e.pipelineTools(e.checkpoint()), func(id string) bool { return waits(e.book.Tool(id)) })
	if unsent {
		e.setNote(note{Kind: steer, Text: "The call cannot end before this step's request has been made."})
		e.stay()
	}
	return unsent
}

// failHeld is for a terminal checkpoint, where no later turn can make a tool's slots ready.
func (e *Engine) failHeld() {
	for _, i := range e.s.Entry.Held {
		id := e.checkpoint().OnEnter[i]
		e.fail(onEnterKey(id), id, fmt.Sprintf("%s was never sent: the call ended at %s before its required slots were ready", id, e.s.Entry.At))
	}
}

// whyHeld tells the Talker what a tool waits for.
func (e *Engine) whyHeld(t *playbook.Tool) string {
	return "The request has not been made yet, so do not say or promise that it has." + wanted(e.unready(t))
}
