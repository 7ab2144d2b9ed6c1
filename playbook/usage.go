package playbook

import "slices"

// Offer is a set of tools that a model chooses among.
type Offer struct {
	// Place is "checkpoint REF" or "agent ID".
	Place string
	// Tools points at the place's own list of ids.
	Tools *[]string
	MCPs  []string
}

// Offers lists what each checkpoint or agent offers.
func (p *Playbook) Offers() []Offer {
	var offers []Offer
	for _, c := range p.Checkpoints {
		offers = append(offers, Offer{"checkpoint " + string(c.Ref), &c.Tools, c.MCPs})
	}
	if p.Agents != nil {
		for _, n := range p.Agents.Nodes {
			offers = append(offers, Offer{"agent " + n.ID, &n.Tools, n.MCPs})
		}
	}
	return offers
}

// UsedTools is the set of the ids of the tools that something names.
func (p *Playbook) UsedTools() map[string]bool {
	used := map[string]bool{}
	use := func(ids ...string) {
		for _, id := range ids {
			used[id] = true
		}
	}
	for _, offer := range p.Offers() {
		use(*offer.Tools...)
	}
	for _, c := range p.Checkpoints {
		use(c.OnEnter...)
	}
	for _, pipeline := range p.Pipelines {
		for _, step := range pipeline.Steps {
			use(step.Tool)
		}
	}
	for _, t := range p.Tools {
		use(t.Compensate)
	}
	if p.Middleware != nil {
		use(p.Middleware.RefreshWith)
	}
	delete(used, "")
	return used
}

// HasOncePer reports whether any tool has once_per.
func (p *Playbook) HasOncePer() bool {
	return slices.ContainsFunc(p.Tools, func(t *Tool) bool { return t.OncePer != nil })
}
