package playbook

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/offstage/offstage/internal/lang"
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

const maxNameLength = 256

var (
	// anything is JSON data of any kind.
	anything = shape[lang.Value]{
		describe: fixed(schema{}),
		read:     func(_ *loader, n *node) (lang.Value, bool) { return n.value(), !n.broken },
	}

	// mapping is a mapping of anything, kept as a node.
	mapping = shape[*node]{
		describe: fixed(schema{"type": "object"}),
		read: func(l *loader, n *node) (*node, bool) {
			return n, l.expect(n.kind == mapNode, n, "a mapping (name: value)")
		},
	}

	// text is any scalar, as it is written.
	text = shape[string]{
		describe: fixed(schema{"type": []string{"string", "number", "boolean", "null"}}),
		read: func(l *loader, n *node) (string, bool) {
			return n.text, !n.broken && l.expect(n.kind < listNode, n, "text")
		},
	}
	texts = listOf(text)

	// identifier is text that names something.
	identifier = refine(text, func(l *loader, n *node, s string) (string, bool) {
		return s, l.checkName(n.position, n.label(), s)
	})
	identifiers = listOf(identifier)

	boolean = shape[bool]{
		describe: fixed(schema{"anyOf": []schema{{"type": "boolean"}, anyCase(truthWords), {"enum": []int{0, 1}}}}),
		read: func(l *loader, n *node) (bool, bool) {
			i := slices.Index(truthWords, strings.ToLower(strings.TrimSpace(n.text)))
			return i%2 == 1, l.expect(i >= 0, n, "true or false")
		},
	}
	truthWords = []string{"false", "true", "no", "yes", "off", "on", "0", "1"}
)

func (l *loader) checkName(at position, label, name string) bool {
	switch {
	case strings.TrimSpace(name) == "":
		l.errorf(at, "value", "%s cannot be empty", label)
	case len(name) > maxNameLength:
		l.errorf(at, "value", "%s is longer than %d bytes", label, maxNameLength)
	case strings.ContainsFunc(name, unicode.IsControl):
		l.errorf(at, "value", "%s cannot hold a line break or another control character", label)
	default:
		return true
	}
	return false
}

// matching is text of a given pattern, which want puts in words.
func matching(pattern, want string) shape[string] {
	re := regexp.MustCompile(pattern)
	s := refine(identifier, func(l *loader, n *node, s string) (string, bool) {
		ok := re.MatchString(s)
		if !ok {
			l.errorf(n.position, "value", "%s must be %s, not %s", n.label(), want, quote(s))
		}
		return s, ok
	})
	s.describe = fixed(schema{"type": "string", "pattern": pattern})
	return s
}

// choice is one of the listed values, in any letter case.
func choice[T ~string](values ...T) shape[T] {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = string(v)
	}
	s := refine(text, func(l *loader, n *node, s string) (T, bool) {
		for _, v := range values {
			if strings.EqualFold(strings.TrimSpace(s), string(v)) {
				return v, true
			}
		}
		l.errorf(n.position, "value", "%s must be %s, not %s", n.label(), either(names), quote(s))
		return "", false
	})
	s.describe = fixed(schema{"anyOf": []schema{{"enum": names}, anyCase(names)}})
	return s
}

// anyCase matches the words in any letter case, for which JSON Schema has no flag.
func anyCase(words []string) schema {
	var pattern strings.Builder
	for _, c := range strings.Join(words, "|") {
		if unicode.IsLetter(c) {
			fmt.Fprintf(&pattern, "[%c%c]", unicode.ToLower(c), unicode.ToUpper(c))
		} else {
			pattern.WriteRune(c)
		}
	}
	return schema{"type": "string", "pattern": "^(" + pattern.String() + ")$"}
}

var decimal = regexp.MustCompile(`^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*$`)

// number is a number from least to most, quoted or not. jsonType is "number" or "integer".
func number(jsonType, noun string, least, most float64) shape[float64] {
	want := fmt.Sprintf("%s from %s to %s", noun,
		strconv.FormatFloat(least, 'f', -1, 64), strconv.FormatFloat(most, 'f', -1, 64))
	return shape[float64]{
		describe: fixed(schema{"type": []string{jsonType, "string"}, "minimum": least, "maximum": most, "pattern": decimal.String()}),
		read: func(l *loader, n *node) (float64, bool) {
			if !l.expect(n.kind == numberNode || n.kind == textNode, n, noun) {
				return 0, false
			}
			v, err := strconv.ParseFloat(strings.TrimSpace(n.text), 64)
			if err != nil || !decimal.MatchString(n.text) || v < least || v > most || jsonType == "integer" && v != math.Trunc(v) {
				l.errorf(n.position, "value", "%s must be %s, not %s", n.label(), want, quote(n.text))
				return 0, false
			}
			return v, true
		},
	}
}

func integer(least, most int) shape[int] {
	return convert(number("integer", "a whole number", float64(least), float64(most)), func(v float64) int { return int(v) })
}

// maxSeconds is ten years, so that any sum of a few durations fits a Temporal timer.
const maxSeconds = 10 * 365 * 24 * 60 * 60

func seconds(least float64) shape[Seconds] {
	return convert(number("number", "a number of seconds", least, maxSeconds), func(v float64) Seconds { return Seconds(v) })
}

var (
	count          = integer(0, 1_000_000)
	duration       = seconds(0.001)
	durationOrZero = seconds(0)
)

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
	checked := refine(s, func(l *loader, n *node, v []T) ([]T, bool) {
		if len(n.children) == 0 {
			l.errorf(n.position, "value", "%s needs at least one %s", n.label(), thing)
		}
		return v, true
	})
	checked.describe = func(c *catalog) schema { return extend(s.describe(c), schema{"minItems": 1, "minProperties": 1}) }
	return checked
}

// oneOrMore is a list of items, or a single one on its own.
func oneOrMore[T any](item shape[T]) shape[[]T] {
	return byKind(listNode, listOf(item), convert(item, func(v T) []T { return []T{v} }))
}

// distinct keeps the first item that has each key, in place.
func distinct[T any, K comparable](items []T, key func(T) K) []T {
	seen := make(map[K]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		k := key(item)
		repeat := seen[k]
		seen[k] = true
		return repeat
	})
}

func itself[T any](v T) T { return v }
