package dialog

import (
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
)

func (e *Engine) secrets() *secret.Set { return e.memory.Known() }

// Mask masks the secrets that the session knows now.
func (e *Engine) Mask(text string) string { return e.secrets().Text(text) }

// Secrets lists what Mask masks.
func (e *Engine) Secrets() []string { return e.secrets().Values() }

// heldSecrets adds those that env and slots hold now.
func (e *Engine) heldSecrets(into *secret.Set) {
	for name, value := range e.s.Env.All() {
		e.learnEnv(into, name, lang.Text(value))
	}
	for key, value := range e.s.Slots.All() {
		learnSlot(into, key, value, e.s.SlotInfo[key].Secret)
	}
	into.Learn(e.metadata())
}

func learnSlot(into *secret.Set, key string, value lang.Value, isSecret bool) {
	into.LearnNamed(key, value)
	if isSecret {
		into.AddValue(value)
	}
}

// maskSlot masks a slot's value with the help of known.
func (e *Engine) maskSlot(known *secret.Set, key string, value lang.Value) lang.Value {
	if e.s.SlotInfo[key].Secret {
		return secret.Mask
	}
	return known.Named(key, value)
}

// speechSlots returns the slots for speech templates and views. A long secret
// stays real, so that a line can give a card's last four digits; if it is
// spoken whole it is masked in the rendered text. A short one could not be.
func (e *Engine) speechSlots() *lang.Dict {
	slots := lang.NewDict()
	for key, value := range e.s.Slots.All() {
		if text, ok := value.(string); !ok || len(text) < secret.MinLength {
			value = e.maskSlot(e.secrets(), key, value)
		}
		slots.Set(key, value)
	}
	return slots
}

// maskScope returns what a call reads with each secret replaced. It goes by
// names alone, so the answer does not change as the session learns secrets.
func (e *Engine) maskScope(scope *lang.Dict, reads [][]string, secretEnv []string) *lang.Dict {
	var byName secret.Set
	masked := lang.Prune(lang.NewDict().Set("results", e.s.Masked), reads).Clone()
	for root, part := range scope.All() {
		values, _ := part.(*lang.Dict)
		if root == "results" || values == nil {
			continue
		}
		out := lang.NewDict()
		for name, value := range values.All() {
			if root == "slots" || root == "args" { // args may be slots of the same names
				out.Set(name, e.maskSlot(&byName, name, value))
			} else {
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

// rememberSecretsIn learns the secrets among values that are about to be written.
func (e *Engine) rememberSecretsIn(values wire.Values) {
	shaped := wire.Values{}
	//workflowcheck:ignore decode sorts them
	for name, value := range values {
		if secret.Shaped(name) {
			shaped[name] = value
		}
	}
	e.memory.Learn(e.decode(shaped))
}

func (e *Engine) maskedSlots() *lang.Dict {
	slots := lang.NewDict()
	for key, value := range e.s.Slots.All() {
		slots.Set(key, e.maskSlot(e.secrets(), key, value))
	}
	return slots
}
