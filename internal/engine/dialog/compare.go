package dialog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// Disagreements says how two verdicts on the current utterance differ in what they
// would do. How a value is written, a value that changes nothing, and the note do not count.
func (e *Engine) Disagreements(want, got wire.Verdict) (lines []string) {
	wanted, given := e.effect(want), e.effect(got)
	var known secret.Set
	names := wanted.Clone()
	for name, value := range given.All() {
		names.Set(name, value)
	}
	for name := range names.All() {
		a, _ := wanted.Get(name)
		b, _ := given.Get(name)
		if !lang.Equal(a, b) && !strings.EqualFold(jsonText(a), jsonText(b)) {
			lines = append(lines, e.Mask(fmt.Sprintf("%s: want %s, got %s", name, jsonText(known.Named(name, a)), jsonText(known.Named(name, b)))))
		}
	}
	return lines
}

// effect lists what a verdict would do, by the name of its field.
func (e *Engine) effect(v wire.Verdict) *lang.Dict {
	effect, here := lang.NewDict(), e.checkpoint()
	cast := func(slot *playbook.Slot, value lang.Value) lang.Value {
		if slot == nil {
			return value
		}
		value, err := e.coerce(slot, value)
		if err != nil {
			return "(a value that does not fit)"
		}
		return value
	}
	for name, value := range e.decode(v.Slots).All() {
		slot, key := here.Slot(name), storageKey(here.Entity, name)
		if slot == nil || slot.Authoritative || e.isBlank(slot, value) {
			continue
		}
		// Repeating a provisional value confirms it, as the advance that comes with it would.
		if value = cast(slot, value); !e.holds(key, value) || e.s.SlotInfo[key].Status != wire.Confirmed && v.Advance == "" {
			effect.Set("slots."+name, value)
		}
	}
	if e.interruptByID(v.Interrupt) != nil {
		return effect.Set("interrupt", v.Interrupt)
	}
	if v.Call != nil {
		effect.Set("call", v.Call.Tool)
		for name, value := range e.decode(v.Call.Args).All() {
			var arg *playbook.Slot
			if t := e.book.Tool(v.Call.Tool); t != nil {
				if i := slices.IndexFunc(t.Args, func(a *playbook.Slot) bool { return a.Name == name }); i >= 0 {
					arg = t.Args[i]
				}
			}
			if !lang.Blank(value) {
				effect.Set("call.args."+name, cast(arg, value))
			}
		}
	}
	if e.llmRule(v.Advance) != nil {
		effect.Set("advance", v.Advance)
	}
	return effect
}
