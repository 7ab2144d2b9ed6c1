package dialog

import (
	"slices"

	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/transcript"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// A number that is dictated where a secret is asked for may be all or part of it, whether or not a
// verdict ever says so. It is masked unless a plain slot takes it. Only the Director, which may
// have to join it to the next, sees it until a secret slot is filled.

const maxDictated = 16

// unfilledSecrets counts the slots of a caller's secrets that the checkpoint has yet to get.
func (e *Engine) unfilledSecrets(c *playbook.Checkpoint) (n int) {
	for _, slot := range c.Slots {
		key := storageKey(c.Entity, slot.Name)
		if _, filled := e.s.Slots.Get(key); !filled && e.book.Masking.Slot(key).Secret() {
			n++
		}
	}
	return n
}

// watchWords returns what to call once the caller's words have had their turn.
func (e *Engine) watchWords(text string) (done func()) {
	here := e.checkpoint()
	before := e.unfilledSecrets(here)
	return func() {
		if before == 0 || !e.book.Masking.KnowsCallers() {
			return
		}
		for _, number := range secret.Dictated(text) {
			if !slices.Contains(e.s.Dictated, number) {
				e.s.Dictated = journal.AppendRecent(slices.Clip(e.s.Dictated), number, maxDictated)
			}
		}
		if e.unfilledSecrets(here) < before {
			e.memory.Gather(e.addDictated)
			e.s.Dictated = nil
		}
		e.wary = nil
		e.s.Journal.MaskWords(transcript.Least, e.Mask)
	}
}

func (e *Engine) addDictated(into *secret.Set) {
	numbers := slices.Clone(e.s.Dictated)
	for key, value := range e.s.Slots.All() {
		if !e.slotKind(key).Secret() {
			numbers = slices.DeleteFunc(numbers, func(number string) bool { return secret.HasDigits(lang.Text(value), number) })
		}
	}
	into.AddSaid(lang.List(numbers))
}

// wary is the secrets that a session knew, with what had been dictated.
type wary struct{ known, all *secret.Set }

// Secrets returns what Mask goes by. Callers must not add to it.
func (e *Engine) Secrets() *secret.Set {
	known := e.secrets()
	if len(e.s.Dictated) == 0 {
		return known
	}
	if e.wary == nil || e.wary.known != known {
		e.wary = &wary{known, secret.NewSet(known.Values()...).Under(known.Rules())}
		e.addDictated(e.wary.all)
	}
	return e.wary.all
}
