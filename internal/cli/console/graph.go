package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/offstage/offstage/playbook"
)

// graph is a playbook as web/lib/graph.js draws it: only where a call can be, and how it gets there.
type graph struct {
	Initial playbook.Ref `json:"initial"`
	Nodes   []node       `json:"nodes"`
	Edges   []edge       `json:"edges"`
}

// node is a checkpoint, or a place in an agent file. Its ID is what a session's path calls it.
type node struct {
	ID       playbook.Ref `json:"id"`
	Goal     string       `json:"goal,omitempty"`
	Tools    []string     `json:"tools,omitempty"`
	Terminal bool         `json:"terminal,omitempty"`
	Outcome  string       `json:"outcome,omitempty"`
}

// edge holds every way from one node to another. With no From, it is taken from anywhere.
type edge struct {
	From playbook.Ref `json:"from"`
	To   playbook.Ref `json:"to"`
	When []string     `json:"when"`
}

func graphOf(p *playbook.Playbook) graph {
	g := graph{Initial: p.Initial, Edges: []edge{}}
	if p.Agents != nil {
		g.addAgents(p)
		return g
	}
	for _, c := range p.Checkpoints {
		n := node{ID: c.Ref, Goal: c.Goal, Tools: slices.Concat(c.OnEnter, c.Tools, c.MCPs), Terminal: c.Terminal, Outcome: c.Outcome}
		if !c.Terminal {
			for _, rule := range c.Rules {
				g.link(c.Ref, rule.To, rule.When)
			}
			n.Tools = append(g.linkSteps(c.Ref, p.Pipeline(c.Pipeline)), n.Tools...)
			g.link(c.Ref, c.OnFailure, "on failure")
		}
		g.Nodes = append(g.Nodes, n)
	}
	for _, interrupt := range p.Interrupts {
		g.link("", interrupt.To, interrupt.When)
	}
	if silence := p.Policies.Silence; silence != nil {
		g.link("", silence.Then, "silence")
	}
	for _, handler := range p.Handlers {
		g.linkSteps("", p.Pipeline(handler.Pipeline))
	}
	return g
}

// linkSteps adds the branches of a pipeline, which may be nil, and returns its tools.
func (g *graph) linkSteps(from playbook.Ref, pipeline *playbook.Pipeline) (tools []string) {
	if pipeline == nil {
		return nil
	}
	for _, step := range pipeline.Steps {
		tools = append(tools, step.Tool)
		for _, key := range slices.Sorted(maps.Keys(step.On)) {
			g.link(from, step.On[key].Target(), step.Tool+": "+key)
		}
	}
	return tools
}

func (g *graph) link(from, to playbook.Ref, when string) {
	if to == "" {
		return
	}
	i := slices.IndexFunc(g.Edges, func(e edge) bool { return e.From == from && e.To == to })
	if i < 0 {
		i, g.Edges = len(g.Edges), append(g.Edges, edge{From: from, To: to})
	}
	g.Edges[i].When = append(g.Edges[i].When, when)
}

func (g *graph) addAgents(p *playbook.Playbook) {
	for _, place := range p.Summary().Agents.Places {
		id, cut := playbook.Ref(place.Path), strings.LastIndex(place.Path, "/")
		g.Initial = cmp.Or(g.Initial, id)
		description := p.Node(place.Path[cut+1:]).Description
		g.Nodes = append(g.Nodes, node{ID: id, Goal: description, Tools: slices.Concat(place.Tools, place.MCPs)})
		if cut >= 0 {
			g.link(id[:cut], id, description)
		}
	}
}
