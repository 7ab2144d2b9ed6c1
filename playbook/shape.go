package playbook

import (
	"fmt"
	"strings"
)

// shape is a kind of value in a file: how to read it, and its JSON Schema. A
// format is a tree of shapes, so the loader and the schema cannot drift apart.
type shape[T any] struct {
	// read returns false if n gives no value, having reported any mistake.
	read     func(l *loader, n *node) (T, bool)
	describe func(c *catalog) schema
}

// schema is a piece of JSON Schema.
type schema = map[string]any

func fixed(s schema) func(*catalog) schema { return func(*catalog) schema { return s } }

// refine makes a shape that checks or converts what s has read.
func refine[T, U any](s shape[T], then func(l *loader, n *node, v T) (U, bool)) shape[U] {
	return shape[U]{describe: s.describe, read: func(l *loader, n *node) (u U, ok bool) {
		if v, ok := s.read(l, n); ok {
			return then(l, n, v)
		}
		return u, false
	}}
}

// inspect is refine for a step that keeps the value, whatever it reports or records.
func inspect[T any](s shape[T], look func(l *loader, n *node, v T)) shape[T] {
	return refine(s, func(l *loader, n *node, v T) (T, bool) {
		look(l, n, v)
		return v, true
	})
}

// convert is refine for a step that cannot fail.
func convert[T, U any](s shape[T], to func(T) U) shape[U] {
	return refine(s, func(_ *loader, _ *node, v T) (U, bool) { return to(v), true })
}

// byKind reads a node of the given kind as s and any other as otherwise.
func byKind[T any](kind nodeKind, s, otherwise shape[T]) shape[T] {
	return shape[T]{
		read: func(l *loader, n *node) (T, bool) {
			if n.kind == kind {
				return s.read(l, n)
			}
			return otherwise.read(l, n)
		},
		describe: func(c *catalog) schema {
			return schema{"anyOf": []schema{otherwise.describe(c), s.describe(c)}}
		},
	}
}

// deferred accepts what s describes but keeps the node, to be read once more of the file is known.
func deferred[T any](s shape[T]) shape[*node] {
	return shape[*node]{describe: s.describe, read: func(_ *loader, n *node) (*node, bool) { return n, true }}
}

// expect reports n unless ok. The message names n's kind and never its value.
func (l *loader) expect(ok bool, n *node, want string) bool {
	if !ok && !n.broken {
		l.add(SeverityError, n.position, "type", n.mustBe(want))
	}
	return ok
}

func (n *node) mustBe(want string) string {
	return fmt.Sprintf("%s must be %s, but it is %v", n.label(), want, n.kind)
}

// listOf is a list of items. An empty one reads as nil.
func listOf[T any](item shape[T]) shape[[]T] {
	return shape[[]T]{
		describe: func(c *catalog) schema { return schema{"type": "array", "items": item.describe(c)} },
		read: func(l *loader, n *node) (list []T, ok bool) {
			if !l.expect(n.kind == listNode, n, `a list ([a, b], or lines that start with "- ")`) {
				return nil, false
			}
			for _, child := range n.children {
				if v, ok := item.read(l, child); ok {
					list = append(list, v)
				}
			}
			return list, true
		},
	}
}

// mapOf is a mapping whose keys the author names, read in order into a list.
func mapOf[T, U any](value shape[T], entry func(key string, v T) U) shape[[]U] {
	return shape[[]U]{
		describe: func(c *catalog) schema { return schema{"type": "object", "additionalProperties": value.describe(c)} },
		read: func(l *loader, n *node) (list []U, ok bool) {
			if _, ok := mapping.read(l, n); !ok {
				return nil, false
			}
			for _, child := range n.children {
				if !l.checkName(child.keyAt, "a name under "+n.label(), child.key) {
					continue
				}
				if v, ok := value.read(l, child); ok {
					list = append(list, entry(child.key, v))
				}
			}
			return list, true
		},
	}
}

// filled is a list or mapping that holds at least one thing.
func filled[T any](s shape[[]T], thing string) shape[[]T] {
	checked := inspect(s, func(l *loader, n *node, _ []T) {
		if len(n.children) == 0 {
			l.errorf(n.position, "value", "%s needs at least one %s", n.label(), thing)
		}
	})
	checked.describe = func(c *catalog) schema { return extend(s.describe(c), schema{"minItems": 1, "minProperties": 1}) }
	return checked
}

// oneOrMore is a list of items, or a single one on its own.
func oneOrMore[T any](item shape[T]) shape[[]T] {
	return byKind(listNode, listOf(item), convert(item, func(v T) []T { return []T{v} }))
}

// orBlank reads empty text as no value, which is how SuperDialog writes an unset one.
func orBlank[T any](s shape[T]) shape[T] {
	return shape[T]{describe: s.describe, read: func(l *loader, n *node) (v T, ok bool) {
		if n.kind <= textNode && strings.TrimSpace(n.text) == "" {
			return v, false
		}
		return s.read(l, n)
	}}
}
