package playbook

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

// scope is a place where a template or an expression is written, and so what it can read.
type scope struct {
	noun  string
	roots []string
	// strict is set where reaching inside a missing name fails the call.
	strict bool
	// secret is set where no part of the text may appear in a message.
	secret bool
	// prose is set for instructions in the formats where authors also use
	// braces informally. A model reads them, so a broken tag may stay as text.
	prose bool
}

var (
	toolRoots = []string{"slots", "env", "results", "args", "event", "session", "calls"}

	speechScope   = &scope{noun: "speech", roots: []string{"slots", "views", "results", "session", "calls"}}
	proseScope    = &scope{noun: "speech", roots: speechScope.roots, prose: true}
	toolScope     = &scope{noun: "a request", roots: toolRoots, strict: true}
	headerScope   = &scope{noun: "a header", roots: toolRoots, strict: true, secret: true}
	ruleScope     = &scope{noun: "a rule", roots: []string{"slots", "env", "results", "pipeline", "session", "calls"}}
	whenScope     = &scope{noun: `a tool's "when"`, roots: toolRoots}
	viewScope     = &scope{noun: "a view", roots: []string{"slots", "results", "session", "calls"}}
	transferScope = &scope{noun: `"transfer"`, roots: []string{"slots", "env", "results", "session", "calls"}, strict: true}

	speechTemplate = orBlank(template(speechScope))
	proseTemplate  = orBlank(template(proseScope))
	toolTemplate   = template(toolScope)
	headerTemplate = template(headerScope)
)

// snippet is a template or an expression that compiled.
type snippet struct {
	*node
	*scope
	reads [][]string
	// line is set for a template that is said as it renders.
	line *lang.Template
	// searches counts the times that its text has been searched, which is bounded.
	searches int
}

func template(in *scope) shape[*lang.Template] {
	return refine(text, func(l *loader, n *node, src string) (*lang.Template, bool) {
		t, err := lang.CompileTemplate(src)
		if err != nil && in.prose {
			at, problem := l.explain(n, in, err)
			l.warnf(at, "template", "invalid template in %s: %s; the Talker gets that part as it is written", quote(n.key), problem)
			t, err = asProse(src)
		}
		if err == nil && l.bare != nil {
			t, err = l.qualify(n, in, t.Source())
		}
		if err != nil {
			l.compileError(n, in, "template", err)
			return nil, false
		}
		l.checkRoots(&snippet{node: n, scope: in, reads: t.Reads()})
		if i := strings.Index(src, "${"); in.strict && i >= 0 && Variables(src) != nil {
			l.warnf(l.source.within(n, i), "variable",
				`${VAR} is sent as written here; declare NAME: ${VAR} under "env" and write {{ env.NAME }}`)
		}
		return t, true
	})
}

var escapeTags = strings.NewReplacer("{{", "{{ '{{' }}", "{%", "{{ '{%' }}", "{#", "{{ '{#' }}")

// asProse compiles text whose broken {{ }} tags stand for themselves. If that
// is not enough, all of its tags do.
func asProse(src string) (*lang.Template, error) {
	t, err := lang.CompileTemplate(tags.ReplaceAllStringFunc(src, func(tag string) string {
		if _, err := lang.CompileTemplate(tag); err != nil && strings.HasPrefix(tag, "{{") {
			return escapeTags.Replace(tag)
		}
		return tag
	}))
	if err != nil {
		return lang.CompileTemplate(escapeTags.Replace(src))
	}
	return t, nil
}

func expression(in *scope) shape[*lang.Expr] {
	return refine(text, func(l *loader, n *node, src string) (*lang.Expr, bool) {
		if strings.HasPrefix(strings.TrimSpace(src), "{{") {
			l.errorf(l.source.within(n, 0), "expression", "%s is an expression, so write it without {{ }}", n.label())
			return nil, false
		}
		return l.compileExpr(n, in, src)
	})
}

func (l *loader) compileExpr(n *node, in *scope, src string) (*lang.Expr, bool) {
	e, err := lang.CompileExpr(src)
	if err != nil {
		l.compileError(n, in, "expression", err)
		return nil, false
	}
	l.checkRoots(&snippet{node: n, scope: in, reads: e.Reads()})
	return e, true
}

func (l *loader) compileError(n *node, in *scope, code string, err error) {
	at, problem := l.explain(n, in, err)
	l.errorf(at, code, "invalid %s in %s: %s", code, quote(n.key), problem)
}

// explain places a compile error in the file and words it.
func (l *loader) explain(n *node, in *scope, err error) (position, string) {
	at, problem := n.position, err.Error()
	if e, ok := errors.AsType[*lang.Error](err); ok {
		at, problem = l.source.within(n, e.Offset), e.Msg
	}
	if in.secret {
		problem = "it cannot be read from here on; check its braces, quotes and filter names"
	}
	return at, problem
}

// checkRoots reports the names that a snippet reads and its scope lacks. Most
// are warnings, because such a name only reads as empty.
func (l *loader) checkRoots(s *snippet) {
	l.snippets = append(l.snippets, s)
	reported := map[string]bool{}
	for _, path := range s.reads {
		root := path[0]
		if slices.Contains(s.roots, root) || reported[root] {
			continue
		}
		reported[root] = true
		at, sees := l.locate(s, root), either(s.roots)
		switch {
		case root == "env":
			l.warnf(at, "env-in-speech", `env is hidden from %s, so this is always empty; put the value in a slot, with "slot_updates" or from the host`, s.noun)
		case s.strict && len(path) > 1:
			l.errorf(at, "unknown-name", "unknown name%s, so the request could never be sent; %s reads %s", s.show(root), s.noun, sees)
		case len(path) == 1 && !s.secret:
			l.warnf(at, "unknown-name", "unknown name %s is always empty; for a slot write %s", quote(root), quote("slots."+root))
		default:
			l.warnf(at, "unknown-name", "unknown name%s is always empty; %s reads %s", s.show(root), s.noun, sees)
		}
	}
}

// show returns a name from the snippet, after a space, if it may be shown.
func (s *snippet) show(name string) string {
	if s.secret {
		return ""
	}
	return " " + quote(name)
}

var (
	// An unclosed tag runs to the end, or each one would be searched to there again.
	tags  = regexp.MustCompile(`(?s)\{\{.*?(?:\}\}|$)|\{%.*?(?:%\}|$)`)
	words = regexp.MustCompile(`\.?[\pL_][\pL\pN_]*(?:\.[\pL\pN_]+)*`)
)

// locate finds where a snippet first reads one of the dotted names, or else the snippet itself.
func (l *loader) locate(s *snippet, names ...string) position {
	const most, large = 20, 64 << 10
	if s.searches++; s.searches > most || s.searches > 1 && len(s.text) > large {
		return s.position
	}
	code := tags.FindAllStringIndex(s.text, -1)
	if code == nil {
		code = [][]int{{0, len(s.text)}}
	}
	for _, span := range code {
		tag := s.text[span[0]:span[1]]
		for _, word := range words.FindAllStringIndex(tag, -1) {
			for _, name := range names {
				if rest, ok := strings.CutPrefix(tag[word[0]:word[1]], name); ok && (rest == "" || rest[0] == '.') {
					return l.source.within(s.node, span[0]+word[0])
				}
			}
		}
	}
	return s.position
}
