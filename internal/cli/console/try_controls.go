package console

import (
	"slices"
	"strings"

	"github.com/offstage/offstage/playbook"
)

// controls is what a person needs of a playbook to stand in for its Director. It holds no URL, header or env value.
type controls struct {
	Graph       graph                    `json:"graph"`
	Checkpoints map[playbook.Ref]choices `json:"checkpoints"`
	Interrupts  []*playbook.Interrupt    `json:"interrupts,omitempty"`
	Webhooks    []string                 `json:"webhooks,omitempty"`
}

// choices is what a verdict may hold at one checkpoint.
type choices struct {
	Goal  string           `json:"goal,omitempty"`
	Slots []*playbook.Slot `json:"slots,omitempty"`
	Rules []ruleChoice     `json:"rules,omitempty"`
	Tools []toolChoice     `json:"tools,omitempty"`
}

type ruleChoice struct {
	When string       `json:"when"`
	To   playbook.Ref `json:"to"`
}

type toolChoice struct {
	ID   string           `json:"id"`
	Args []*playbook.Slot `json:"args,omitempty"`
}

func controlsOf(p *playbook.Playbook) controls {
	all := controls{Graph: graphOf(p), Checkpoints: map[playbook.Ref]choices{}}
	for _, c := range p.Checkpoints {
		all.Checkpoints[c.Ref] = choicesAt(p, c)
	}
	all.Interrupts = slices.DeleteFunc(slices.Clone(p.Interrupts), func(i *playbook.Interrupt) bool { return i.Event })
	for _, handler := range p.Handlers {
		if name, ok := strings.CutPrefix(handler.On, "webhook."); ok {
			all.Webhooks = append(all.Webhooks, name)
		}
	}
	return all
}

func choicesAt(p *playbook.Playbook, c *playbook.Checkpoint) choices {
	at := choices{Goal: c.Goal}
	offer := func(slot *playbook.Slot) {
		if slot != nil && !slot.Authoritative && !slices.ContainsFunc(at.Slots, func(s *playbook.Slot) bool { return s.Name == slot.Name }) {
			at.Slots = append(at.Slots, slot)
		}
	}
	for _, slot := range c.Slots {
		offer(slot)
	}
	for _, rule := range c.Rules {
		if rule.Expr == nil {
			at.Rules = append(at.Rules, ruleChoice{rule.When, rule.To})
		}
		// A rule may require what another checkpoint declares.
		for _, name := range rule.Requires {
			offer(p.Slot(name))
		}
	}
	for _, id := range c.Tools {
		at.Tools = append(at.Tools, toolChoice{id, p.Tool(id).Args})
	}
	return at
}
