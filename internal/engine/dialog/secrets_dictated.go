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
// have to join it to the next, sees it until a secret slot takes a value.

const maxDictated = 16

// askedSecrets returns what a checkpoint's secret slots hold, and whether one is a date.
// A slot that is filled counts too, as the caller may be giving it again.
func (e *Engine) askedSecrets(c *playbook.Checkpoint) (values []lang.Value, date bool) {
	for _, slot := range c.Slots {
		if key := storageKey(c.Entity, slot.Name); e.book.Masking.KnowsCallers() && e.book.Masking.Slot(key).Secret() {
			value, _ := e.s.Slots.Get(key)
			values, date = append(values, value), date || slot.Type == playbook.Date
		}
	}
	return values, date
}

// watchWords returns what to call once the caller's words have had their turn.
func (e *Engine) watchWords(text string) (done func()) {
	here := e.checkpoint()
	before, date := e.askedSecrets(here)
	return func() {
		if len(before) == 0 {
			return
		}
		after, _ := e.askedSecrets(here)
		filled := !lang.Equal(before, after)
		dictated := secret.Dictated(text, filled || !slices.ContainsFunc(after, lang.Blank))
		if date && !filled {
			dictated = append(dictated, secret.Dates(text)...)
		}
		for _, words := range dictated {
			if !slices.Contains(e.s.Dictated, words) {
				e.s.Dictated = journal.AppendRecent(slices.Clip(e.s.Dictated), words, maxDictated)
			}
		}
		if filled {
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
			numbers = slices.DeleteFunc(numbers, func(number string) bool { return secret.Accounts(lang.Text(value), number) })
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
