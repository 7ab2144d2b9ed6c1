package story

import (
	"slices"
	"strings"
	"unicode"

	"github.com/offstage/offstage/internal/engine/tool"
)

const maxProseBytes, maxCodeBytes = 600, 140

// part is a piece of a row. Unless it is markup, its text may be anyone's.
type part struct {
	text string
	// show is nil for markup.
	show func(string) string
}

func markup(text string) part { return part{text: text} }
func prose(text string) part  { return part{text, showProse} }
func code(text string) part   { return part{text, showCode} }
func name(text string) part   { return part{text, showName} }

// row is one line of Markdown. It begins with markup, so no other text can begin a block.
type row struct {
	parts []part
	line  string
}

// The UI leaves a wide gap between blocks, so a call is one list.
func item(parts ...part) row    { return between("- ", parts, "\n") }
func heading(parts ...part) row { return between("### ", parts, "\n\n") }

func between(before string, parts []part, after string) row {
	return row{parts: slices.Concat([]part{markup(before)}, parts, []part{markup(after)})}
}

// render sets r.line and returns it. What it masks stays masked.
func (r *row) render(mask func(string) string) string {
	var b strings.Builder
	for i, p := range r.parts {
		if p.show == nil {
			b.WriteString(p.text)
			continue
		}
		r.parts[i].text = mask(p.text)
		b.WriteString(p.show(r.parts[i].text))
	}
	r.line = b.String()
	return r.line
}

// words splits the beginning of text at spaces, line breaks, and what would reverse the text around it.
func words(text string, limit int) []string {
	return strings.FieldsFunc(tool.Clip(text, limit), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	})
}

// showProse escapes text. Renderers link an address however it is escaped, so that is set as code.
func showProse(text string) string {
	var b strings.Builder
	for i, word := range words(text, maxProseBytes) {
		if i > 0 {
			b.WriteByte(' ')
		}
		if isAddress(word) {
			b.WriteString(span(word))
			continue
		}
		for _, r := range word {
			if strings.ContainsRune("\\`*_[]{}<>&~|$^", r) {
				b.WriteByte('\\')
			}
			b.WriteRune(r)
		}
	}
	return b.String()
}

func isAddress(word string) bool {
	word = strings.ToLower(word)
	return strings.Contains(word, "@") || strings.Contains(word, "://") || strings.Contains(word, "www.") || strings.Contains(word, "mailto:")
}

func showCode(text string) string { return span(strings.Join(words(text, maxCodeBytes), " ")) }

// showName sets a tool's name in bold, if nothing in it could end that.
func showName(text string) string {
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	if text == "" || len(text) > maxCodeBytes || strings.ContainsFunc(text, odd) {
		return showCode(text)
	}
	return "**" + showProse(text) + "**"
}

func span(text string) string {
	if text == "" {
		return ""
	}
	return "`" + strings.ReplaceAll(text, "`", "'") + "`"
}
