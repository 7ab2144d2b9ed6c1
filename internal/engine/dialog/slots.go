package dialog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// Who wrote a slot or made a move.
const (
	byDirector = "director"
	byExpr     = "expr"
	byPolicy   = "policy"
	byTool     = "tool"
	byHost     = "host"
)

// maxSlotBytes bounds all slots together, so that the state can always be carried.
const maxSlotBytes = 1 << 20

// write is a value on its way into a slot.
type write struct {
	entity, name string
	value        lang.Value
	status       wire.SlotStatus
	by           string
	secret       bool
}

func storageKey(entity, name string) string {
	if entity == playbook.Caller {
		return name
	}
	return entity + ":" + name
}

func splitKey(key string) (entity, name string) {
	if entity, name, ok := strings.Cut(key, ":"); ok {
		return entity, name
	}
	return playbook.Caller, key
}

// holds reports whether the slot already has that value.
func (e *Engine) holds(key string, value lang.Value) bool {
	old, ok := e.s.Slots.Get(key)
	return ok && lang.Equal(old, value)
}

func (e *Engine) writeSlot(w write) { e.writeSlots([]write{w}) }

// writeSlots makes writes that arrive together. Their events get their values
// last, so that a secret in one is masked in all, and the session's secrets are
// gathered only once.
func (e *Engine) writeSlots(writes []write) {
	type written struct {
		event int
		key   string
		value lang.Value
	}
	var made []written
	for _, w := range e.ordered(writes) {
		key := storageKey(w.entity, w.name)
		changed := !e.holds(key, w.value)
		if changed && !e.setSlot(key, w) {
			continue
		}
		info := e.s.SlotInfo[key]
		if info.Status != wire.Confirmed && info.Status != w.status {
			info.Status, info.Version = w.status, e.s.Journal.Version+1
			e.s.SlotInfo[key] = info
		}
		made = append(made, written{len(e.s.Journal.Events), key, w.value})
		e.record(wire.Event{Type: wire.EventSlotWrite, Key: w.name, Entity: w.entity, By: w.by, Status: lang.AppendJSON(nil, string(w.status))})
		if changed {
			e.invalidate(w)
		}
	}
	for _, w := range made {
		e.s.Journal.Events[w.event].Value = lang.AppendJSON(nil, e.maskSlot(e.secrets(), w.key, w.value))
	}
}

// setSlot gives a slot a new value, and reports whether there was room for it.
func (e *Engine) setSlot(key string, w write) bool {
	size := len(key) + len(lang.AppendJSON(nil, w.value))
	total := e.s.SlotBytes - e.s.SlotInfo[key].Bytes + size
	if total > maxSlotBytes {
		e.degrade("slots", fmt.Sprintf("%.80s was not written: a session's slots may take %d KiB", key, maxSlotBytes>>10))
		return false
	}
	e.s.Slots.Set(key, w.value)
	e.s.SlotBytes, e.s.SlotInfo[key] = total, slotInfo{Bytes: size, Secret: w.secret}
	e.rememberSlot(key, w)
	return true
}

// invalidate removes the slots and results that depend on the slot that w changed.
func (e *Engine) invalidate(w write) {
	for _, name := range e.invalidates(w.name) {
		if name != w.name {
			e.removeSlot(storageKey(w.entity, name))
		}
		e.removeResult(name)
	}
}

func (e *Engine) removeSlot(key string) {
	if _, held := e.s.SlotInfo[key]; held {
		e.judgedAt = 0
	}
	e.s.SlotBytes -= e.s.SlotInfo[key].Bytes
	e.s.Slots.Delete(key)
	delete(e.s.SlotInfo, key)
}

func (e *Engine) invalidates(name string) []string {
	if slot := e.book.Slot(name); slot != nil {
		return slot.Invalidates
	}
	return nil
}

// ordered keeps the order of writes, except that each comes after any that
// would invalidate it.
func (e *Engine) ordered(writes []write) []write {
	invalidators := map[string][]int{}
	for i, w := range writes {
		for _, name := range e.invalidates(w.name) {
			key := storageKey(w.entity, name)
			invalidators[key] = append(invalidators[key], i)
		}
	}
	if len(invalidators) == 0 {
		return writes
	}
	out, visited := make([]write, 0, len(writes)), make([]bool, len(writes))
	var visit func(i int)
	visit = func(i int) {
		if visited[i] {
			return
		}
		visited[i] = true
		for _, before := range invalidators[storageKey(writes[i].entity, writes[i].name)] {
			visit(before)
		}
		out = append(out, writes[i])
	}
	for i := range writes {
		visit(i)
	}
	return out
}

// writeHostSlots writes values by storage key, uncast.
func (e *Engine) writeHostSlots(values wire.Values, status wire.SlotStatus) {
	var writes []write
	for key, value := range e.decode(values).All() {
		if value != nil {
			entity, name := splitKey(key)
			writes = append(writes, write{entity: entity, name: name, value: value, status: status, by: byHost})
		}
	}
	e.writeSlots(writes)
}

// decode turns wire values into the engine's, sorted by name.
func (e *Engine) decode(values wire.Values) *lang.Dict {
	out := lang.NewDict()
	//workflowcheck:ignore sorted
	for _, name := range slices.Sorted(maps.Keys(values)) {
		var value lang.Value
		raw, err := json.Marshal(values[name])
		if err == nil {
			value, err = lang.ParseJSON(raw)
		}
		if err != nil {
			e.degrade("input", fmt.Sprintf("the value of %.80s was dropped: %v", name, err))
			continue
		}
		out.Set(name, value)
	}
	return out
}

// writeSet writes a rule's set values.
func (e *Engine) writeSet(rule *playbook.Rule, by string) {
	for name, value := range rule.Set.All() {
		e.writeSlot(write{entity: e.checkpoint().Entity, name: name, value: value, status: wire.Confirmed, by: by})
	}
}

// gate returns a slot's gate at the current checkpoint.
func (e *Engine) gate(name string) playbook.Gate {
	slot := e.checkpoint().Slot(name)
	if slot == nil {
		slot = e.book.Slot(name)
	}
	if slot != nil && slot.Gate != "" {
		return slot.Gate
	}
	return e.checkpoint().Gate
}

// unmet returns the required slots that keep a rule from being taken.
func (e *Engine) unmet(rule *playbook.Rule) (missing, unconfirmed []string) {
	for _, name := range rule.Requires {
		key := storageKey(e.checkpoint().Entity, name)
		slot := cmp.Or(e.checkpoint().Slot(name), e.book.Slot(name))
		if !e.filled(key, slot != nil && slot.AllowEmpty || slices.Contains(rule.MayBeBlank, name)) {
			missing = append(missing, name)
		} else if e.gate(name) == playbook.Hard && e.s.SlotInfo[key].Status != wire.Confirmed {
			unconfirmed = append(unconfirmed, name)
		}
	}
	return missing, unconfirmed
}

func (e *Engine) ready(rule *playbook.Rule) bool {
	missing, unconfirmed := e.unmet(rule)
	return len(missing)+len(unconfirmed) == 0
}

func (e *Engine) filled(key string, mayBeBlank bool) bool {
	value, _ := e.s.Slots.Get(key)
	return value != nil && (mayBeBlank || !e.missing(value))
}

// missing reports whether a value that is required has not been given. Models
// write "" for what the caller has yet to say.
func (e *Engine) missing(value lang.Value) bool {
	return value == nil || e.version.BlankIsMissing() && lang.Blank(value)
}
