package playbook

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// position is a place in a file, counted in lines and characters from 1.
type position struct{ line, column int }

var fileStart = position{1, 1}

// after returns the position that follows text written at p.
func (p position) after(text []byte) position {
	for _, c := range string(text) {
		if p.column++; c == '\n' {
			p = position{p.line + 1, 1}
		}
	}
	return p
}

type scalarStyle uint8

const (
	plain scalarStyle = iota
	singleQuoted
	doubleQuoted
	block
	// embedded is text inside JSON that is itself written as text.
	embedded
)

// source is a file's text. It is indexed when a position inside a scalar is first needed.
type source struct {
	text       []byte
	runes      []rune
	lineStarts []int
}

// within returns the position of a byte offset into a scalar's text. Quoting,
// folding and indentation change only white space and how a character is
// spelled, so it counts visible characters on both sides.
func (s *source) within(n *node, offset int) position {
	if n.style == embedded {
		return n.position
	}
	if s.lineStarts == nil {
		s.runes, s.lineStarts = bytes.Runes(s.text), []int{0}
		for i, c := range s.runes {
			if c == '\n' {
				s.lineStarts = append(s.lineStarts, i+1)
			}
		}
	}
	visible := 0
	before := n.text[:min(max(offset, 0), len(n.text))]
	for _, c := range before {
		if !unicode.IsSpace(c) {
			visible++
		}
	}
	if strings.TrimSpace(n.text[len(before):]) == "" {
		visible-- // the mistake is at the end: point at the last character
	}
	if visible < 0 || n.line > len(s.lineStarts) {
		return n.position
	}

	i := min(s.lineStarts[n.line-1]+n.column-1, len(s.runes))
	if n.style != plain {
		opener := [...]rune{singleQuoted: '\'', doubleQuoted: '"', block: '\n'}[n.style]
		i += slices.Index(s.runes[i:], opener) + 1
	}
	for i < len(s.runes) {
		width, blank := n.style.character(s.runes[i:])
		if !blank {
			if visible == 0 {
				line, _ := slices.BinarySearch(s.lineStarts, i+1)
				return position{line, i - s.lineStarts[line-1] + 1}
			}
			visible--
		}
		i += width
	}
	return n.position
}

// character measures how the first character of a scalar's source is spelled.
func (style scalarStyle) character(src []rune) (width int, blank bool) {
	switch {
	case style == singleQuoted && src[0] == '\'':
		return 2, false
	case style != doubleQuoted || src[0] != '\\' || len(src) < 2:
		return 1, unicode.IsSpace(src[0])
	}
	switch src[1] {
	case 'x':
		return len(`\xFF`), false
	case 'U':
		return len(`\U0000FFFF`), false
	case 'u':
		if len(src) > 3 && unicode.ToLower(src[2]) == 'd' && src[3] >= '8' { // a surrogate pair
			return 2 * len(`\uFFFF`), false
		}
		return len(`\uFFFF`), false
	}
	return 2, unicode.IsSpace(src[1]) || strings.ContainsRune("ntrfvN_LP", src[1])
}
