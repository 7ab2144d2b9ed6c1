package dialog

import (
	"slices"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// maskScope returns what a call reads with each secret replaced. It goes by
// names alone, so the answer does not change as the session learns secrets.
func (e *Engine) maskScope(scope *lang.Dict, reads [][]string, secretEnv []string) *lang.Dict {
	byName := secret.NewSet().Under(e.book.Masking)
	masked := lang.Prune(lang.NewDict().Set("results", e.s.Masked), reads).Clone()
	for root, part := range scope.All() {
		values, _ := part.(*lang.Dict)
		if root == "results" || values == nil {
			continue
		}
		out := lang.NewDict()
		for name, value := range values.All() {
			switch root {
			case "slots":
				out.Set(name, e.maskSlot(byName, name, value))
			case "args":
				out.Set(name, e.maskSlot(byName, e.slotBehind(name, value), value))
			default:
				out.Set(name, byName.Named(name, value))
			}
		}
		if root == "env" {
			for _, name := range secretEnv {
				out.Set(name, secret.Mask)
			}
		}
		masked.Set(root, out)
	}
	return masked
}

// slotBehind returns the slot that an argument is masked as: a secret one that has its value, or else the one with its name.
func (e *Engine) slotBehind(arg string, value lang.Value) string {
	for key, held := range e.s.Slots.All() {
		if e.book.Masking.KnowsCallers() && e.slotKind(key).Secret() && secret.Maskable(held) && lang.Text(held) == lang.Text(value) {
			return key
		}
	}
	return arg
}

// identifying returns what tells one request from another: masked, which maskScope
// gave, with the caller's secrets put back. What the middleware renews stays out.
func (e *Engine) identifying(scope, masked *lang.Dict) *lang.Dict {
	rules := e.book.Masking
	if !rules.KnowsCallers() || lang.Equal(scope, masked) {
		return masked
	}
	known := secret.NewSet().Under(rules)
	for key, value := range e.s.Slots.All() {
		if !e.renewed("slots", key) {
			e.learnSlot(known, key, value)
		}
	}
	out := masked.Clone()
	for root, part := range masked.All() {
		shown, _ := part.(*lang.Dict)
		values := shown.Clone()
		for name, hidden := range shown.All() {
			value, kind := lang.Field[lang.Value](lang.Field[*lang.Dict](scope, root), name), secret.Plain
			if value == nil || lang.Equal(value, hidden) || e.renewed(root, name) {
				continue
			}
			switch root {
			case "slots", "args":
				if key := e.slotBehind(name, value); rules.Slot(key).Secret() {
					kind = e.slotKind(key)
				} else {
					e.hearResults(known) // it may be a copy of a field with a secret's name
				}
			case "results":
				e.hearResults(known)
			}
			values.Set(name, known.Identifying(kind, value, hidden))
		}
		if shown != nil {
			out.Set(root, values)
		}
	}
	return out
}

func (e *Engine) hearResults(into *secret.Set) {
	for key, result := range e.s.Results.All() {
		if !e.renewed("results", key) {
			into.Hear(result)
		}
	}
}

// renewed reports whether a value comes from the worker's environment or the middleware's tool.
func (e *Engine) renewed(root, name string) bool {
	if _, written := e.s.EnvWritten[name]; root == "env" && !written {
		return true
	}
	if e.book.Middleware == nil {
		return false
	}
	t := e.book.Tool(e.book.Middleware.RefreshWith)
	updates := map[string][]playbook.Update{"env": t.EnvUpdates, "slots": t.SlotUpdates}[root]
	return root == "results" && name == t.StoreAs || slices.ContainsFunc(updates, func(u playbook.Update) bool { return u.Name == name })
}
