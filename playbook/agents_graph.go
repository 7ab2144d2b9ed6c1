package playbook

import (
	"slices"
	"strings"
)

var placesShape = shape[*node]{
	read: mapping.read,
	describe: fixed(schema{
		"type": "object", "minProperties": 1, "maxProperties": 1,
		"additionalProperties": schema{"type": []string{"object", "null"}},
	}),
}

// lowerGraph reads the graph, and warns of the nodes, tools and servers that it
// does not use. The nodes are dropped, so that no worker has to serve them.
func (l *loader) lowerGraph(p *Playbook, graph *node) {
	if graph == nil {
		return
	}
	a := p.Agents
	g := graphReader{loader: l, nodes: byKey(a.Nodes, func(n *Node) string { return n.ID }), used: map[string]bool{}}
	roots := g.places(graph, nil)
	if len(roots) > 1 {
		l.errorf(graph.children[1].keyAt, "value", "the graph has one root, which is %s; indent %s beneath an orchestrator", quote(roots[0].Node), quote(roots[1].Node))
	}
	if len(roots) != 1 {
		return
	}
	a.Graph = roots[0]

	servers := map[string]bool{}
	a.Nodes = warnUnused(l, a.Nodes, g.used, func(n *Node) string { return n.ID }, "node %s is not in the graph, so it never runs")
	for _, n := range a.Nodes {
		for _, id := range n.MCPs {
			servers[id] = true
		}
	}
	warnUnused(l, p.Tools, p.UsedTools(), func(t *Tool) string { return t.ID }, "no agent in the graph lists the tool %s")
	warnUnused(l, p.MCPs, servers, func(s *MCPServer) string { return s.ID }, "no agent in the graph lists the MCP server %s")
}

// warnUnused returns the items that it has not warned of.
func warnUnused[T any](l *loader, items []*T, used map[string]bool, id func(*T) string, warning string) []*T {
	var kept []*T
	for _, item := range items {
		if used[id(item)] {
			kept = append(kept, item)
		} else {
			l.warnf(l.origin[item].keyAt, "unused", warning, quote(id(item)))
		}
	}
	return kept
}

type graphReader struct {
	*loader
	nodes map[string]*Node
	used  map[string]bool
}

// places reads a mapping of nodes that sit beneath those named in above.
func (g graphReader) places(n *node, above []string) (places []*Place) {
	if len(n.children) == 0 {
		g.errorf(n.position, "value", "%s is an empty mapping; name a node in it or, for a leaf, write nothing after the colon", n.label())
	}
	for _, child := range n.children {
		place, declared := &Place{Node: child.key}, g.nodes[child.key]
		places, g.used[child.key] = append(places, place), true
		g.mention(agentNames, child.key, child.keyAt)
		switch {
		case strings.Contains(child.key, "/"):
			g.errorf(child.keyAt, "value", `a node's id cannot hold "/", which joins the ids of a path`)
		case slices.Contains(above, child.key):
			g.errorf(child.keyAt, "cycle", "%s cannot be beneath itself", quote(child.key))
		case child.kind == nullNode && declared != nil && declared.Orchestrator:
			g.warnf(child.keyAt, "dead-end", "orchestrator %s has no children here, so it can only decline", quote(child.key))
		case child.kind == mapNode && child.filled() && declared != nil && !declared.Orchestrator:
			g.errorf(child.keyAt, "value", `%s is an agent, so its children would never run; declare it under "orchestrators"`, quote(child.key))
		}
		if child.kind != nullNode && g.expect(child.kind == mapNode, child, "a mapping of its children, or empty") {
			place.Children = g.places(child, append(above, child.key))
		}
	}
	return places
}
