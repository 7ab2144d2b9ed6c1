package mermaid

import (
	"fmt"
	"strings"
	"unicode"
)

// maxLabel is how many characters of an author's prose are shown.
const maxLabel = 48

// brief escapes prose, cut to fit a label.
func brief(text string) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > maxLabel {
		runes = append(runes[:maxLabel-1], '…')
	}
	return escape(string(runes))
}

// escape writes as an entity every ASCII character that Mermaid, Markdown or HTML might act on.
func escape(text string) string {
	var out strings.Builder
	runes := []rune(text)
	inWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	for i, c := range runes {
		switch {
		case !unicode.IsGraphic(c):
			out.WriteByte(' ')
		case c > unicode.MaxASCII, inWord(i), strings.ContainsRune(" ,'?!=/", c),
			strings.ContainsRune("_.-", c) && inWord(i-1) && inWord(i+1):
			out.WriteRune(c)
		default:
			fmt.Fprintf(&out, "#%d;", c)
		}
	}
	// Mermaid takes any line that holds "direction TB" for a statement, even in quotes.
	return strings.ReplaceAll(out.String(), "direction ", "direction#32;")
}
