package lang

import "fmt"

type mode uint8

const (
	exprMode mode = iota
	toolMode
	speechMode
)

// A machine is the state of one evaluation or one render.
type machine struct {
	meter
	mode    mode
	scope   *Dict
	hideEnv bool
	vars    shadowMap[*variable]
	site    *node // what is being evaluated, for messages
	boxed   box   // the machine itself, for CEL

	// read gathers where the values loaded so far came from. declared tells
	// the two kinds of env value apart, and is nil unless a URL is being built.
	read     origin
	declared func(envName string) bool
}

// A variable is a name bound by set or for.
type variable struct {
	value     Value
	origin    origin
	encoded   bool       // see machine.isEncoded
	fragments []fragment // how a set put the value together, when escaping
}

// origin is the set of sources that a value was computed from.
type origin uint8

const (
	fromDeclaredEnv origin = 1 << iota
	fromResults            // results, or an env value that one has replaced
	fromCaller             // slots, args, event and anything else
)

func newMachine(mode mode, scope *Dict) *machine {
	m := &machine{meter: meter{steps: maxSteps, maxText: maxTextBytes}, mode: mode, scope: scope}
	m.boxed.value = m
	return m
}

func (m *machine) load(ref *reference) Value {
	if ref.binding != free {
		m.scan(len(ref.text))
		if v := m.vars.get(ref.text); v != nil {
			m.read |= v.origin
			return v.value
		}
	}
	if !ref.readsScope() || m.hideEnv && ref.text == "env" {
		return m.missing()
	}
	v, ok := m.scope.Get(ref.text)
	if m.declared != nil {
		m.read |= m.originOf(ref, v)
	}
	if !ok {
		return m.missing()
	}
	return v
}

func (m *machine) originOf(ref *reference, root Value) origin {
	switch {
	case ref.text != "env" && ref.text != "results":
		return fromCaller
	case ref.text == "results" || len(ref.path) == 1:
		return fromResults
	}
	env, _ := root.(*Dict)
	if _, set := env.Get(ref.path[1]); set && !m.declared(ref.path[1]) {
		return fromResults
	}
	return fromDeclaredEnv
}

// missing is the value of something absent.
func (m *machine) missing() Value {
	if m.mode == exprMode {
		return nil
	}
	return undefined{m.site.source}
}

// try runs f and returns its fault, if any, with the source that caused it.
func (m *machine) try(f func()) (err error) {
	defer func() {
		if r := recover(); r != nil {
			if err = asFault(r); m.site != nil {
				err = fmt.Errorf("%s: %w", excerpt(m.site.source), err)
			}
		}
	}()
	f()
	return nil
}

func asFault(recovered any) fault {
	if f, ok := recovered.(fault); ok {
		return f
	}
	return fault(fmt.Sprint(internalError, recovered))
}
