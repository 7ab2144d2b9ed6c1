package lang

// A shadowMap is a map whose writes can be undone back to a mark, which is how
// names go out of scope both while parsing and while rendering.
type shadowMap[T any] struct {
	current map[string]T
	undo    []shadowed[T]
}

type shadowed[T any] struct {
	name     string
	previous T
}

// get returns the zero T for a name that is not set.
func (s *shadowMap[T]) get(name string) T { return s.current[name] }

func (s *shadowMap[T]) set(name string, v T) {
	if s.current == nil {
		s.current = map[string]T{}
	}
	s.undo = append(s.undo, shadowed[T]{name, s.current[name]})
	s.current[name] = v
}

func (s *shadowMap[T]) mark() int { return len(s.undo) }

func (s *shadowMap[T]) restore(mark int) {
	for i := len(s.undo) - 1; i >= mark; i-- {
		s.current[s.undo[i].name] = s.undo[i].previous
	}
	s.undo = s.undo[:mark]
}

// locals tracks the names that set and for have bound at the parser's position.
type locals struct {
	certain, possible shadowMap[bool]
}

func (l *locals) bind(names ...string) {
	for _, name := range names {
		l.certain.set(name, true)
		l.possible.set(name, true)
	}
}

func (l *locals) state(name string) boundness {
	switch {
	case l.certain.get(name):
		return bound
	case l.possible.get(name):
		return maybeBound
	}
	return free
}

// inBranch parses a branch of an if. What it binds lives on, if it ran.
func (l *locals) inBranch(parse func()) {
	mark := l.certain.mark()
	parse()
	l.certain.restore(mark)
}

// inLoop parses the body of a for. What it binds ends with it.
func (l *locals) inLoop(parse func()) {
	mark := l.possible.mark()
	l.inBranch(parse)
	l.possible.restore(mark)
}
