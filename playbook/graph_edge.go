package playbook

import (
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
			if e.input.invitesBlank(name.text) {
				rule.MayBeBlank = append(rule.MayBeBlank, name.text)
			}
		}
	}
	rule.Requires = distinct(rule.Requires, itself)
	return rule
}

var asksForBlank = regexp.MustCompile(`(?i)\b(empty|blank)\b`)

// invitesBlank reports whether a property tells the model to give blank text, as in
// "Use an empty string if none". A graph has no other way to make a value optional yet defined.
func (in edgeInput) invitesBlank(name string) bool {
	return slices.ContainsFunc(in.slots, func(s *Slot) bool { return s.Name == name && asksForBlank.MatchString(s.Description) })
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
