package mermaid

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/offstage/offstage/playbook"
)

// mark highlights the checkpoints of a path and the edges between them. A path
// does not say which route made a move, so the nearest is chosen: the
// checkpoint's own, then its pipeline's, an interrupt, a handler's. A move
// that none explains, such as a return from a detour, gets an edge of its own.
func (g *graph) mark(path []playbook.Ref) {
	type move struct{ via, to string }
	first := map[move]int{}
	for i, e := range slices.Backward(g.edges) {
		first[move{cmp.Or(e.via, e.from), e.to}] = i
	}
	everywhere := []string{anywhere}
	for _, h := range g.p.Handlers {
		everywhere = append(everywhere, pipelineID(g.pipelines[h.Pipeline]))
	}

	var nodes, links []string
	var last *playbook.Checkpoint
	for _, ref := range path {
		c := g.p.Checkpoint(ref)
		if c == nil { // the file has changed since the call
			continue
		}
		to, sources := g.ids[ref], []string{start}
		if last != nil {
			sources = []string{g.ids[last.Ref]}
			if last.Pipeline != "" {
				sources = append(sources, pipelineID(g.pipelines[last.Pipeline]))
			}
			sources = append(sources, everywhere...)
		}
		found := slices.IndexFunc(sources, func(via string) bool { _, ok := first[move{via, to}]; return ok })
		if found < 0 && last != nil {
			found, first[move{sources[0], to}] = 0, len(g.edges)
			g.link(edge{from: sources[0], to: to, dotted: true})
		}
		if found >= 0 {
			links = append(links, strconv.Itoa(first[move{sources[found], to}]))
		}
		nodes, last = append(nodes, to), c
	}
	g.highlight(nodes, links)
}

func (g *graph) highlight(nodes, links []string) {
	if nodes != nil {
		g.line("  classDef taken fill:#ffe8cc,color:#000,%s", highlight)
		g.line("  class %s taken", list(nodes))
	}
	if links != nil {
		g.line("  linkStyle %s %s", list(links), highlight)
	}
}

func list(items []string) string {
	slices.Sort(items)
	return strings.Join(slices.Compact(items), ",")
}
