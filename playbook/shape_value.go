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
	texts   = listOf(text)
	trimmed = convert(text, strings.TrimSpace)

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
