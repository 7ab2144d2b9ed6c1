package playbook

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxFoldDepth is how many silent nodes in a row are followed.
const maxFoldDepth = 10

// route is a way from a checkpoint, through any silent nodes, to another.
type route struct {
	to Ref
	// judged is the edge whose condition decides whether it is taken.
	judged *flowEdge
	// hubs are the hubs' edges on the way, each of which brings requirements and slots.
	hubs []*flowEdge
}

// folding is the walk from one edge of a checkpoint.
type folding struct {
	*lowering
	source *flowNode
	path   []*flowNode
	seen   map[Ref]bool
	routes []route
}

// addRules gives c a rule for each route that starts at one of n's edges.
func (w *lowering) addRules(n *flowNode, c *Checkpoint) {
	made := map[string]*Rule{}
	absorbed := map[*flowNode]bool{}
	for _, e := range n.exits {
		f := folding{lowering: w, source: n, path: []*flowNode{n}, seen: map[Ref]bool{}}
		f.follow(e, route{judged: e})
		for _, r := range f.routes {
			rule := w.rule(n, e, r)
			if rule == nil {
				return
			}
			key := fmt.Sprintf("%q %q %q", rule.When, rule.To, rule.Requires)
			if made[key] == nil {
				made[key], c.Rules = rule, append(c.Rules, rule)
			}
			made[key].Edges = append(made[key].Edges, e.id, r.judged.id)
			for _, through := range r.hubs {
				if !absorbed[through.from] {
					absorbed[through.from] = true
					w.absorb(c, n, through.from)
				}
			}
		}
	}
	c.Slots = distinct(c.Slots, func(s *Slot) string { return s.Name })
	for _, s := range c.Slots {
		w.declared(slotNames).add(s.Name, w.origin[n].position)
	}
	for _, rule := range c.Rules {
		rule.Edges = distinct(rule.Edges, itself)
	}
}

// absorb lets a verdict at c write the slots of a hub that c leads to.
func (w *lowering) absorb(c *Checkpoint, at, hub *flowNode) {
	for _, s := range hub.slots {
		if !w.spend(at, len(s.Name)+len(s.Description)+len(strings.Join(s.Values, ","))) {
			return
		}
		c.Slots = append(c.Slots, s)
	}
}

// rule returns nil once the budget is spent.
func (w *lowering) rule(at *flowNode, first *flowEdge, r route) *Rule {
	if !w.spend(at, len(r.judged.condition)+len(r.to)) {
		return nil
	}
	rule := &Rule{When: r.judged.condition, To: r.to}
	w.origin[rule] = w.origin[r.judged]
	if src, _ := w.predicate(rule.When); src != "" {
		w.judgeByExpr(rule, src)
	}
	for _, e := range append([]*flowEdge{first}, r.hubs...) {
		for _, name := range e.input.required {
			if !w.spend(at, len(name.text)) {
				return nil
			}
			w.mention(slotNames, name.text, name.position)
			rule.Requires = append(rule.Requires, name.text)
		}
	}
	rule.Requires = distinct(rule.Requires, itself)
	return rule
}

func (w *lowering) judgeByExpr(rule *Rule, src string) *Rule {
	at := &node{position: w.origin[rule].find("condition"), key: "condition", text: src, style: embedded}
	rule.When = src
	rule.Expr, _ = w.compileExpr(at, ruleScope, src)
	return rule
}

// follow extends a route along e.
func (f *folding) follow(e *flowEdge, r route) {
	next := e.to
	switch {
	case !f.spend(f.source, len(f.path)*nodeWeight):
	case len(f.path) > 1 && slices.Contains(f.path, next):
	case next.role == talking:
		f.arrive(r, next.ref())
	case next.acts:
		f.arrive(r, f.chain(e, f.source))
	case len(f.path) <= maxFoldDepth:
		f.path = append(f.path, next)
		for _, exit := range next.exits {
			onward := r
			if next.role == hub {
				onward.hubs = append(slices.Clip(r.hubs), exit)
			}
			if next.role == hub || exit != next.edges[0] {
				onward.judged = exit
			}
			f.follow(exit, onward)
		}
		f.path = f.path[:len(f.path)-1]
	}
}

func (f *folding) arrive(r route, to Ref) {
	if r.to = to; to != "" && !f.seen[to] {
		f.seen[to], f.routes = true, append(f.routes, r)
	}
}

// chainPlan is a run of silent nodes, as a pipeline and the rules that follow it.
type chainPlan struct {
	steps      []Step
	ok, failed Ref
	judged     []route
}

// chain returns the checkpoint that runs the actions behind e, or "" if e
// leads back into a chain that is being built. Whatever has no target of its
// own goes back to source.
func (w *lowering) chain(e *flowEdge, source *flowNode) Ref {
	if w.building[e.to] {
		return ""
	}
	var (
		plan  chainPlan
		trunk []*flowNode
		names []string
	)
	for n := e.to; n != nil && len(trunk) <= maxFoldDepth && w.spend(source, len(n.name)); {
		trunk, names = append(trunk, n), append(names, n.name)
		if !w.building[n] {
			w.building[n] = true
			defer delete(w.building, n)
		}
		plan.steps = append(plan.steps, w.steps(n)...)
		if n.exits == nil {
			break
		}
		for _, exit := range n.exits[1:] {
			w.branch(&plan, exit, source)
		}
		switch next := n.exits[0].to; {
		case next.role == talking:
			plan.ok, n = next.ref(), nil
		case next.role == silent && !slices.Contains(trunk, next):
			n = next
		default:
			n = nil
		}
	}
	plan.ok, plan.failed = cmp.Or(plan.ok, source.ref()), cmp.Or(plan.failed, source.ref())

	key := plan.signature()
	if w.chains[key] == "" {
		id := e.from.id + "__" + e.id
		// One edge gives several chains when they go back to different sources.
		if w.declared(checkpointNames).has(mainJourney + "." + id) {
			id = fmt.Sprintf("%s__%d", id, len(w.chains)+1)
		}
		c := w.addCheckpoint(id, strings.Join(names, ", then "), w.origin[e])
		c.Pipeline, c.Rules = w.addPipeline(id, plan.steps, w.origin[e]), w.chainRules(&plan, e)
		w.chains[key] = c.Ref
	}
	return w.chains[key]
}

var aboutFailure = regexp.MustCompile(`(?i)\.success\s*` + equals + `\s*false|\bnot\s+\w+\.success\b|\berror\b|\bfail`)

// branch adds an edge that leaves a chain's trunk.
func (w *lowering) branch(plan *chainPlan, e *flowEdge, source *flowNode) {
	var to Ref
	switch {
	case !w.spend(source, len(e.condition)):
	case e.to.role == talking:
		to = e.to.ref()
	case e.to.role == silent:
		to = w.chain(e, source)
	}
	if to == "" {
		return
	}
	if len(plan.steps) > 0 {
		step := &plan.steps[len(plan.steps)-1]
		_, hasFailed := step.On["failed"]
		key := ""
		if _, status := w.predicate(e.condition); status != "" {
			key = "http_" + status
		} else if !hasFailed && aboutFailure.MatchString(e.condition) {
			key, plan.failed = "failed", cmp.Or(plan.failed, to)
		}
		if key != "" {
			if step.On == nil {
				step.On = map[string]Branch{}
			}
			step.On[key] = Branch{To: to}
			return
		}
	}
	plan.judged = append(plan.judged, route{to: to, judged: e})
}

// signature is equal for plans that behave alike. fmt prints a map in key order.
func (p *chainPlan) signature() string {
	var s strings.Builder
	fmt.Fprintf(&s, "%#v %q %q", p.steps, p.ok, p.failed)
	for _, r := range p.judged {
		fmt.Fprintf(&s, " %q %q", r.judged.condition, r.to)
	}
	return s.String()
}

func (w *lowering) chainRules(plan *chainPlan, entry *flowEdge) []*Rule {
	ok, failed := &Rule{To: plan.ok}, &Rule{To: plan.failed}
	w.origin[ok], w.origin[failed] = w.origin[entry], w.origin[entry]
	rules := []*Rule{w.judgeByExpr(ok, "pipeline.ok"), w.judgeByExpr(failed, "pipeline.failed")}
	for _, r := range plan.judged {
		rule := &Rule{When: r.judged.condition, To: r.to, Edges: []string{r.judged.id}}
		w.origin[rule], rules = w.origin[r.judged], append(rules, rule)
	}
	return rules
}

const equals = `(?:==?|\bis\b)`

// resultTest is a condition that tests one result and says nothing else that
// could change its meaning: at most a remark about where the edge goes.
var resultTest = regexp.MustCompile(`(?is)^\s*(?:` +
	`not\s+(?P<negated>\w+)\.success|` +
	`(?P<key>\w+)\.(?:success\s*` + equals + `\s*(?P<truth>true|false)|status\s*` + equals + `\s*(?P<status>\d{3}))` +
	`)\s*(?:$| — \s*(?:routes?\s+(?:to|back)|go(?:es)?\s+to|proceed(?:s|ing)?\b|fall(?:s|ing)?\s+back|then\b|retry\b|continues?\b))`)

// predicate returns a condition as an expression, or "" if the Director must
// judge it, and the status that it tests for, if any.
func (w *lowering) predicate(condition string) (src, status string) {
	m := resultTest.FindStringSubmatch(condition)
	if m == nil {
		return "", ""
	}
	part := func(name string) string { return m[resultTest.SubexpIndex(name)] }
	key, status := part("negated")+part("key"), part("status")
	switch {
	case !w.bare.results[key]:
		return "", ""
	case status != "":
		return "results." + key + ".status == " + status, status
	case strings.EqualFold(part("truth"), "true"):
		return "results." + key + ".ok", ""
	}
	return "not results." + key + ".ok", ""
}
