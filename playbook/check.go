package playbook

import (
	"regexp"
	"slices"
	"strings"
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
	l.checkRetries(p)
	l.checkHandlers(p)
	l.checkRefresh(p)
	for _, t := range p.Tools {
		l.checkRequest(t)
	}
	for _, c := range p.Checkpoints {
		l.checkCheckpoint(p, c)
	}
}

func (l *loader) checkRetries(p *Playbook) {
	for _, pipeline := range p.Pipelines {
		for i, step := range pipeline.Steps {
			for key, branch := range step.On {
				if branch.Retry != nil && branch.Retry.Times > 0 && p.Tool(step.Tool).RunOnce {
					l.warnf(l.origin[pipeline].get("steps").children[i].find("on", key, "retry"), "retry-run-once",
						`tool %s is "run_once", so a retry repeats only a call that was never sent; route the failure, or drop "run_once" if the backend honours Idempotency-Key`,
						quote(step.Tool))
				}
			}
		}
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
	passedThrough := c.passedThrough()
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

// resultFields are what a stored result has.
var resultFields = []string{"ok", "status", "data", "error", "unknown", "truncated"}

// writers are the names that something in the playbook gives a value.
type writers struct {
	env, results, views, slots nameSet
	// anyResult and anySlot are set when tools that the file does not describe write them.
	anyResult, anySlot bool
}

func writersOf(p *Playbook) *writers {
	w := &writers{}
	add := func(set *nameSet, name string) {
		if name != "" {
			set.add(name, position{})
		}
	}
	for _, v := range p.Env {
		add(&w.env, v.Name)
	}
	for _, v := range p.Views {
		add(&w.views, v.Name)
	}
	for _, t := range p.Tools {
		add(&w.results, t.StoreAs)
		for _, u := range t.EnvUpdates {
			add(&w.env, u.Name)
		}
		for _, u := range t.SlotUpdates {
			add(&w.slots, u.Name)
		}
		w.anySlot = w.anySlot || t.FromGraph
	}
	for _, c := range p.Checkpoints {
		for _, name := range c.slotsWritten() {
			add(&w.slots, name)
		}
		for _, id := range c.Tools {
			if t := p.Tool(id); t.StoreAs == "" {
				add(&w.results, t.Name)
				add(&w.results, t.ID)
			}
		}
		w.anyResult = w.anyResult || c.MCPs != nil
	}
	add(&w.slots, errorContext)
	return w
}

// slotsWritten lists the slots that c declares or that its rules set.
func (c *Checkpoint) slotsWritten() (names []string) {
	for _, s := range c.Slots {
		names = append(names, s.Name)
	}
	for _, r := range c.Rules {
		for name := range r.Set.All() {
			names = append(names, name)
		}
	}
	return names
}

func (w *writers) stores(key string) bool {
	return w.anyResult || key == reservedResult || w.results.has(key)
}

// checkReads warns of names that are read and never written.
func (l *loader) checkReads(p *Playbook) {
	w := writersOf(p)
	for _, s := range l.snippets {
		for _, path := range s.reads {
			if len(path) > 1 && slices.Contains(s.roots, path[0]) {
				l.checkRead(w, s, path)
			}
		}
	}
	for _, c := range p.Checkpoints {
		for _, s := range c.Slots {
			if r := s.ResolveFrom; r != nil && !w.stores(r.Result) {
				l.warnf(l.origin[r].find("result"), "never-written", "no tool stores the result %s; %s", quote(r.Result), l.advice(r.Result, &w.results))
			}
			for _, name := range s.Invalidates {
				if !w.slots.has(name) && !w.stores(name) {
					l.warnf(l.origin[s].find("invalidates"), "never-written", "%s is neither a slot nor a stored result; %s", quote(name), l.advice(name, &w.slots))
				}
			}
		}
	}
}

func (l *loader) checkRead(w *writers, s *snippet, path []string) {
	root, name := path[0], path[1]
	warn := func(format string, args ...any) {
		// A flow graph's templates have no root.
		l.warnf(l.locate(s, root+"."+name, name), "never-written", format, args...)
	}
	switch {
	case root == "env" && !w.env.has(name):
		warn(`the env name%s is not under "env" or in any "env_updates"; %s`, s.show(name), l.advice(name, &w.env))
	case root == "views" && !w.views.has(name):
		warn("there is no view%s; %s", s.show(name), l.advice(name, &w.views))
	case root == "pipeline" && name != "ok" && name != "failed":
		warn(`"pipeline" has only ok and failed, not%s`, s.show(name))
	case root == "results" && !w.stores(name):
		warn("no tool stores the result%s; %s", s.show(name), l.advice(name, &w.results))
	case root == "results" && len(path) > 2 && !slices.Contains(resultFields, path[2]):
		warn("a result has ok, status, data and error, but not the field%s; the response's own fields are under data", s.show(path[2]))
	case root == "slots" && !w.anySlot && !w.slots.has(name) && !strings.Contains(name, ":"):
		// The host may write any slot, so only a likely slip is worth a warning.
		if meant := l.suggest(name, &w.slots); meant != "" {
			warn("nothing here writes the slot%s; did you mean %s?", s.show(name), quote(meant))
		}
	}
}
