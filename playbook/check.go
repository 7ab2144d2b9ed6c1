package playbook

import (
	"regexp"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

// errorContext is the slot that a failed pipeline writes.
const errorContext = "error_context"

// check warns of what loads but would go wrong in a call. Each check errs on
// the side of silence.
func (l *loader) check(p *Playbook) {
	f := newFlowCheck(l, p)
	f.unreachable()
	f.deadEnds()
	f.requirements()
	f.failures()
	l.checkReads(p)
	l.gatherSecrets(p)
	l.checkSpokenSecrets(p)
	f.repeats()
	f.background()
	l.checkHandlers(p)
	l.checkRefresh(p)
	for _, t := range p.Tools {
		l.checkRequest(t)
	}
	for _, c := range p.Checkpoints {
		l.checkCheckpoint(p, c)
	}
}

func (l *loader) checkHandlers(p *Playbook) {
	first := byKey(p.Handlers, func(h *Handler) string { return h.On })
	expiring := byKey(p.Tools, func(t *Tool) string { return t.OnExpire })
	for _, h := range p.Handlers {
		if first[h.On] != h && expiring[h.ID] == nil {
			l.warnf(l.origin[h].find("on"), "no-effect", "this handler never runs, because %s comes first for %s; merge their pipelines",
				quote(first[h.On].ID), quote(h.On))
		}
	}
}

var looksLikeExpr = regexp.MustCompile(`^\s*(not\s+)?(pipeline\.(ok|failed)|results\.\w+\.(ok|status\s*==\s*\d+))\s*$`)

func (l *loader) checkCheckpoint(p *Playbook, c *Checkpoint) {
	n := l.origin[c]
	if c.Terminal && c.Pipeline != "" {
		l.warnf(n.find("pipeline"), "no-effect", `a terminal checkpoint never runs its pipeline; use "on_enter", or run it one checkpoint earlier`)
	}
	for key, line := range map[string]*Template{"say_verbatim": c.SayVerbatim, "exit_say": c.ExitSay} {
		if start, _, _ := strings.Cut(line.Source(), "{"); len(strings.TrimSpace(start)) > lang.MaxLineBytes {
			l.warnf(n.find(key), "too-large", "this line is over %d KiB, so it is never said", lang.MaxLineBytes>>10)
		}
	}
	passedThrough := c.passedThrough() && !p.Pipeline(c.Pipeline).Background
	for _, r := range c.Rules {
		if passedThrough && r.Expr == nil && !looksLikeExpr.MatchString(r.When) {
			l.warnf(l.origin[r].position, "never-judged",
				"the way to %s can never be taken: a call leaves %s as soon as its pipeline ends, before the Director is asked; test a result, or judge this at the next checkpoint",
				quote(r.To), quote(c.Ref))
		}
		if when := l.origin[r].get("when"); when != nil && r.Expr == nil && looksLikeExpr.MatchString(r.When) {
			l.warnf(when.position, "missing-judge", `this is an expression, but the Director judges it on the caller's next turn; add "judge: expr"`)
		}
	}
	for _, id := range c.Tools {
		if t := p.Tool(id); t.StoreAs == "" && t.Name == reservedResult {
			l.errorf(l.origin[t].find("id"), "reserved", `an offered tool's result is stored under its name, and %q is reserved; set "store_response_as"`, reservedResult)
		}
	}
}

// passedThrough reports whether c's pipeline leads elsewhere however it ends,
// so that no caller's turn is ever judged at c.
func (c *Checkpoint) passedThrough() bool {
	leavesOn := func(test string) bool {
		return slices.ContainsFunc(c.Rules, func(r *Rule) bool {
			return r.Expr != nil && strings.TrimSpace(r.When) == test && r.Requires == nil && r.To != c.Ref
		})
	}
	return c.Pipeline != "" && !c.Terminal && leavesOn("pipeline.ok") && leavesOn("pipeline.failed")
}
