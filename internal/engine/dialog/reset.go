package dialog

import (
	"cmp"
	"slices"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/playbook"
)

// Asking describes what the caller is being asked. Words that answered one
// such description must not be taken as the answer to another.
func (e *Engine) Asking() []string {
	here := e.checkpoint()
	return []string{string(here.Ref), here.Goal, e.renderLine().text, e.renderSpoken("", here.Guidance).text}
}

// KeepWords records what was said in a call that has since taken another path, and does not act on it.
// judged is the verdict that the Director gave the words, if it did.
func (e *Engine) KeepWords(in wire.Input, judged *wire.Verdict) wire.Turn {
	return e.run(in.ID, func() {
		switch in.Kind {
		case wire.KindUtterance:
			if v := cmp.Or(in.Verdict, judged); v != nil {
				e.rememberSecretsIn(v.Slots)
			}
			e.recordUtterance(wire.Event{Role: wire.RoleUser, Text: in.Text, Language: in.Language})
		case wire.KindSpoke:
			e.recordUtterance(wire.Event{Role: wire.RoleAssistant, Text: in.Text})
		}
		e.ignore("this came before a reset, when the caller had heard something else")
	})
}

// Expired names a tool whose result has run out by now, though Expire has not been called for it.
func (e *Engine) Expired() string {
	if len(e.s.Expiries) > 0 && !e.s.Expiries[0].At.After(e.fx.Now()) {
		return e.s.Expiries[0].Tool
	}
	return ""
}

// Finished reports whether the call has reached a terminal checkpoint.
func (e *Engine) Finished() bool { return e.checkpoint().Terminal }

// CanFinish reports whether the call could, if its tools succeed, reach a terminal checkpoint with no further input.
func (e *Engine) CanFinish() bool {
	next := []playbook.Ref{e.s.Entry.At}
	for i := 0; i < len(next); i++ {
		c := e.book.Checkpoint(next[i])
		if c.Terminal {
			return true
		}
		exits := ruleExits(c)
		if c.Pipeline != "" {
			for _, s := range e.book.Pipeline(c.Pipeline).Steps {
				exits = append(exits, s.On["ok"].To)
			}
		}
		for _, ref := range exits {
			if ref != "" && !slices.Contains(next, ref) {
				next = append(next, ref)
			}
		}
	}
	return false
}

// NoteReset records who reset the session, and why.
func (e *Engine) NoteReset(note string) { e.degrade("reset", note) }

// Abandon records why a reset could not finish the call. final means that no other can.
func (e *Engine) Abandon(why string, final bool) {
	e.s.Failures.Add("reset", wire.Failure{Message: e.Mask(why), Point: e.fx.Point(), Final: final})
}

// Dismiss forgets the failures so far.
func (e *Engine) Dismiss() { e.s.Failures = nil }
