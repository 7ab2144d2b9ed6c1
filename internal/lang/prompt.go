package lang

import (
	"regexp"
	"strings"
)

// RenderPrompt is RenderSpeech for a model's instructions. Each value is Contained, so
// only the template's own text can open a section.
func (t *Template) RenderPrompt(scope *Dict) (string, error) {
	m := newMachine(speechMode, scope)
	m.hideEnv, m.numerals = true, Field[[]string](scope, NumeralsKey)
	return t.render(m, promptDestination{})
}

type promptDestination struct{}

func (promptDestination) write(r *renderer, fragments []fragment) {
	for _, f := range fragments {
		text := r.text(f.value)
		if !f.literal {
			text = contain(text, startsLine(r.out.buf))
		}
		r.out.write(text)
	}
}

// startsLine reports whether the last line of buf is blank so far.
func startsLine(buf []byte) bool {
	end := len(buf)
	for end > 0 && (buf[end-1] == ' ' || buf[end-1] == '\t') {
		end--
	}
	return end == 0 || buf[end-1] == '\n'
}

// Contained makes text safe to print in a prompt: its later lines are indented, and
// none can read as a heading, a heading's underline, a fence or a tag.
func Contained(text string) string { return contain(text, true) }

var (
	lineBreak = regexp.MustCompile(`\r\n|[\n\r\v\f\x{85}\x{2028}\x{2029}]`)
	markup    = regexp.MustCompile("^([\\pZ\\s\\p{Cf}]*)(#+|[-=]+[\\pZ\\s]*$|```|~~~|</?[\\w|]+>)")
)

func contain(text string, startsLine bool) string {
	lines := lineBreak.Split(text, -1)
	for i, line := range lines {
		if at := markup.FindStringSubmatchIndex(line); at != nil && (i > 0 || startsLine) {
			line = line[:at[4]] + `\` + line[at[4]:]
		}
		if i > 0 && !strings.HasPrefix(line, "  ") {
			line = "  " + line
		}
		lines[i] = line
	}
	return strings.Join(lines, "\n")
}
