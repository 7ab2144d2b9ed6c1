package playbook

import (
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/offstage/offstage/internal/lang/spell"
)

// namespace is a kind of thing that one part of a file declares and others name.
type namespace struct{ noun, code string }

var (
	checkpointNames = namespace{"checkpoint", "unknown-checkpoint"}
	toolNames       = namespace{"tool", "unknown-tool"}
	pipelineNames   = namespace{"pipeline", "unknown-pipeline"}
	handlerNames    = namespace{"handler", "unknown-handler"}
	interruptNames  = namespace{"interrupt", "unknown-interrupt"}
	serverNames     = namespace{"MCP server", "unknown-server"}
	slotNames       = namespace{"slot", "unknown-slot"}
)

// maxCompared bounds the search for what was meant, so that a file with
// thousands of names and thousands of mistakes still loads in linear time.
const maxCompared = 1_000_000

// nameSet holds declared names in written order.
type nameSet struct {
	at     map[string]position
	names  []string
	folded [][]rune // filled when a suggestion is first needed
}

func (s *nameSet) has(name string) bool {
	_, ok := s.at[name]
	return ok
}

// add returns false if the name is already there.
func (s *nameSet) add(name string, at position) bool {
	if s.has(name) {
		return false
	}
	if s.at == nil {
		s.at = map[string]position{}
	}
	s.at[name], s.names = at, append(s.names, name)
	return true
}

// mention is a use of a name, checked once the whole file is read.
type mention struct {
	space namespace
	name  string
	at    position
}

func (l *loader) declared(space namespace) *nameSet {
	if l.spaces[space] == nil {
		l.spaces[space] = &nameSet{}
	}
	return l.spaces[space]
}

// declare records a name and reports a repeat with the given severity.
func (l *loader) declare(space namespace, name string, at position, repeat Severity) {
	if set := l.declared(space); !set.add(name, at) {
		l.add(repeat, at, "duplicate-id", fmt.Sprintf("%s %s is already declared on line %d; give this one another id",
			space.noun, quote(name), set.at[name].line))
	}
}

func (l *loader) mention(space namespace, name string, at position) {
	l.mentions = append(l.mentions, mention{space, name, at})
}

// declaration is an id that declares a name.
func declaration(space namespace, repeat Severity) shape[string] {
	return inspect(identifier, func(l *loader, n *node, name string) {
		l.declare(space, name, n.position, repeat)
	})
}

// reference is a name that the file must declare.
func reference[T ~string](space namespace) shape[T] {
	return refine(identifier, func(l *loader, n *node, name string) (T, bool) {
		l.mention(space, name, n.position)
		return T(name), true
	})
}

// resolve reports each mention of a name that nothing declares.
func (l *loader) resolve() {
	for _, m := range l.mentions {
		if set := l.declared(m.space); !set.has(m.name) {
			l.errorf(m.at, m.space.code, "unknown %s %s; %s", m.space.noun, quote(m.name), l.advice(m.name, set))
		}
	}
}

// advice says what to write in place of a name that is not in the set.
func (l *loader) advice(name string, set *nameSet) string {
	const listed = 8
	switch meant := l.suggest(name, set); {
	case meant != "" && norm.NFC.String(meant) == norm.NFC.String(name):
		return fmt.Sprintf("its accents are encoded differently on line %d, so copy the name from there", set.at[meant].line)
	case meant != "":
		return "did you mean " + quote(meant) + "?"
	case len(set.names) == 0:
		return "the file declares none"
	case len(set.names) > listed:
		return fmt.Sprintf("declared: %s and %d more", strings.Join(set.names[:listed], ", "), len(set.names)-listed)
	}
	return "declared: " + strings.Join(set.names, ", ")
}

// suggest returns the name in the set that was probably meant, or "".
func (l *loader) suggest(name string, set *nameSet) string {
	if l.compared += len(set.names); l.compared > maxCompared {
		return ""
	}
	for _, candidate := range set.names[len(set.folded):] {
		set.folded = append(set.folded, spell.Fold(norm.NFC.String(candidate)))
	}
	if i := spell.Nearest(spell.Fold(norm.NFC.String(name)), set.folded); i >= 0 {
		return set.names[i]
	}
	// A ref may have lost its journey, or have the wrong one.
	suffix := "." + name[strings.IndexByte(name, '.')+1:]
	for _, candidate := range set.names {
		if strings.HasSuffix(candidate, suffix) {
			return candidate
		}
	}
	return ""
}
