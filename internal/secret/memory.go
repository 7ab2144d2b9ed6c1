package secret

import "github.com/offstage/offstage/internal/lang"

// Memory is the secrets that a session knows: those that its state holds now,
// and those that it met recently.
type Memory struct {
	rules  Rules
	recent *Recent
	held   func(into *Set)
	known  *Set // nil until it is needed
}

// NewMemory returns a Memory that keeps recent, a part of the session's state,
// up to date. held adds the secrets that the rest of the state holds.
func NewMemory(rules Rules, recent *Recent, held func(into *Set)) *Memory {
	return &Memory{rules: rules, recent: recent, held: held}
}

// Known returns them all. Callers must not add to the Set.
func (m *Memory) Known() *Set {
	if m.known == nil {
		m.known = NewSet(*m.recent...).Under(m.rules)
		m.held(m.known)
	}
	return m.known
}

// Changed must be called when the secrets that the state holds have changed.
func (m *Memory) Changed() { m.known = nil }

// Remember keeps secrets masked for a while after whatever held them is gone.
func (m *Memory) Remember(secrets []string) {
	if len(secrets) > 0 {
		*m.recent, m.known = m.recent.With(secrets), nil
	}
}

// Learn remembers the secrets that Set.Learn finds in v.
func (m *Memory) Learn(v lang.Value) { m.Gather(func(found *Set) { found.Learn(v) }) }

// Hear remembers the secrets that Set.Hear finds in v.
func (m *Memory) Hear(v lang.Value) { m.Gather(func(found *Set) { found.Hear(v) }) }

// Gather remembers the secrets that add puts in an empty Set.
func (m *Memory) Gather(add func(found *Set)) {
	found := NewSet().Under(m.rules)
	add(found)
	m.Remember(found.Values())
}
