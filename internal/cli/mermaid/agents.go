package mermaid

import (
	"slices"
	"strconv"
	"strings"

	"github.com/offstage/offstage/playbook"
)

// drawAgents draws an agent file's graph, with each agent's tools and servers.
// path lists the places that one call entered, as "desk/parts".
func (g *graph) drawAgents(path []playbook.Ref) {
	g.tools, g.servers = map[string]string{}, map[string]string{}
	for i, t := range g.p.Tools {
		g.tools[t.ID] = "t" + strconv.Itoa(i)
		g.line(`  t%d[["%s"]]`, i, escape(t.ID))
	}
	for i, s := range g.p.MCPs {
		g.servers[s.ID] = "m" + strconv.Itoa(i)
		g.line(`  m%d[("%s")]`, i, escape(s.ID))
	}
	var nodes, links []string
	var draw func(parent, above string, at *playbook.Place)
	draw = func(parent, above string, at *playbook.Place) {
		id, n := "n"+strconv.Itoa(len(g.edges)), g.p.Node(at.Node)
		if slices.Contains(path, playbook.Ref(above+n.ID)) {
			nodes, links = append(nodes, id), append(links, strconv.Itoa(len(g.edges)))
		}
		g.drawNode(parent, id, n)
		for _, child := range at.Children {
			draw(id, above+n.ID+"/", child)
		}
	}
	draw(start, "", g.p.Agents.Graph)
	g.highlight(nodes, links)
}

func (g *graph) drawNode(parent, id string, n *playbook.Node) {
	label := "<b>" + escape(n.ID) + "</b>"
	if strings.TrimSpace(n.Description) != "" {
		label += "<br/>" + brief(n.Description)
	}
	if n.Orchestrator {
		g.line(`  %s{{"%s"}}`, id, label)
	} else {
		g.line(`  %s["%s"]`, id, label)
	}
	in := edge{from: parent, to: id}
	if n.Protected {
		in.label = "protected"
	}
	g.link(in)

	uses := func(drawn map[string]string, ids []string) {
		for _, used := range ids {
			out := edge{from: id, to: drawn[used], dotted: true}
			if !n.Auto {
				out.label = "with approval"
			}
			g.link(out)
		}
	}
	uses(g.tools, n.Tools)
	uses(g.servers, n.MCPs)
}
