package playbook

import (
	"maps"
	"regexp"
	"slices"
)

// flowCheck holds the checks that follow a call from checkpoint to checkpoint.
type flowCheck struct {
	*loader
	p *Playbook
	// routes are the targets of each pipeline's branches.
	routes map[string][]Ref
	// anywhere are the checkpoints that interrupts, silence and handlers reach from every other.
	anywhere []Ref
	// handlers are those that run during the call.
	handlers []*Handler
}

func newFlowCheck(l *loader, p *Playbook) *flowCheck {
	f := &flowCheck{loader: l, p: p, routes: map[string][]Ref{}}
	for _, pipeline := range p.Pipelines {
		var targets []Ref
		for _, step := range pipeline.Steps {
			for _, key := range slices.Sorted(maps.Keys(step.On)) {
				if to := step.On[key].Target(); to != "" {
					targets = append(targets, to)
				}
			}
		}
		f.routes[pipeline.ID] = distinct(targets, itself)
	}
	for _, i := range p.Interrupts {
		f.anywhere = append(f.anywhere, i.To)
	}
	if p.Policies.Silence != nil {
		f.anywhere = append(f.anywhere, p.Policies.Silence.Then)
	}
	f.handlers = slices.DeleteFunc(slices.Clone(p.Handlers), func(h *Handler) bool { return h.On == SessionEnd })
	for _, h := range distinct(slices.Clone(f.handlers), func(h *Handler) string { return h.Pipeline }) {
		f.anywhere = append(f.anywhere, f.routes[h.Pipeline]...)
	}
	return f
}

// walk visits each checkpoint that a call can reach, once. It follows every
// route but the rules, which visit may follow by calling reach.
func (f *flowCheck) walk(visit func(c *Checkpoint, reach func(Ref))) (reached map[Ref]bool) {
	reached = map[Ref]bool{"": true}
	var queue []Ref
	reach := func(to Ref) {
		if !reached[to] {
			reached[to], queue = true, append(queue, to)
		}
	}
	reach(f.p.Initial)
	for _, to := range f.anywhere {
		reach(to)
	}
	ran := map[string]bool{}
	for i := 0; i < len(queue); i++ {
		c := f.p.Checkpoint(queue[i])
		if c.Terminal {
			continue
		}
		if !ran[c.Pipeline] {
			ran[c.Pipeline] = true
			for _, to := range f.routes[c.Pipeline] {
				reach(to)
			}
		}
		reach(c.OnFailure)
		visit(c, reach)
	}
	return reached
}

func (f *flowCheck) unreachable() {
	reached := f.walk(func(c *Checkpoint, reach func(Ref)) {
		for _, r := range c.Rules {
			reach(r.To)
		}
	})
	for _, c := range f.p.Checkpoints {
		if !reached[c.Ref] {
			f.warnf(f.origin[c].find("id"), "unreachable", "no call can reach %s; lead to it from a checkpoint that is reached, or remove it", quote(c.Ref))
		}
	}
}

func (f *flowCheck) deadEnds() {
	if slices.ContainsFunc(f.handlers, func(h *Handler) bool { return f.routes[h.Pipeline] != nil }) ||
		slices.ContainsFunc(f.p.Pipelines, func(p *Pipeline) bool { return p.Background && f.routes[p.ID] != nil }) {
		return // any checkpoint may be waiting for that event
	}
	detours := map[Ref]bool{}
	openEnded := len(f.p.Checkpoints) == 1
	for _, i := range f.p.Interrupts {
		detours[i.To] = detours[i.To] || i.Resume
		openEnded = openEnded || !i.Resume && !i.Event
	}
	for _, c := range f.p.Checkpoints {
		elsewhere := func(to Ref) bool { return to != "" && to != c.Ref }
		// Free conversation may rely on an interrupt or a hang-up. A checkpoint with a job to finish may not.
		chatting := c.Pipeline == "" && !c.Auto && (c.Slots == nil || c.Tools != nil || c.MCPs != nil)
		if c.Terminal || detours[c.Ref] || openEnded && chatting ||
			elsewhere(c.OnFailure) && c.TurnBudget > 0 ||
			slices.ContainsFunc(c.Rules, func(r *Rule) bool { return elsewhere(r.To) }) ||
			slices.ContainsFunc(f.routes[c.Pipeline], elsewhere) {
			continue
		}
		f.warnf(f.origin[c].find("id"), "no-way-out", "a call that enters %s cannot move on; add a way out, or make it end the call", quote(c.Ref))
	}
}

// slotKey is a slot of one entity.
type slotKey struct{ entity, name string }

// requirements plays every possible call at once: entering a checkpoint makes
// its slots available, which opens the rules that wait for them. A rule that
// never opens is reported.
func (f *flowCheck) requirements() {
	available := map[slotKey]bool{{Caller, errorContext}: true}
	for _, t := range f.p.Tools {
		if t.FromGraph {
			return // its data may fill any slot
		}
		for _, u := range t.SlotUpdates {
			available[slotKey{Caller, u.Name}] = true
		}
	}
	for _, c := range f.p.Checkpoints {
		for _, s := range c.Slots {
			if s.FromHost {
				available[slotKey{c.Entity, s.Name}] = true
			}
		}
	}

	// pending is a rule and the requirements that it has yet to meet.
	type pending struct {
		at    *Checkpoint
		rule  *Rule
		unmet []string
	}
	waiting := map[slotKey][]pending{}
	f.walk(func(c *Checkpoint, reach func(Ref)) {
		var todo []pending
		supply := func(key slotKey) {
			available[key], todo = true, append(todo, waiting[key]...)
			delete(waiting, key)
		}
		for _, s := range c.Slots {
			if !s.Authoritative {
				supply(slotKey{c.Entity, s.Name})
			}
		}
		for i, r := range c.Rules {
			if c.Auto && i == 0 {
				reach(r.To)
			} else {
				todo = append(todo, pending{c, r, r.Requires})
			}
		}
		for i := 0; i < len(todo); i++ {
			next := todo[i]
			for len(next.unmet) > 0 && available[slotKey{next.at.Entity, next.unmet[0]}] {
				next.unmet = next.unmet[1:]
			}
			if len(next.unmet) > 0 {
				key := slotKey{next.at.Entity, next.unmet[0]}
				waiting[key] = append(waiting[key], next)
				continue
			}
			reach(next.rule.To)
			for name := range next.rule.Set.All() {
				supply(slotKey{next.at.Entity, name})
			}
		}
	})
	for key, rules := range waiting {
		for _, stuck := range rules {
			f.warnf(f.origin[stuck.rule].find("requires"), "never-met",
				`this rule can never be taken: nothing writes the %s's %s before it; collect it here, or mark the slot "from_host: true"`, key.entity, quote(key.name))
		}
	}
}

func (f *flowCheck) failures() {
	unrouted := map[string]string{}
	for _, pipeline := range f.p.Pipelines {
		if i := slices.IndexFunc(pipeline.Steps, stopsUnrouted); i >= 0 && !pipeline.Background {
			unrouted[pipeline.ID] = pipeline.Steps[i].Tool
		}
	}
	for _, c := range f.p.Checkpoints {
		if tool := unrouted[c.Pipeline]; tool != "" && !c.Terminal && c.OnFailure == "" && !slices.ContainsFunc(c.Rules, mayCatchFailure) {
			f.warnf(f.origin[c].find("pipeline"), "unrouted-failure",
				`nothing routes a failure of %s; add "on_failure", a rule on pipeline.failed, or a "failed" branch that names a checkpoint`, quote(tool))
		}
	}
}

// stopsUnrouted reports whether some failure of the step ends its pipeline with no route.
func stopsUnrouted(s Step) bool {
	for _, b := range s.On {
		if b.Retry != nil && b.Retry.OnExhaust == "" {
			return true
		}
	}
	_, ok := s.On["failed"]
	return !ok
}

var (
	failureWords = regexp.MustCompile(`(?i)\b(fail|error|unable|unsuccessful|not|cannot|could ?n.t|did ?n.t|wrong|declined)`)
	negation     = regexp.MustCompile(`\b(not|or|False|false|None)\b|!=`)
)

// mayCatchFailure is false only for a rule that plainly waits for success.
func mayCatchFailure(r *Rule) bool {
	if r.Expr == nil {
		return failureWords.MatchString(r.When)
	}
	needsSuccess := slices.ContainsFunc(r.Expr.Reads(), func(path []string) bool {
		return path[0] != "slots" && path[0] != "env" && path[len(path)-1] == "ok"
	})
	return !needsSuccess || negation.MatchString(r.When)
}
