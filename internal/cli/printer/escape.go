package printer

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// unsafe reports whether r could move a terminal's cursor, give it a command,
// or reorder the text around it.
func unsafe(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Escape makes text safe to print on one line of a terminal, by writing its
// control characters as Go would.
func Escape(text string) string {
	return replaceUnsafe(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// Reason is Escape for an error's text, whose lines are causes that were joined.
func Reason(text string) string {
	return Escape(strings.ReplaceAll(strings.TrimSpace(text), "\n", "; "))
}

// EscapeLines is Escape for each line of text.
func EscapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n")
}

// EscapeJSON escapes the control characters that JSON allows in a string. The
// result is the same value.
func EscapeJSON(text string) string {
	return replaceUnsafe(text, func(r rune) string {
		if r < ' ' { // only ever white space between tokens
			return string(r)
		}
		return fmt.Sprintf(`\u%04x`, r)
	})
}

func replaceUnsafe(text string, with func(rune) string) string {
	var b strings.Builder
	for _, r := range text {
		if unsafe(r) {
			b.WriteString(with(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
