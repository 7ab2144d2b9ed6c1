package lang

import (
	"sync"

	"github.com/google/cel-go/cel"
)

type nodeKind uint8

const (
	literalNode nodeKind = iota // value
	nameNode                    // name
	callNode                    // fn(args...): every operator, lookup, filter, test and method
	andNode                     // args[0] and args[1]
	orNode                      // args[0] or args[1]
	ifNode                      // args[1] if args[0], else args[2] when there is one
	chainNode                   // args[0] links[0] args[1] links[1] args[2] ...
)

// A node is one operation of a parsed expression, in either dialect.
type node struct {
	kind   nodeKind
	start  int
	source string
	depth  int
	weight int // steps for cel-go's walk of the tree, which no function of ours can charge for

	value    Value
	name     *reference
	fn       *builtin
	links    []*builtin
	args     []*node
	keywords []string // the names of the last arguments

	// A node is planned when it is first evaluated by itself; most never are.
	planOnce sync.Once
	program  cel.Program
}

// text returns the string of a string literal.
func (n *node) text() (string, bool) {
	s, ok := n.value.(string)
	return s, ok
}

// path returns the reference that n starts from if n is only that name and constant keys, or else nil.
func (n *node) path() *reference {
	for n.fn == opMember || n.fn == opIndex {
		if _, constant := n.args[1].text(); !constant {
			return nil
		}
		n = n.args[0]
	}
	return n.name
}

// A reference is one use of a name.
type reference struct {
	token
	path     []string // the name, then the constant keys that follow it
	firstKey token    // where path[1] was written
	binding  boundness
	printed  bool // the path is the whole of a {{ }}
}

// boundness is whether a set or a for has given a name its value.
type boundness uint8

const (
	free       boundness = iota
	maybeBound           // by a set inside an if
	bound
)

// readsScope reports whether the name's value may come from the scope.
func (r *reference) readsScope() bool {
	return r.binding == free || r.binding == maybeBound && isRoot(r.text)
}
