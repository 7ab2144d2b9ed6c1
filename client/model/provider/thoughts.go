package provider

import (
	"strings"
	"unicode"
)

// thoughtTags enclose the reasoning of models whose servers leave it in the answer.
var thoughtTags = []string{"think", "thinking", "thought"}

// thoughtFilter drops the blocks of reasoning that open an answer, however the
// answer is cut into pieces. A tag that comes after other words is text.
type thoughtFilter struct {
	held    string
	closer  string // of the block that is open
	dropped bool
	begun   bool
}

// pass returns as much as is known to be the answer.
func (f *thoughtFilter) pass(delta string) string {
	if f.begun {
		return delta
	}
	for f.held += delta; ; {
		if f.closer != "" {
			_, after, closed := strings.Cut(f.held, f.closer)
			if !closed {
				f.held = f.held[max(0, len(f.held)-len(f.closer)):]
				return ""
			}
			f.held, f.closer = after, ""
		}
		text := strings.TrimLeftFunc(f.held, unicode.IsSpace)
		for _, tag := range thoughtTags {
			if after, opens := strings.CutPrefix(text, "<"+tag+">"); opens {
				f.held, f.closer, f.dropped = after, "</"+tag+">", true
			} else if strings.HasPrefix("<"+tag+">", text) {
				return ""
			}
		}
		if f.closer == "" {
			return f.rest()
		}
	}
}

// rest returns what is held back. A block that never closed is dropped whole.
func (f *thoughtFilter) rest() string {
	text := f.held
	f.held, f.begun = "", true
	switch {
	case f.closer != "":
		return ""
	case f.dropped:
		return strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	return text
}

func withoutThoughts(text string) string {
	var f thoughtFilter
	return f.pass(text) + f.rest()
}
