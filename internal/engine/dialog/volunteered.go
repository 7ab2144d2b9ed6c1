package dialog

import (
	"slices"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// maxOffered bounds the other checkpoints' slots that the Director is told of.
const maxOffered = 40

// elsewhere returns the slots of other checkpoints that a verdict may write here. Each has
// the gate that it would have there, if that is hard, so giving a value early skips no check.
func (e *Engine) elsewhere() (slots []*playbook.Slot) {
	if !e.version.TakesVolunteeredSlots() || e.book.MultiEntity {
		return nil
	}
	here, seen := e.checkpoint(), map[string]*playbook.Slot{}
	barred := e.spokenFor()
	for _, c := range e.book.Checkpoints {
		for _, slot := range c.Slots {
			barred[slot.Name] = barred[slot.Name] || slot.Authoritative || slot.FromHost || c == here
			if c.Entity != here.Entity {
				continue
			}
			if seen[slot.Name] == nil {
				seen[slot.Name] = new(*slot)
				slots = append(slots, seen[slot.Name])
			}
			if slot.Gate == playbook.Hard || slot.Gate == "" && (c.Gate == playbook.Hard || here.Gate == playbook.Hard) {
				seen[slot.Name].Gate = playbook.Hard
			}
		}
	}
	return slices.DeleteFunc(slots, func(s *playbook.Slot) bool {
		return barred[s.Name] || e.decisive(s.Name) || s.Gate == playbook.Hard && e.s.SlotInfo[storageKey(here.Entity, s.Name)].Status == wire.Confirmed
	})
}

// spokenFor marks the slots that tools or rules write, and those whose values a checkpoint's tools
// may have used. An account that was verified at one step must not be swapped at the next.
func (e *Engine) spokenFor() map[string]bool {
	names := map[string]bool{}
	for _, t := range e.book.Tools {
		for _, u := range t.SlotUpdates {
			names[u.Name] = true
		}
	}
	for _, c := range e.book.Checkpoints {
		for _, rule := range c.Rules {
			for name := range rule.Set.All() {
				names[name] = true
			}
		}
		if e.s.Runs[string(c.Ref)] == 0 {
			continue
		}
		for _, id := range slices.Concat(c.OnEnter, e.pipelineTools(c), c.Tools) {
			uses := e.usesSlot(e.book.Tool(id))
			for key := range e.s.Slots.All() {
				_, name := splitKey(key)
				names[name] = names[name] || uses(key)
			}
		}
	}
	return names
}

func (e *Engine) usesSlot(t *playbook.Tool) func(key string) bool {
	reads := tool.Reads(t, e.book.MCPServer(t.Server))
	return func(key string) bool {
		return t.Type == playbook.Function || named(t.Args, key) != nil ||
			slices.ContainsFunc(reads, func(path []string) bool { return path[0] == "slots" && (len(path) == 1 || path[1] == key) })
	}
}

// decisive reports whether an expr rule leads to a write on a slot's word. A yes
// that was given early must not answer a question that was never asked.
func (e *Engine) decisive(name string) bool {
	if e.decisiveSlots != nil || len(e.book.Tools) == 0 {
		return e.decisiveSlots[name]
	}
	e.decisiveSlots = map[string]bool{}
	for _, c := range e.book.Checkpoints {
		for _, rule := range c.Rules {
			if read := slotsTested(rule); len(read) > 0 && e.reachesWrite([]playbook.Ref{rule.To}) {
				for _, tested := range read {
					e.decisiveSlots[tested] = true
				}
			}
		}
	}
	return e.decisiveSlots[name]
}

// slotsTested lists the slots that decide an expr rule.
func slotsTested(rule *playbook.Rule) []string {
	if rule.Expr == nil {
		return nil
	}
	names := slices.Clone(rule.Requires)
	for _, path := range rule.Expr.Reads() {
		if path[0] == "slots" && len(path) > 1 {
			names = append(names, path[1])
		}
	}
	return names
}

// offeredElsewhere is what the Director is told of elsewhere.
func (e *Engine) offeredElsewhere() []*playbook.Slot {
	slots := slices.DeleteFunc(e.elsewhere(), func(s *playbook.Slot) bool { return s.ResolveFrom != nil })
	return slots[:min(len(slots), maxOffered)]
}

// alreadyAnswered reports whether the call is passing a checkpoint that only asks for slots, since it has them.
func (e *Engine) alreadyAnswered(rule *playbook.Rule) bool {
	here := e.checkpoint()
	return e.version.TakesVolunteeredSlots() && e.s.Entry.Turns == 0 && here.Pipeline == "" && len(here.OnEnter) == 0 && !here.Auto &&
		slices.ContainsFunc(slotsTested(rule), func(name string) bool { return here.Slot(name) != nil && !here.Slot(name).Authoritative })
}

// withLanguage adds the language that the caller speaks to a verdict's values, for an empty slot that is named for it.
func (e *Engine) withLanguage(values *lang.Dict) *lang.Dict {
	spoken := englishName(e.s.Language) //workflowcheck:ignore it only reads tables
	if spoken == "" || !e.version.TakesVolunteeredSlots() {
		return values
	}
	for _, name := range []string{"preferred_language", "selected_language"} {
		slot := e.book.Slot(name)
		if slot == nil || lang.Field[lang.Value](values, name) != nil || e.filled(storageKey(e.checkpoint().Entity, name), false) {
			continue
		}
		if _, err := e.coerce(slot, spoken); err == nil {
			values = values.Clone().Set(name, spoken)
		}
	}
	return values
}

// englishName names the language of a tag such as hi-IN. It is empty for any other text.
func englishName(tag string) string {
	parsed, err := language.Parse(tag)
	base, confidence := parsed.Base()
	if err != nil || confidence != language.Exact {
		return ""
	}
	return display.English.Languages().Name(base)
}
