package scenario

import (
	"fmt"
	"maps"
	"slices"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/playbook"
)

// Unreached lists the checkpoints, rules, interrupts and pipeline branches of p
// (or its nodes, for an agent file) that none of the events went through.
func Unreached(p *playbook.Playbook, events []wire.Event) []string {
	reached := map[string]bool{}
	for _, e := range events {
		reached[e.ToCheckpoint], reached[e.Branch] = true, true
		reached[e.FromCheckpoint+" "+e.Rule], reached[e.Rule] = true, true
	}
	var missed []string
	if agents := p.Summary().Agents; agents != nil {
		for _, place := range agents.Places {
			if !reached[place.Path] {
				missed = append(missed, "node "+place.Path)
			}
		}
	}
	for _, c := range p.Checkpoints {
		if !reached[string(c.Ref)] {
			missed = append(missed, "checkpoint "+string(c.Ref))
			continue
		}
		from := string(c.Ref) + " "
		for i, rule := range c.Rules {
			judge := "llm:"
			if rule.Expr != nil {
				judge = "expr:"
			}
			// A rule that ends a detour leads back, wherever it points. A simple step is done by its slots or by its verdict.
			done := c.DoneWhenFilled() && rule.To == c.Rules[0].To && (reached[from+"expr:"+string(rule.To)] || reached[from+"llm:"+string(rule.To)])
			if !done && !reached[from+judge+string(rule.To)] && !reached[from+"resume"] && (i > 0 || !reached[from+"auto"]) {
				missed = append(missed, fmt.Sprintf("rule %s -> %s", c.Ref, rule.To))
			}
		}
		if c.OnFailure != "" && !reached[from+"on_failure"] && !reached[from+"policy:turn_budget"] {
			missed = append(missed, fmt.Sprintf("on_failure %s -> %s", c.Ref, c.OnFailure))
		}
	}
	for _, in := range p.Interrupts {
		if !reached["interrupt:"+in.ID] {
			missed = append(missed, "interrupt "+in.ID)
		}
	}
	for _, pipeline := range p.Pipelines {
		for i, step := range pipeline.Steps {
			for _, on := range slices.Sorted(maps.Keys(step.On)) {
				if !reached[fmt.Sprintf("%s/%d/%s", pipeline.ID, i, on)] {
					missed = append(missed, fmt.Sprintf("branch %s of %s in pipeline %s", on, step.Tool, pipeline.ID))
				}
			}
		}
	}
	return slices.Compact(missed)
}
