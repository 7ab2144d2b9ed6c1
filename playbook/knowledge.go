package playbook

import (
	"slices"
	"strings"
)

const knowledgeKey = "knowledge_base"

// usesKBField reads whether a checkpoint's Talker gets the knowledge base.
func usesKBField(f *fields, key string, c *Checkpoint) {
	optional(f, key, &c.usesKB, convert(boolean, func(uses bool) *bool { return &uses }),
		"Whether the Talker gets the knowledge base here. By default it does if the guidance names knowledge_base, or if no checkpoint asks for it.")
}

// scopeKnowledge keeps the knowledge base to the checkpoints that ask for it. If none does, all may have it.
func (p *Playbook) scopeKnowledge() {
	asks := func(c *Checkpoint) bool {
		if c.usesKB != nil {
			return *c.usesKB
		}
		return strings.Contains(c.Guidance.Source(), knowledgeKey)
	}
	scoped := slices.ContainsFunc(p.Checkpoints, asks)
	for _, c := range p.Checkpoints {
		c.SkipsKB, c.usesKB = (scoped || c.usesKB != nil) && !asks(c), nil
	}
}

// takeKnowledge moves a simple playbook's facts.knowledge_base out of the persona.
func (b *briefing) takeKnowledge() *Template {
	n := b.facts.get(knowledgeKey)
	if n == nil {
		return nil
	}
	var text strings.Builder
	text.WriteString(n.text)
	outline(&text, n, 0)
	knowledge, err := asProse(strings.TrimSpace(text.String()))
	if err != nil {
		return nil // it stays a fact
	}
	facts := *b.facts
	facts.children = slices.DeleteFunc(slices.Clone(facts.children), func(fact *node) bool { return fact == n })
	b.facts = &facts
	return knowledge
}
