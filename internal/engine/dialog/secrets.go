package dialog

import (
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/transcript"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
)

func (e *Engine) secrets() *secret.Set { return e.memory.Known() }

// Mask masks the secrets that the session knows now, in what someone said.
func (e *Engine) Mask(text string) string { return e.Secrets().Speech(text) }

// heldSecrets adds those that env and slots hold now.
func (e *Engine) heldSecrets(into *secret.Set) {
	for name, value := range e.s.Env.All() {
		e.learnEnv(into, name, lang.Text(value))
	}
	for key, value := range e.s.Slots.All() {
		e.learnSlot(into, key, value)
	}
	into.Hear(e.metadata())
}

// slotKind goes by a slot's name and by where its value came from.
func (e *Engine) slotKind(key string) secret.Kind {
	rules := e.book.Masking
	switch kind, info := rules.Slot(key), e.s.SlotInfo[key]; {
	case kind.Secret() && info.Heard:
		return secret.Personal
	case !kind.Secret() && info.Secret && !rules.Reveals(key):
		return secret.Credential
	default:
		return kind
	}
}

func (e *Engine) learnSlot(into *secret.Set, key string, value lang.Value) {
	kind := e.slotKind(key)
	into.LearnAs(kind, key, value)
	if e.book.Masking.Reveals(key) {
		into.Allow(lang.Text(value))
	} else if e.s.SlotInfo[key].Secret {
		into.AddValue(value)
	}
	if kind == secret.Personal {
		into.AddSaid(value)
	}
}

// rememberSlot keeps a slot's new value masked after it is replaced, and masks the words that gave it.
func (e *Engine) rememberSlot(key string, w write) {
	info := e.s.SlotInfo[key]
	info.Heard = w.by == byDirector && e.book.Masking.KnowsCallers() && e.book.Masking.Slot(key).Secret()
	e.s.SlotInfo[key] = info
	e.memory.Gather(func(found *secret.Set) {
		e.learnSlot(found, key, w.value)
		if info.Heard && secret.Maskable(w.value) {
			found.AddSaid(e.unrecognizedWords(w.value))
			for _, m := range e.s.Messages[max(0, len(e.s.Messages)-transcript.Least):] {
				if m.Role == wire.RoleUser {
					found.AddSaid(lang.List(secret.Near(m.Content, lang.Text(w.value))))
				}
			}
		}
	})
	if e.slotKind(key) == secret.Personal {
		e.s.Journal.MaskWords(transcript.Least, e.Mask)
	}
}

// unrecognizedWords returns the caller's latest words if value cannot be found in what they have
// lately said, as in "on Christmas Day". There is then no telling which part gave it.
func (e *Engine) unrecognizedWords(value lang.Value) (latest lang.Value) {
	for _, m := range e.s.Messages[max(0, len(e.s.Messages)-transcript.Least):] {
		if m.Role != wire.RoleUser {
			continue
		}
		if secret.Says(m.Content, value) {
			return nil
		}
		latest = m.Content
	}
	return latest
}

// maskSlot masks a slot's value with the help of known.
func (e *Engine) maskSlot(known *secret.Set, key string, value lang.Value) lang.Value {
	kind := e.slotKind(key)
	if kind.Secret() && (e.s.SlotInfo[key].Secret || e.book.Masking.Slots[key[strings.IndexByte(key, ':')+1:]]) {
		return secret.Mask
	}
	return known.As(kind, value)
}

// speechSlots returns the slots for speech templates and views. A long secret
// stays real, so that a line can give a card's last four digits; if it is
// spoken whole it is masked in the rendered text. A short one could not be.
func (e *Engine) speechSlots() *lang.Dict {
	slots := lang.NewDict()
	for key, value := range e.s.Slots.All() {
		real := false
		switch v := value.(type) {
		case string:
			real = len(v) >= secret.MinLength
		case int64:
			real = len(lang.Text(v)) >= secret.MinLength && e.book.Masking.KnowsCallers()
		case bool:
			real = e.book.Masking.KnowsCallers() // a mask would read as true
		}
		if !real {
			value = e.maskSlot(e.secrets(), key, value)
		}
		slots.Set(key, value)
	}
	return slots
}

// rememberSecretsIn learns the secrets among values that are about to be written.
func (e *Engine) rememberSecretsIn(values wire.Values) {
	rules, secrets := e.book.Masking, wire.Values{}
	//workflowcheck:ignore decode sorts them
	for name, value := range values {
		if kind := rules.Slot(name); kind != secret.Plain {
			secrets[name] = value
		}
	}
	e.learnVerdict(e.decode(secrets))
}

// learnVerdict learns the secrets among a verdict's slots, whether or not they can be written.
func (e *Engine) learnVerdict(values *lang.Dict) {
	e.memory.Gather(func(found *secret.Set) {
		for name, value := range values.All() {
			kind := e.book.Masking.Slot(name)
			if found.LearnAs(kind, name, value); kind.Secret() {
				found.AddSaid(value)
			}
		}
	})
}

func (e *Engine) maskedSlots() *lang.Dict {
	slots := lang.NewDict()
	for key, value := range e.s.Slots.All() {
		slots.Set(key, e.maskSlot(e.secrets(), key, value))
	}
	return slots
}
