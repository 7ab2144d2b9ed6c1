package lang

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/offstage/offstage/internal/lang/spell"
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
// It allows more edits than spell.Advice, so that equals finds equalto.
func suggest(name string, known []string) string {
	allowed := 1 // two edits turn a short word into another: date, safe
	if len(name) > 5 {
		allowed = 2
	}
	folded := spell.Fold(name)
	for edits := range allowed + 1 {
		for _, candidate := range known {
			if spell.Within(folded, spell.Fold(candidate), edits) {
				return fmt.Sprintf("did you mean %q?", candidate)
			}
		}
	}
	return "known: " + strings.Join(known, ", ")
}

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
