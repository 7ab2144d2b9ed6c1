package lang

import (
	"bytes"
	"encoding/xml"
	"strings"
	"unicode"
)

// Syntax is the language of a body that is written as text.
type Syntax int

// The syntaxes. In an unknown one nothing can be escaped, so only plain words may be put.
const (
	UnknownSyntax Syntax = iota
	NoSyntax
	XMLSyntax
	JSONSyntax
	FormSyntax
)

// RenderBody renders a body as text. The author's is kept, and data is escaped so that it stays text.
func (t *Template) RenderBody(scope *Dict, syntax Syntax) (string, error) {
	var dest destination
	switch syntax {
	case NoSyntax:
	case XMLSyntax:
		dest = &xmlDestination{}
	case JSONSyntax:
		dest = &jsonDestination{}
	case FormSyntax:
		dest = escaping(escapeQuery)
	case UnknownSyntax:
		dest = escaping(plainWords)
	}
	return t.render(newMachine(toolMode, scope), dest)
}

// escaping treats data the same wherever it lands.
type escaping func(dst []byte, s string) []byte

func (escape escaping) write(r *renderer, fragments []fragment) {
	for _, f := range fragments {
		if r.site = f.site; f.literal {
			r.out.write(r.text(f.value))
		} else {
			r.out.writeEscaped(r.text(f.value), escape)
		}
	}
}

func plainWords(dst []byte, s string) []byte {
	if !consistsOf(s, " .-_@+/:") {
		panic(fault("a value cannot be escaped for this Content-Type, so it may hold only letters, digits, spaces and . - _ @ + / :"))
	}
	return append(dst, s...)
}

// consistsOf reports whether s has only letters, digits and those of others.
func consistsOf(s, others string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune(others, r)
	})
}

// xmlDestination escapes data for the part of a document that it lands in.
type xmlDestination struct {
	// closer is what ends the tag, attribute value, comment or CDATA section that is open.
	closer string
	// followed is how much of the output closer accounts for.
	followed int
}

const endOfCDATA = "]]>"

func (d *xmlDestination) write(r *renderer, fragments []fragment) {
	for _, f := range fragments {
		r.site = f.site
		text := r.text(f.value)
		d.follow(r.out.buf)
		// An output that starts between quotes is text, its literals included.
		switch quoted := d.closer == `"` || d.closer == "'"; {
		case f.literal && (!quoted || f.site == nil):
			r.out.write(text)
		case d.closer == "" || quoted:
			r.out.writeEscaped(text, escapeXML)
		case d.closer == endOfCDATA && !strings.ContainsAny(text, "]>"):
			r.out.write(strings.Map(xmlCharacter, text))
		case d.closer == endOfCDATA:
			// Nothing can be escaped in a section, so the value goes between two.
			r.out.write(endOfCDATA)
			r.out.writeEscaped(text, escapeXML)
			r.out.write("<![CDATA[")
		default:
			panic(fault("in XML a value goes between tags or between an attribute's quotes"))
		}
	}
}

func (d *xmlDestination) follow(out []byte) {
	for d.followed < len(out) {
		rest, step := out[d.followed:], 1
		opens := func(opener, closer string) bool {
			found := bytes.HasPrefix(rest, []byte(opener))
			if found {
				d.closer, step = closer, len(opener)
			}
			return found
		}
		switch d.closer {
		case "":
			_ = opens("<![CDATA[", endOfCDATA) || opens("<!--", "-->") || opens("<", ">")
		case ">":
			_ = opens(`"`, `"`) || opens("'", "'") || opens(">", "")
		case `"`, "'":
			opens(d.closer, ">")
		default:
			opens(d.closer, "")
		}
		d.followed += step
	}
}

func escapeXML(dst []byte, s string) []byte {
	out := bytes.NewBuffer(dst)
	_ = xml.EscapeText(out, []byte(s)) // a Buffer takes all
	return out.Bytes()
}

// xmlCharacter replaces a control character that no document may hold, as escapeXML does.
func xmlCharacter(r rune) rune {
	if r < ' ' && !strings.ContainsRune("\t\n\r", r) {
		return unicode.ReplacementChar
	}
	return r
}
