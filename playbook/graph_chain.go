package playbook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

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
