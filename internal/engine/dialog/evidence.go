package dialog

import (
	"errors"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/transcript"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

var (
	errNoCandidate = errors.New("is none of those on offer")
	errNotHeard    = errors.New("was not heard in the caller's words")
)

// take casts a verdict's value, and refuses one that the Director may have made up.
func (e *Engine) take(slot *playbook.Slot, given lang.Value, v wire.Verdict) (lang.Value, error) {
	value, err := e.coerce(slot, given)
	switch {
	case err != nil, e.holds(storageKey(e.checkpoint().Entity, slot.Name), value):
	case slot.ResolveFrom != nil && e.version.ChecksVerdicts():
		if !slices.ContainsFunc(candidates(e.s.Results, slot.ResolveFrom), func(item lang.Value) bool {
			id := lang.Field[lang.Value](item, slot.ResolveFrom.IDField)
			return id != nil && lang.Text(id) == lang.Text(value)
		}) {
			err = errNoCandidate
		}
	case slot.Anchored:
		spans, _ := lang.ParseJSON(v.Spans) // any other shape quotes nothing
		if !e.anchored(slot, given, value, lang.Field[string](spans, slot.Name)) {
			err = errNotHeard
		}
	}
	return value, err
}

func candidates(results *lang.Dict, from *playbook.ResolveFrom) []lang.Value {
	data, _ := lang.Lookup(lang.Field[*lang.Dict](results, from.Result), "data")
	return lang.Field[[]lang.Value](data, from.ListField)
}

// anchored reports whether the caller's last words hold a value, or the span that the verdict quotes for it.
func (e *Engine) anchored(slot *playbook.Slot, given, value lang.Value, span string) bool {
	words := ""
	if i := e.callerMessage(0); i >= 0 {
		words = transcript.Letters(e.s.Messages[i].Content)
	}
	said := func(text string) bool { return strings.Contains(words, transcript.Letters(text)) }
	if transcript.Letters(span) == "" {
		return said(lang.Text(given)) || said(lang.Text(value))
	}
	if slot.Type == playbook.Date || slot.Type == playbook.Time {
		if read, err := e.coerce(slot, span); err != nil || !lang.Equal(read, value) {
			return false
		}
	}
	return said(span)
}
