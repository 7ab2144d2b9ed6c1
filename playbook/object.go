package playbook

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang/spell"
)

// object is a mapping with known keys. define lists them by calling required,
// optional and their kin. It runs once with no file, to describe the object,
// and then for each mapping that is read; a value that it sets beforehand is
// that key's default. noun names the object in messages: "a tool".
func object[T any](noun string, define func(f *fields, v *T)) shape[*T] {
	return shape[*T]{
		describe: func(c *catalog) schema { return c.define(noun, func(f *fields) { define(f, new(T)) }) },
		read: func(l *loader, n *node) (*T, bool) {
			if !l.expect(n.kind == mapNode, n, "a mapping (key: value)") {
				return nil, false
			}
			v := new(T)
			l.origin[v] = n
			define(l.match(n, l.catalog.objects[noun]), v)
			return v, true
		},
	}
}

// orEmpty lets an object be left blank, which reads as one with no keys.
func orEmpty[T any](s shape[*T]) shape[*T] {
	return byKind(nullNode, shape[*T]{
		describe: fixed(schema{"type": "null"}),
		read: func(l *loader, n *node) (*T, bool) {
			empty := *n
			empty.kind = mapNode
			return s.read(l, &empty)
		},
	}, s)
}

// byValue reads an object into a value rather than a pointer.
func byValue[T any](s shape[*T]) shape[T] { return convert(s, func(v *T) T { return *v }) }

// fields is one object being read or described.
type fields struct {
	*objectType
	// When reading: the mapping, and its value for each of the type's keys.
	*loader
	node   *node
	values []*node
	// When describing.
	into *catalog
}

// objectType is what describing an object found.
type objectType struct {
	noun       string
	keys       []string
	folded     [][]rune
	properties schema
	needed     []string
	// open is set for an object whose other keys are nobody's mistake.
	open bool
}

// describing is true when there is no file. Checks across keys return early on it.
func (f *fields) describing() bool { return f.into != nil }

// given returns the value written for a key, or nil if it is absent or null.
func (f *fields) given(key string) *node {
	if f.describing() {
		return nil
	}
	if n := f.values[slices.Index(f.keys, key)]; n != nil && (n.kind != nullNode || n.broken) {
		return n
	}
	return nil
}

// optional reads a key into dst, which keeps its default if the key is absent or null.
func optional[T any](f *fields, key string, dst *T, s shape[T], doc string) {
	if f.describing() {
		f.declareKey(key, schema{"anyOf": []schema{s.describe(f.into), {"type": "null"}}}, doc, *dst)
	} else if n := f.given(key); n != nil {
		if v, ok := s.read(f.loader, n); ok {
			*dst = v
		}
	}
}

// required reads a key that must be there.
func required[T any](f *fields, key string, dst *T, s shape[T], doc string) {
	switch {
	case f.describing():
		f.declareKey(key, s.describe(f.into), doc, nil)
		f.needed = append(f.needed, key)
	case f.given(key) == nil:
		f.errorf(f.node.find(key), "missing-key", "%s needs %q: %s", f.noun, key, strings.ToLower(doc[:1])+strings.TrimSuffix(doc[1:], "."))
	default:
		optional(f, key, dst, s, doc)
	}
}

// ignored accepts keys that mean nothing here.
func (f *fields) ignored(keys ...string) {
	if f.describing() {
		for _, key := range keys {
			f.declareKey(key, schema{}, "Accepted and ignored.", nil)
		}
	}
}

// inert accepts keys that do something in later SuperDialog releases, and warns that here they do not.
func (f *fields) inert(keys ...string) {
	f.ignored(keys...)
	f.noEffect("in offstage", keys...)
}

// noEffect warns of each of the keys that is given a value.
func (f *fields) noEffect(where string, keys ...string) {
	for _, key := range keys {
		if n := f.given(key); n.filled() {
			f.warnf(n.keyAt, "no-effect", "%q has no effect %s", key, where)
		}
	}
}

// allowOthers accepts any key that is not listed.
func (f *fields) allowOthers() {
	if f.describing() {
		f.open = true
	}
}

func (t *objectType) declareKey(key string, s schema, doc string, fallback any) {
	s = extend(s, schema{"description": doc})
	if v := reflect.ValueOf(fallback); v.IsValid() && !v.IsZero() && v.Kind() != reflect.Struct && v.Kind() != reflect.Pointer {
		s["default"] = fallback
	}
	t.keys, t.folded, t.properties[key] = append(t.keys, key), append(t.folded, spell.Fold(key)), s
}

func extend(base, more schema) schema {
	s := maps.Clone(base)
	maps.Copy(s, more)
	return s
}

// match pairs a mapping's entries with an object's keys and reports those left over.
func (l *loader) match(n *node, t *objectType) *fields {
	f := &fields{objectType: t, loader: l, node: n, values: make([]*node, len(t.keys))}
	for _, child := range n.children {
		if i := slices.Index(t.keys, child.key); i >= 0 {
			f.values[i] = child
		} else if !t.open && !strings.HasPrefix(child.key, "x-") {
			f.unknown(child)
		}
	}
	return f
}

// harmless keys only describe a thing, so nothing is lost when a misplaced one is ignored.
var harmless = []string{"name", "description", "id", "type"}

// otherWords are near misses that spelling does not find.
var otherWords = map[string]string{"once": "run_once", "retries": "retry"}

func (f *fields) unknown(n *node) {
	severity := f.catalog.slip
	prefix := "unknown key " + quote(n.key) + " in " + f.noun
	meant := spell.Nearest(spell.Fold(n.key), f.folded)
	if meant < 0 {
		meant = slices.Index(f.keys, otherWords[strings.ToLower(n.key)])
	}
	homes := f.catalog.homes[n.key]
	switch {
	case strings.HasPrefix(n.key, "\u00a0"):
		f.add(SeverityError, n.keyAt, "unknown-key", "this line is indented with no-break spaces; use ordinary ones")
	case n.afterComma:
		f.add(severity, n.keyAt, "unknown-key", prefix+"; inside {...} a comma ends a value, so put quotes around text that holds one")
	case meant >= 0:
		f.add(severity, n.keyAt, "unknown-key", prefix+"; did you mean "+quote(f.keys[meant])+"?")
		if severity == SeverityError && f.values[meant] == nil {
			f.values[meant] = n // read on as if it were right, so that one slip is one message
		}
	case homes != nil && !slices.Contains(harmless, n.key):
		f.add(severity, n.keyAt, "unknown-key", prefix+"; it belongs in "+either(homes))
	default:
		f.add(f.catalog.unknown, n.keyAt, "unknown-key", prefix+`; expected `+either(f.keys)+`, or a name that starts with "x-"`)
	}
}
