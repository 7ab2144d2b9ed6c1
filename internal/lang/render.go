package lang

import (
	"cmp"
	"io"

	"github.com/flosch/pongo2/v6"
)

// A renderer answers the calls of a skeleton during one render.
type renderer struct {
	*machine
	skeleton *skeleton
	dest     destination // nil when nothing is escaped
	out      printer
	open     []openLoop
	err      error // the first failure
}

type openLoop struct {
	*loop
	values []Value
	each   variable // what the variables of every pass have in common
	state  *Dict    // the template's "loop"
	next   int
	mark   int // of the variables outside the loop
}

func (r *renderer) execute() {
	switch {
	case r.skeleton.blocks != nil:
		callbacks := pongo2.Context{"run": r.run, "test": r.test, "enter": r.enter, "next": r.next, "leave": r.leave}
		var stopped error
		panicked := r.try(func() { stopped = r.skeleton.blocks.ExecuteWriterUnbuffered(callbacks, io.Discard) })
		r.err = cmp.Or(r.err, stopped, panicked)
	case len(r.skeleton.runs) > 0:
		_, _ = r.run(0) // the failure is in r.err
	}
}

// attempt does one piece of the template and reports whether it worked. An
// error means that rendering must stop: for a tool at any failure, and for
// speech when no steps are left.
func (r *renderer) attempt(cost int, piece func()) (ok bool, stop error) {
	if cost > r.steps {
		r.err = cmp.Or[error](r.err, tooMuchWork)
		return false, r.err
	}
	r.steps -= cost
	r.site, r.read = nil, 0
	err := r.try(piece)
	if err == nil {
		return true, nil
	}
	r.err = cmp.Or(r.err, err)
	if r.mode != speechMode {
		return false, err
	}
	r.steps = max(r.steps-faultCost, 0)
	return false, nil
}

// run does consecutive steps. pongo2 needs a result to print, but text goes to r.out.
func (r *renderer) run(i int) (string, error) {
	cost := blockCost
	for _, s := range r.skeleton.runs[i] {
		ok, stop := r.attempt(cost, func() { r.step(s) })
		if stop != nil {
			return "", stop
		}
		if !ok {
			for _, name := range s.targets.names {
				r.vars.set(name, &variable{value: undefined{name}})
			}
		}
		cost = callCost + len(s.targets.names)
	}
	return "", nil
}

func (r *renderer) step(s *step) {
	switch {
	case s.value == nil && r.dest == nil:
		r.out.write(s.text)
	case s.value == nil:
		r.dest.write(r, []fragment{{value: s.text, literal: true}})
	case s.targets.names != nil:
		var v variable
		v.value, v.fragments = r.compute(s.value)
		v.origin, v.encoded = r.read, r.isEncoded(s.value)
		r.bind(s.targets, v)
	case r.dest == nil:
		r.out.write(r.text(r.eval(s.value)))
	default:
		_, fragments := r.split(s.value)
		r.dest.write(r, fragments)
	}
}

// compute evaluates n, keeping its fragments if they will matter.
func (r *renderer) compute(n *node) (Value, []fragment) {
	if r.dest == nil {
		return r.eval(n), nil
	}
	return r.split(n)
}

func (r *renderer) bind(t targets, v variable) {
	values := []Value{v.value}
	if t.unpack {
		values, v.fragments = r.unpack(v.value, len(t.names)), nil
	}
	for i, name := range t.names {
		r.charge(callCost + len(name)/bytesPerStep)
		v.value = values[i]
		r.vars.set(name, new(v))
	}
}

func (r *renderer) test(i int) (holds bool, stop error) {
	_, stop = r.attempt(blockCost, func() { holds = Truthy(r.eval(r.skeleton.tests[i])) })
	return holds, stop
}

// enter opens a loop and gives pongo2 something of the right length to count through.
func (r *renderer) enter(i int) ([]struct{}, error) {
	l := openLoop{loop: r.skeleton.loops[i], mark: r.vars.mark()}
	_, stop := r.attempt(2*blockCost, func() {
		values := r.items(r.eval(l.items))
		r.charge(2 * len(values)) // pongo2 wraps each before it starts
		l.each = variable{origin: r.read, encoded: r.isEncoded(l.items)}
		l.values = r.passing(&l, values)
		l.each.origin = r.read
	})
	r.vars.restore(l.mark)
	r.open = append(r.open, l)
	return make([]struct{}, len(l.values)), stop
}

// passing returns the values that pass the loop's "if".
func (r *renderer) passing(l *openLoop, values []Value) []Value {
	if l.filter == nil {
		return values
	}
	var kept []Value
	for _, v := range values {
		r.beginPass(l, v)
		if Truthy(r.eval(l.filter)) {
			kept = append(kept, v)
		}
	}
	return kept
}

// beginPass forgets what the last pass bound, and binds the loop's targets to v.
func (r *renderer) beginPass(l *openLoop, v Value) {
	r.vars.restore(l.mark)
	l.each.value = v
	r.bind(l.targets, l.each)
}

// next starts the next pass of the innermost loop and reports whether to render it.
func (r *renderer) next() (bool, error) {
	l := &r.open[len(r.open)-1]
	i, count := l.next, len(l.values)
	l.next++
	return r.attempt(2*blockCost, func() {
		r.site = l.items
		r.beginPass(l, l.values[i])
		if l.state == nil {
			l.state = NewDict()
		}
		l.state.Set("index", int64(i+1)).Set("index0", int64(i)).
			Set("revindex", int64(count-i)).Set("revindex0", int64(count-i-1)).
			Set("first", i == 0).Set("last", i == count-1).Set("length", int64(count)).
			Set("previtem", l.neighbour(i-1)).Set("nextitem", l.neighbour(i+1))
		r.vars.set("loop", &variable{value: l.state, origin: l.each.origin})
	})
}

func (l *openLoop) neighbour(i int) Value {
	if i < 0 || i >= len(l.values) {
		return undefined{"the item beyond the loop's end"}
	}
	return l.values[i]
}

func (r *renderer) leave() string {
	last := len(r.open) - 1
	r.vars.restore(r.open[last].mark)
	r.open = r.open[:last]
	return ""
}
