package dialog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/playbook"
)

const maxHiddenBytes = 2 << 10

func (e *Engine) context() playbook.Context {
	return cmp.Or(e.checkpoint().Context, e.book.Policies.Context, playbook.Append)
}

// callerMessage returns where the caller's utterance is, that many before their latest, or -1.
func (e *Engine) callerMessage(back int) int {
	for i, m := range slices.Backward(e.s.Messages) {
		if m.Role != wire.RoleUser {
			continue
		}
		if back--; back < 0 {
			return i
		}
	}
	return -1
}

// hidden counts the oldest messages that the checkpoint's context keeps from the
// models. The words that led to it stay until the caller speaks again.
func (e *Engine) hidden() int {
	led := e.callerMessage(e.s.Entry.Turns)
	if led < 0 || e.context() == playbook.Append {
		return 0
	}
	return led + min(e.s.Entry.Turns, 1)
}

// hiddenWords stands in for a summary of the hidden messages: the latest of what the caller said in them.
func (e *Engine) hiddenWords() string {
	if e.context() != playbook.ResetWithSummary {
		return ""
	}
	var said []string
	room := maxHiddenBytes
	for _, m := range slices.Backward(e.s.Messages[:e.hidden()]) {
		if m.Role == wire.RoleUser && room > 0 {
			said = append(said, tool.Clip(e.Mask(m.Content), room))
			room -= len(m.Content)
		}
	}
	slices.Reverse(said)
	return strings.Join(said, " / ")
}
