package lang

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota // the end of the tag or of the expression
	nameToken
	symbolToken
	stringToken
	numberToken
)

type token struct {
	kind  tokenKind
	start int
	text  string // as written
	value Value  // of a string or a number
}

func (t token) end() int { return t.start + len(t.text) }

func (t token) String() string {
	if t.text == "" {
		return "the end"
	}
	return strconv.Quote(excerpt(t.text))
}

// symbols has the longer ones first. Some are here only to be refused with advice.
var symbols = strings.Fields(`** // == != <= >= && || + - * / % ~ < > = ! ? ( ) [ ] { } . , : |`)

var (
	integerPattern = regexp.MustCompile(`^(?i:0b(_?[01])+|0o(_?[0-7])+|0x(_?[\da-f])+|\d(_?\d)*)`)
	floatPattern   = regexp.MustCompile(`^\d(_?\d)*((\.\d(_?\d)*)?[eE][+-]?\d(_?\d)*|\.\d(_?\d)*)`)
	// Python, unlike Jinja, lets either side of the point be empty.
	looseFloatPattern = regexp.MustCompile(`^(\d(_?\d)*\.(\d(_?\d)*)?|\.\d(_?\d)*)([eE][+-]?\d(_?\d)*)?`)
)

type lexer struct {
	src      string
	pos      int
	template bool // the dialect
	count    int  // tokens so far
}

// tokenize reads up to and including closer, or to the end of the source if
// closer is empty. A closer inside braces belongs to the dict.
func (l *lexer) tokenize(opened int, closer string) []token {
	braces := 0
	tokens := make([]token, 0, 8)
	for {
		l.skipSpace()
		if l.count++; l.count > maxTokens {
			reject(l.pos, "the template is too large: its tags hold more than %d words and symbols", maxTokens)
		}
		if text, ok := l.atCloser(closer); ok && (braces <= 0 || closer != "}}") {
			end := token{kind: endToken, start: l.pos, text: text}
			l.pos = end.end()
			return append(tokens, end)
		}
		if l.pos == len(l.src) {
			reject(opened, "this tag is never closed; end it with %s", closer)
		}
		t := l.token(tokens)
		switch t.text {
		case "{":
			braces++
		case "}":
			braces--
		}
		l.pos = t.end()
		tokens = append(tokens, t)
	}
}

func (l *lexer) skipSpace() { l.pos = len(l.src) - len(strings.TrimLeftFunc(l.src[l.pos:], isSpace)) }

// atCloser returns the closer that is next, with any whitespace mark before it.
func (l *lexer) atCloser(closer string) (string, bool) {
	rest := l.src[l.pos:]
	if closer == "" || rest == "" {
		return "", rest == closer
	}
	mark := 0
	if rest[0] == '-' || rest[0] == '+' && closer == "%}" {
		mark = 1
	}
	if !strings.HasPrefix(rest[mark:], closer) {
		return "", false
	}
	return rest[:mark+len(closer)], true
}

func (l *lexer) token(before []token) token {
	rest := l.src[l.pos:]
	c, _ := utf8.DecodeRuneInString(rest)
	switch {
	case c == '\'' || c == '"':
		return l.quoted()
	case isDigit(rest[0]), !l.template && len(rest) > 1 && c == '.' && isDigit(rest[1]):
		return l.number(len(before) > 0 && before[len(before)-1].text == ".")
	case c == '_' || unicode.IsLetter(c):
		length := len(rest) - len(strings.TrimLeftFunc(rest, isNameRune))
		return token{kind: nameToken, start: l.pos, text: rest[:length]}
	case strings.ContainsRune("‘’“”", c):
		reject(l.pos, "unexpected %q; use straight quotes", c)
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(rest, symbol) {
			return token{kind: symbolToken, start: l.pos, text: symbol}
		}
	}
	reject(l.pos, "unexpected character %q", c)
	return token{}
}

// number reads a numeral. After a dot it is an index, so rows.0.1 holds no float.
func (l *lexer) number(afterDot bool) token {
	t, rest := token{kind: numberToken, start: l.pos}, l.src[l.pos:]
	rest = rest[:min(len(rest), maxDigits+1)]
	if !l.template {
		t.text = looseFloatPattern.FindString(rest)
	}
	if t.text == "" && !afterDot {
		t.text = floatPattern.FindString(rest)
	}
	isFloat := t.text != ""
	if !isFloat {
		t.text = integerPattern.FindString(rest)
	}
	var err error
	switch {
	case isFloat:
		t.value, err = strconv.ParseFloat(t.text, 64)
	case t.text[0] == '0' && !strings.ContainsAny(t.text, "bBoOxX") && strings.Trim(t.text, "0_") != "":
		reject(t.start, "a number cannot start with 0; put %s in quotes if it is text", excerpt(t.text))
	default:
		n, _ := new(big.Int).SetString(t.text, 0)
		t.value = narrow(n)
	}
	if err != nil || len(t.text) > maxDigits {
		reject(t.start, "this number is too large")
	}
	return t
}

// quoted reads a string with Python's escapes.
func (l *lexer) quoted() token {
	quote := l.src[l.pos]
	for end := l.pos + 1; end < len(l.src); end++ {
		switch l.src[end] {
		case '\\':
			end++
		case quote:
			if !utf8.ValidString(l.src[l.pos:end]) {
				reject(l.pos, "this string is not valid UTF-8")
			}
			value := unescape(unixLines(l.src[l.pos+1:end]), l.pos)
			return token{kind: stringToken, start: l.pos, text: l.src[l.pos : end+1], value: value}
		}
	}
	reject(l.pos, "this string is never closed; end it with %c", quote)
	return token{}
}

func unescape(body string, offset int) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(body, `\`)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		body = rest[1:]
		switch c := rest[0]; c {
		case '\n':
		case '0', '1', '2', '3', '4', '5', '6', '7':
			head := rest[:min(3, len(rest))]
			digits := len(head) - len(strings.TrimLeft(head, "01234567"))
			code, _ := strconv.ParseInt(rest[:digits], 8, 32)
			out.WriteRune(rune(code))
			body = rest[digits:]
		case '\\', '\'', '"', 'a', 'b', 'f', 'n', 'r', 't', 'v', 'x', 'u', 'U':
			code, _, tail, err := strconv.UnquoteChar(`\`+rest[:min(len("U0010ffff"), len(rest))], c)
			if err != nil {
				reject(offset, `this string has a bad \%c escape; write \\ for a backslash`, c)
			}
			out.WriteRune(code)
			body = rest[min(len("U0010ffff"), len(rest))-len(tail):]
		case 'N':
			reject(offset, `\N escapes are not supported; write the character itself`)
		default:
			out.WriteByte('\\')
			body = rest
		}
	}
}

func unixLines(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isNameRune(c rune) bool {
	return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) || unicode.IsMark(c)
}

// isSpace is Python's idea of white space, which includes four separator controls.
func isSpace(c rune) bool { return unicode.IsSpace(c) || c >= 0x1c && c <= 0x1f }
