package lang

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"strings"
)

// URL is a rendered URL. Nothing has checked its scheme or that it parses.
type URL struct {
	Text string
	// HostFromResult is set when a result, or an env value that is no longer as
	// declared, opened the URL or wrote any of its scheme, host or port.
	HostFromResult bool
	// Blank is the source of a value that left a segment of the path empty. Such a
	// URL can be shown but must not be sent: /orders/ is every order.
	Blank string
}

// RenderURL renders a tool's URL. declared reports whether an env value is
// still as the playbook declared it.
//
// The author's text is kept, with %20 for a space. Data is percent-encoded,
// except for a base address: an output that opens the URL and reads only env
// or results, or one before the ? that reads only declared env. It is an error
// for a slot, an arg or an event to land before the path, and for data to make
// a . or .. segment.
func (t *Template) RenderURL(scope *Dict, declared func(envName string) bool) (URL, error) {
	m, dest := newMachine(toolMode, scope), &urlDestination{}
	if m.declared = declared; declared == nil {
		m.declared = func(string) bool { return false }
	}
	text, err := t.render(m, dest)
	if err != nil {
		return URL{}, err
	}
	return dest.check(text)
}

type urlDestination struct {
	spans    []span
	pastPath bool // a ? or a # has been written
}

// A span is where one fragment of data landed.
type span struct {
	start, end int
	origin     origin
	site       *node
}

func (d *urlDestination) write(r *renderer, fragments []fragment) {
	for _, f := range fragments {
		text, start := r.text(f.value), len(r.out.buf)
		switch {
		case f.literal && start == 0:
			// Tags on lines of their own leave white space before the scheme.
			r.scan(len(text))
			r.out.writeEscaped(strings.TrimLeftFunc(text, isSpace), escapeSpaces)
		case f.literal,
			start == 0 && f.origin&fromCaller == 0,
			!d.pastPath && f.origin == fromDeclaredEnv:
			r.out.writeEscaped(text, escapeSpaces)
		case f.encoded:
			r.out.writeEscaped(text, escapeIllegal)
		default:
			r.out.writeEscaped(text, escapeComponent)
		}
		d.pastPath = d.pastPath || bytes.ContainsAny(r.out.buf[start:], "?#")
		if !f.literal {
			d.spans = append(d.spans, span{start, len(r.out.buf), f.origin, f.site})
		}
	}
}

// check judges the spans against the finished text, since what follows a
// piece of data can change which part of the URL it is in.
func (d *urlDestination) check(text string) (URL, error) {
	result := URL{Text: text}
	pathStart := endOfAuthority(text)
	// In a preview, a placeholder stands for a base that may well include a
	// path. Such a text has no scheme, so it is never sent.
	placeholder := strings.HasPrefix(text, "${") || strings.HasPrefix(text, "***")
	for _, s := range d.spans {
		if s.start == s.end {
			continue
		}
		if s.origin&fromCaller != 0 && s.start <= pathStart && (!placeholder || s.start == 0) {
			return URL{}, fmt.Errorf("%s: a slot, an arg or an event cannot choose a URL's scheme, host or port; put it after a /", excerpt(s.site.source))
		}
		if s.origin&fromResults != 0 && s.start < max(pathStart, 1) {
			result.HostFromResult = true
		}
	}
	return d.checkSegments(result, pathStart)
}

// endOfAuthority returns where the path, the query or the fragment begins.
// However many slashes follow the scheme, what comes next counts as the host.
func endOfAuthority(text string) int {
	end := indexAnyFrom(text, 0, "/?#")
	if strings.HasSuffix(text[:end], ":") || strings.HasPrefix(text, "//") {
		return indexAnyFrom(text, len(text)-len(strings.TrimLeft(text[end:], "/")), "/?#")
	}
	return end
}

// indexAnyFrom returns the offset of the first of chars from start on, or the end of s.
func indexAnyFrom(s string, start int, chars string) int {
	if i := strings.IndexAny(s[start:], chars); i >= 0 {
		return start + i
	}
	return len(s)
}

// checkSegments refuses a dot segment that any data, even empty, is in or next to,
// and notes a blank one that data was meant to fill.
func (d *urlDestination) checkSegments(u URL, pathStart int) (URL, error) {
	spans, start := d.spans, pathStart
	for segment := range strings.SplitSeq(u.Text[start:indexAnyFrom(u.Text, start, "?#")], "/") {
		end := start + len(segment)
		for len(spans) > 0 && spans[0].end < start {
			spans = spans[1:]
		}
		if len(spans) > 0 && spans[0].start <= end && isDotSegment(segment) {
			return URL{}, fmt.Errorf("%s: the value makes a . or .. segment in the URL's path", excerpt(spans[0].site.source))
		}
		if start > pathStart && isBlankSegment(segment) {
			for _, s := range spans {
				if s.start > end {
					break
				}
				if s.start >= start && s.end <= end && isBlankText(u.Text[s.start:s.end]) {
					u.Blank = cmp.Or(u.Blank, excerpt(s.site.source))
				}
			}
		}
		start = end + 1
	}
	return u, nil
}

// isBlankSegment reports whether a segment names nothing. To many servers /orders/.json is /orders/.
func isBlankSegment(segment string) bool {
	return isBlankText(segment[:indexAnyFrom(segment, 0, ".;:")])
}

func isBlankText(encoded string) bool {
	text, err := url.PathUnescape(encoded)
	return err == nil && Blank(text)
}

// isDotSegment also knows the spellings that servers treat alike: %2e, and ..;anything.
func isDotSegment(segment string) bool {
	name, _, _ := strings.Cut(segment, ";")
	name = strings.ReplaceAll(strings.ToLower(name), "%2e", ".")
	return name == "." || name == ".."
}

func escapeSpaces(dst []byte, s string) []byte {
	return append(dst, strings.ReplaceAll(s, " ", "%20")...)
}

func escapeQuery(dst []byte, s string) []byte { return append(dst, url.QueryEscape(s)...) }

func escapeComponent(dst []byte, s string) []byte { return percentEncode(dst, s, "") }

func escapePath(dst []byte, s string) []byte { return percentEncode(dst, s, "/") }

// escapeIllegal encodes only what no URL may hold.
func escapeIllegal(dst []byte, s string) []byte { return percentEncode(dst, s, "%:/?#[]@!$&'()*+,;=") }

// percentEncode leaves letters, digits, -._~ and the bytes of keep as they are.
func percentEncode(dst []byte, s, keep string) []byte {
	const hex = "0123456789ABCDEF"
	for _, c := range []byte(s) {
		if isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z' || strings.IndexByte("-._~", c) >= 0 || strings.IndexByte(keep, c) >= 0 {
			dst = append(dst, c)
		} else {
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		}
	}
	return dst
}
