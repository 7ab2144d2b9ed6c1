package lang

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// Error is a mistake in the source of a template or an expression.
type Error struct {
	Offset int    // in bytes, from the start of the source
	Msg    string // what is wrong and, where that is known, what to write
}

func (e *Error) Error() string { return e.Msg }

// reject abandons compiling. As in text/template, the panic stays inside the package.
func reject(offset int, format string, args ...any) {
	panic(&Error{Offset: offset, Msg: fmt.Sprintf(format, args...)})
}

// catchRejection, when deferred, turns reject's panic into *err.
func catchRejection(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		*err = &Error{Msg: fmt.Sprint(internalError, r)}
	}
}

// internalError starts the message of any panic that was not meant.
const internalError = "internal error: "

// A fault is why an evaluation failed. It names types and never values, which may be secrets.
type fault string

func (f fault) Error() string { return string(f) }

// faultf builds the value to panic with.
func faultf(format string, args ...any) fault { return fault(fmt.Sprintf(format, args...)) }

// suggest words the advice for an unknown name: the nearest known one, or else all of them.
func suggest(name string, known []string) string {
	best, bestDistance := "", min(len(name)/3+2, 4)
	for _, candidate := range known {
		if d := distance(strings.ToLower(excerpt(name)), candidate); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "known: " + strings.Join(known, ", ")
}

// distance counts the single-byte edits between a and b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		replaced := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				replaced++
			}
			replaced, row[j+1] = row[j+1], min(replaced, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

func sortedNames[T any](table map[string]T) []string { return slices.Sorted(maps.Keys(table)) }

// excerpt shortens source text to one line of a message.
func excerpt(source string) string {
	const most = 80
	if len(source) > most {
		end := most
		for end > 0 && !utf8.RuneStart(source[end]) {
			end--
		}
		source = source[:end] + "..."
	}
	if strings.ContainsAny(source, "\r\n") {
		return strings.Join(strings.Fields(source), " ")
	}
	return source
}
