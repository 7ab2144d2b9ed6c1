package dialog

import (
	"strings"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
)

const toDirector = `A value written as ***NAME*** has been given, and is hidden from you. To use it in a tool's arguments, copy it exactly. ` +
	`A value that reads *** in the transcript has been taken already.`

const toTalker = `A value that reads *** has been given, and is hidden from you. Do not read it back or guess it; to confirm it, ask whether it was right.`

func slotHandle(key string) string { return secret.Mask + key + secret.Mask }

// directorSlots masks the slots. The caller's secrets get a handle, which the Director can give back.
func (e *Engine) directorSlots() *lang.Dict {
	here, slots := e.checkpoint(), e.maskedSlots()
	for key, value := range e.s.Slots.All() {
		_, name := splitKey(key)
		switch slot := here.Slot(name); {
		case e.lent(key):
			slots.Set(key, slotHandle(key))
		case e.book.Masking.KnowsCallers():
		case slot != nil && key == storageKey(here.Entity, name) && !slot.Authoritative && secret.Shaped(key) && !e.s.SlotInfo[key].Secret:
			slots.Set(key, value) // the first release showed it what it fills here
		}
	}
	return slots
}

// lent reports whether a slot has a handle. A credential has none, so no model can send it elsewhere.
func (e *Engine) lent(key string) bool {
	value, _ := e.s.Slots.Get(key)
	return e.book.Masking.KnowsCallers() && e.slotKind(key) != secret.Credential && lang.Equal(e.maskSlot(e.secrets(), key, value), secret.Mask)
}

// handleAdvice and maskAdvice tell the Director and the Talker what they are not shown, once there is such a thing.
func (e *Engine) handleAdvice() string { return e.onceHidden(toDirector) }
func (e *Engine) maskAdvice() string   { return e.onceHidden(toTalker) }

func (e *Engine) onceHidden(advice string) string {
	for key := range e.s.Slots.All() {
		if e.lent(key) {
			return advice
		}
	}
	return ""
}

// redeemArgs returns the Director's arguments with each slot's value in place of its handle.
// It reports false if they still hold a mask, which no backend should be sent.
func (e *Engine) redeemArgs(args *lang.Dict) (_ *lang.Dict, ok bool) {
	if !e.book.Masking.KnowsCallers() {
		return args, true
	}
	ok = true
	args, _ = lang.Map(args, func(v lang.Value) lang.Value {
		text, _ := v.(string)
		if !strings.HasPrefix(text, secret.Mask) || !strings.HasSuffix(text, secret.Mask) {
			return v
		}
		key := strings.Trim(text, "*")
		value, _ := e.s.Slots.Get(key)
		ok = ok && e.lent(key)
		return value
	}).(*lang.Dict)
	return args, ok
}

// unmaskedSlots returns the values that a verdict means. A slot's own handle repeats
// what it holds, and a mask that was copied from the transcript is no value at all.
func (e *Engine) unmaskedSlots(values *lang.Dict) *lang.Dict {
	meant := lang.NewDict()
	for name, value := range values.All() {
		key := storageKey(e.checkpoint().Entity, name)
		switch text, _ := value.(string); {
		case !e.book.Masking.KnowsCallers() || !strings.Contains(text, secret.Mask):
		case text == slotHandle(key):
			value, _ = e.s.Slots.Get(key)
		case text == secret.Mask || e.slotKind(key).Secret() || e.lent(key):
			value = nil
		}
		meant.Set(name, value)
	}
	return meant
}
