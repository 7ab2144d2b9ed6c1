package lang

import (
	"regexp"
	"slices"
	"strings"
)

// A statement is one of *step, *condition and *loop.
type statement interface{ isStatement() }

// A step is text, an output (value) or a set (value and targets).
type step struct {
	text    string
	value   *node
	targets targets
}

type condition struct {
	branches  []branch
	otherwise []statement
}

type branch struct {
	test *node
	body []statement
}

type loop struct {
	targets   targets
	items     *node
	filter    *node // may be nil
	body      []statement
	otherwise []statement
}

func (*step) isStatement()      {}
func (*condition) isStatement() {}
func (*loop) isStatement()      {}

// targets are the names a set or a for binds.
type targets struct {
	names  []string
	unpack bool
}

var (
	endRaw        = regexp.MustCompile(`\{%(-|\+)?\s*endraw\s*(-|\+)?%\}`)
	closingTags   = []string{"elif", "else", "endif", "endfor", "endraw"}
	supportedTags = []string{"elif", "else", "endfor", "endif", "for", "if", "raw", "set"}
)

// parseTemplate reads a whole template. Offsets are into src as it was given.
func parseTemplate(src string) (*parser, []statement) {
	if len(src) > maxTemplateBytes {
		reject(0, "the template is larger than 4 MiB")
	}
	src = strings.TrimSuffix(strings.TrimSuffix(src, "\n"), "\r")
	p := &parser{lexer: lexer{src: src, template: true}}
	body, _ := p.body(token{})
	return p, body
}

// body reads statements until one of the closers of the tag opener, and
// returns that closer's name with the rest of its tag unread.
func (p *parser) body(opener token, closers ...string) (body []statement, closer string) {
	for {
		start := p.nextTag()
		if s := textStep(p.src[p.pos:start], p.markAt(start+2) == "-"); s.text != "" {
			body = append(body, s)
		}
		if start == len(p.src) {
			if len(closers) > 0 {
				reject(opener.start, "this %s is never closed; add {%% end%s %%}", opener.text, opener.text)
			}
			return body, ""
		}
		p.pos = start + 2 + len(p.markAt(start+2))
		switch p.src[start+1] {
		case '#':
			p.comment(start)
		case '{':
			p.openTag(start, "}}")
			body = append(body, p.output())
		default:
			p.openTag(start, "%}")
			name := p.expectName("the name of a tag")
			if slices.Contains(closers, name.text) {
				return body, name.text
			}
			body = append(body, p.tag(name, opener))
		}
	}
}

func (p *parser) output() *step {
	value := p.sequence(p.expression)
	p.expectEnd()
	if ref := value.path(); ref != nil {
		ref.printed = true
	}
	return &step{value: value}
}

// nextTag returns where the next {{, {% or {# starts, or the end of the source.
func (p *parser) nextTag() int {
	for at := p.pos; ; at++ {
		i := strings.IndexByte(p.src[at:], '{')
		if at += i; i < 0 || at+1 == len(p.src) {
			return len(p.src)
		}
		if c := p.src[at+1]; c == '{' || c == '%' || c == '#' {
			return at
		}
	}
}

// markAt returns the whitespace mark at an offset, if there is one.
func (p *parser) markAt(offset int) string {
	if offset < len(p.src) && (p.src[offset] == '-' || p.src[offset] == '+') {
		return p.src[offset : offset+1]
	}
	return ""
}

func textStep(text string, trimEnd bool) *step {
	if trimEnd {
		text = strings.TrimRightFunc(text, isSpace)
	}
	return &step{text: unixLines(text)}
}

func (p *parser) openTag(start int, closer string) {
	p.tokens, p.next = p.tokenize(start, closer), 0
	if p.tokens[len(p.tokens)-1].text[0] == '-' {
		p.skipSpace()
	}
}

func (p *parser) comment(start int) {
	text, _, closed := strings.Cut(p.src[p.pos:], "#}")
	if !closed {
		reject(start, "this comment is never closed; end it with #}")
	}
	p.pos += len(text) + len("#}")
	if strings.HasSuffix(text, "-") {
		p.skipSpace()
	}
}

func (p *parser) tag(name, opener token) statement {
	p.descend()
	defer p.ascend()
	switch {
	case name.text == "if":
		return p.ifTag(name)
	case name.text == "for":
		return p.forTag(name)
	case name.text == "set":
		return p.setTag()
	case name.text == "raw":
		return p.rawTag(name)
	case !slices.Contains(closingTags, name.text):
		reject(name.start, "unknown tag %s; %s", name, suggest(name.text, supportedTags))
	case opener.text != "":
		reject(name.start, "unexpected %s; the open %s needs {%% end%s %%}", name, opener.text, opener.text)
	}
	reject(name.start, "unexpected %s; no block is open", name)
	return nil
}

// endOpening finishes a tag that opens a body. Jinja allows Python's colon there.
func (p *parser) endOpening() {
	p.accept(":")
	p.expectEnd()
}

func (p *parser) ifTag(opener token) *condition {
	c := &condition{}
	closer := "elif"
	for closer == "elif" {
		b := branch{test: p.sequence(p.or)}
		p.endOpening()
		p.locals.inBranch(func() { b.body, closer = p.body(opener, "elif", "else", "endif") })
		c.branches = append(c.branches, b)
	}
	if closer == "else" {
		if p.at("if") {
			reject(p.peek().start, `write "elif" instead of "else if"`)
		}
		p.endOpening()
		p.locals.inBranch(func() { c.otherwise, _ = p.body(opener, "endif") })
	}
	p.expectEnd()
	return c
}

func (p *parser) forTag(opener token) *loop {
	l := &loop{targets: p.targets()}
	p.expect("in")
	l.items = p.sequence(p.or)
	var closer string
	p.locals.inLoop(func() {
		p.locals.bind(l.targets.names...)
		if p.accept("if") {
			l.filter = p.expression()
		}
		p.endOpening()
		p.locals.bind("loop")
		l.body, closer = p.body(opener, "else", "endfor")
	})
	if closer == "else" {
		p.endOpening()
		p.locals.inLoop(func() { l.otherwise, _ = p.body(opener, "endfor") })
	}
	p.expectEnd()
	return l
}

func (p *parser) setTag() *step {
	s := &step{targets: p.targets()}
	if !p.accept("=") {
		reject(p.peek().start, "write a set as {%% set name = value %%}")
	}
	s.value = p.sequence(p.expression)
	p.expectEnd()
	p.locals.bind(s.targets.names...)
	return s
}

func (p *parser) targets() targets {
	var t targets
	parenthesized := p.accept("(")
	for {
		name := p.expectName("a name to bind")
		if _, constant := constants[name.text]; constant || isKeyword(name.text) || name.text == "loop" {
			reject(name.start, "%s is reserved; choose another name", name)
		}
		p.references = append(p.references, &reference{token: name, binding: bound})
		t.names = append(t.names, name.text)
		if !p.accept(",") {
			break
		}
		if t.unpack = true; p.at("in", "=", ")") {
			break
		}
	}
	if parenthesized {
		p.expect(")")
	}
	return t
}

func (p *parser) rawTag(opener token) *step {
	p.expectEnd()
	rest := p.src[p.pos:]
	at := endRaw.FindStringIndex(rest)
	if at == nil {
		reject(opener.start, "this raw is never closed; add {%% endraw %%}")
	}
	closer := rest[at[0]:at[1]]
	p.pos += at[1]
	if strings.HasSuffix(closer, "-%}") {
		p.skipSpace()
	}
	return textStep(rest[:at[0]], strings.HasPrefix(closer, "{%-"))
}
