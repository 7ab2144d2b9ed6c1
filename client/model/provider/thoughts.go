package provider

import (
	"strings"
	"unicode"
)

// thoughtTags enclose the reasoning of models whose servers leave it in the answer.
var thoughtTags = []string{"think", "thinking", "thought"}

const thinkOpens, thinkCloses = "<think>", "</think>"

// thoughtFilter drops the blocks of reasoning in an answer, however the answer is cut
// into pieces. After other words only <think> opens one, and in a JSON answer nothing does.
type thoughtFilter struct {
	json bool
	// unopened means that the server's chat template may have opened a block, so that
	// nothing is known to be the answer until that is closed. A draft there must not pass for a JSON answer.
	unopened bool

	held    string
	closer  string // of the block that is open
	dropped bool
	begun   bool
}

// pass returns as much as is known to be the answer.
func (f *thoughtFilter) pass(delta string) (answer string) {
	f.held += delta
	if f.unopened = f.unopened && (!f.json || !opensJSON(f.held)); f.unopened {
		if !strings.Contains(f.held, thinkCloses) {
			return ""
		}
		if f.unopened = false; closesUnopened(f.held) {
			f.closer, f.dropped = thinkCloses, true
		}
	}
	for {
		if f.closer != "" {
			_, after, closed := strings.Cut(f.held, f.closer)
			if !closed {
				f.held = f.held[max(0, len(f.held)-len(f.closer)):]
				return answer
			}
			f.held, f.closer = after, ""
		}
		if !f.begun && !f.begin() {
			return answer
		}
		if f.closer == "" {
			answer += f.words()
		}
		if f.closer == "" {
			return answer
		}
	}
}

// begin finds whether what is held opens a block or the answer, and reports false if it cannot tell yet.
func (f *thoughtFilter) begin() bool {
	text := strings.TrimLeftFunc(f.held, unicode.IsSpace)
	for _, tag := range thoughtTags {
		if after, opens := strings.CutPrefix(text, "<"+tag+">"); opens {
			f.held, f.closer, f.dropped = after, "</"+tag+">", true
			return true
		}
		if strings.HasPrefix("<"+tag+">", text) {
			return false
		}
	}
	if f.begun = true; f.dropped {
		f.held = text
	}
	return true
}

// words takes what is held up to the next block, or to what may be the start of one.
func (f *thoughtFilter) words() string {
	words := f.held
	if f.held = ""; f.json {
		return words
	}
	if before, after, opens := strings.Cut(words, thinkOpens); opens {
		f.held, f.closer = after, thinkCloses
		return before
	}
	if at := strings.LastIndexByte(words, '<'); at >= 0 && strings.HasPrefix(thinkOpens, words[at:]) {
		words, f.held = words[:at], words[at:]
	}
	return words
}

// rest returns what is held back. A block that never closed is dropped whole.
func (f *thoughtFilter) rest() string {
	f.unopened = false
	switch text := f.pass(""); {
	case f.closer != "":
		return text
	case f.dropped && !f.begun:
		return strings.TrimLeftFunc(f.held, unicode.IsSpace)
	default:
		return text + f.held
	}
}

// opensJSON reports whether text begins as a JSON answer does, or its code fence, or a block before it. Reasoning begins with words.
func opensJSON(text string) bool {
	text = strings.TrimLeftFunc(text, unicode.IsSpace)
	return text != "" && strings.Contains("{`<", text[:1])
}

// closesUnopened reports whether text ends a block that it did not begin.
func closesUnopened(text string) bool {
	before, _, closed := strings.Cut(text, thinkCloses)
	return closed && !strings.Contains(before, thinkOpens)
}

// whole filters a text that has all come.
func (f thoughtFilter) whole(text string) string { return f.pass(text) + f.rest() }
