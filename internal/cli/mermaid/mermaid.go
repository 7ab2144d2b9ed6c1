// Package mermaid draws a playbook as a Mermaid flowchart.
package mermaid

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/offstage/offstage/playbook"
)

const (
	// anywhere is the node that interrupts and silence leave from.
	anywhere = "any"
	start    = "start"

	highlight = "stroke:#d9480f,stroke-width:3px"
)

// Graph draws p's checkpoints, rules, interrupts, pipelines and handlers. Any
// path, which lists the checkpoints that one call entered, is highlighted.
func Graph(p *playbook.Playbook, path []playbook.Ref) string {
	g := &graph{p: p, ids: map[playbook.Ref]string{}, pipelines: map[string]int{}}
	g.line("flowchart TD")
	g.line(`  %s(("start"))`, start)
	if p.Agents != nil {
		g.drawAgents(path)
		return g.out.String()
	}
	g.declareCheckpoints()
	g.declarePipelines()

	g.link(edge{from: start, to: g.ids[p.Initial]})
	for _, c := range p.Checkpoints {
		g.linkCheckpoint(c)
	}
	for i, pipeline := range p.Pipelines {
		g.linkPipeline(i, pipeline)
	}
	g.linkEvents()
	g.mark(path)
	return g.out.String()
}

type graph struct {
	p   *playbook.Playbook
	out strings.Builder
	// Node ids are made up, since the author's could be Mermaid's keywords.
	ids            map[playbook.Ref]string
	tools, servers map[string]string
	pipelines      map[string]int
	edges          []edge
}

type edge struct {
	from, to, label string
	dotted          bool
	// via is the node whose route this is, if not from: a pipeline, or anywhere.
	via string
}

func (g *graph) line(format string, args ...any) { fmt.Fprintf(&g.out, format+"\n", args...) }

func (g *graph) link(e edge) {
	arrow := "-->"
	if e.dotted {
		arrow = "-.->"
	}
	if e.label != "" {
		arrow += `|"` + e.label + `"|`
	}
	g.line("  %s %s %s", e.from, arrow, e.to)
	g.edges = append(g.edges, e)
}

func (g *graph) declareCheckpoints() {
	// With one journey, its name in front of every id says nothing.
	journey, _, _ := strings.Cut(string(g.p.Initial), ".")
	prefix := journey + "."
	if slices.ContainsFunc(g.p.Checkpoints, func(c *playbook.Checkpoint) bool { return !strings.HasPrefix(string(c.Ref), prefix) }) {
		prefix = ""
	}
	for i, c := range g.p.Checkpoints {
		id := "c" + strconv.Itoa(i)
		g.ids[c.Ref] = id
		label := "<b>" + escape(strings.TrimPrefix(string(c.Ref), prefix)) + "</b>"
		note := func(what string, names ...string) {
			if list := strings.Join(names, ", "); list != "" {
				label += "<br/>" + what + ": " + brief(list)
			}
		}
		note("on enter", c.OnEnter...)
		note("offers", slices.Concat(c.Tools, c.MCPs)...)
		if c.Terminal {
			note("outcome", c.Outcome)
			g.line(`  %s(["%s"])`, id, label)
		} else {
			g.line(`  %s["%s"]`, id, label)
		}
	}
}

func pipelineID(pipeline int) string { return "p" + strconv.Itoa(pipeline) }

func stepID(pipeline, step int) string { return fmt.Sprintf("p%ds%d", pipeline, step) }

func (g *graph) declarePipelines() {
	for i, pipeline := range g.p.Pipelines {
		g.pipelines[pipeline.ID] = i
		title := brief(pipeline.ID)
		if pipeline.Background {
			title += " (background)"
		}
		g.line(`  subgraph %s["%s"]`, pipelineID(i), title)
		if len(pipeline.Steps) == 0 {
			g.line(`    %s[["no steps"]]`, stepID(i, 0))
		}
		for j, step := range pipeline.Steps {
			label := escape(step.Tool)
			tool := g.p.Tool(step.Tool)
			if tool.RunOnce {
				label += "<br/>run once"
			}
			if tool.Compensate != "" {
				label += "<br/>undone by " + escape(tool.Compensate)
			}
			if tool.SayWhile != nil {
				label += "<br/>says meanwhile: " + spoken(tool.SayWhile)
			}
			g.line(`    %s[["%s"]]`, stepID(i, j), label)
		}
		if pipeline.Say != nil {
			g.line(`    %sok>"says: %s"]`, pipelineID(i), spoken(pipeline.Say))
		}
		if pipeline.SayFailed != nil {
			g.line(`    %sfailed>"says if it fails: %s"]`, pipelineID(i), spoken(pipeline.SayFailed))
		}
		g.line("  end")
	}
}

// spoken gives a line, in its first language if it has several.
func spoken(line *playbook.Template) string {
	source := line.Source()
	if _, first, ok := strings.Cut(source, "{% else %}"); ok && strings.HasPrefix(source, "{% if ((session.language") {
		source = strings.TrimSuffix(first, "{% endif %}")
	}
	return brief(source)
}

// runs links a checkpoint or a handler to its pipeline.
func (g *graph) runs(from, pipeline string) {
	g.link(edge{from: from, to: stepID(g.pipelines[pipeline], 0), label: "runs", dotted: true})
}

func (g *graph) linkCheckpoint(c *playbook.Checkpoint) {
	if c.Terminal {
		return
	}
	from := g.ids[c.Ref]
	if c.Pipeline != "" {
		g.runs(from, c.Pipeline)
	}
	for i, r := range c.Rules {
		label := brief(r.When)
		if c.Auto && i == 0 {
			label = "auto"
		} else if r.Requires != nil {
			label += "<br/>needs " + brief(strings.Join(r.Requires, ", "))
		}
		g.link(edge{from: from, to: g.ids[r.To], label: label})
	}
	if c.OnFailure != "" {
		g.link(edge{from: from, to: g.ids[c.OnFailure], label: "on failure", dotted: true})
	}
}

func (g *graph) linkPipeline(i int, pipeline *playbook.Pipeline) {
	for j, step := range pipeline.Steps {
		from := stepID(i, j)
		var onward []string
		if step.On["ok"] == (playbook.Branch{}) {
			onward = append(onward, "ok")
		}
		for _, key := range slices.Sorted(maps.Keys(step.On)) {
			branch, label := step.On[key], key
			if branch.Retry != nil && branch.Retry.Times > 0 {
				g.link(edge{from: from, to: from, label: fmt.Sprintf("%s: retry %d", key, branch.Retry.Times), dotted: true})
				label += ", retries spent"
			}
			if to := branch.Target(); to != "" {
				g.link(edge{from: from, to: g.ids[to], label: label, via: pipelineID(i)})
			} else if branch.Retry == nil && key != "ok" {
				onward = append(onward, key)
			}
		}
		if onward != nil && j+1 < len(pipeline.Steps) {
			g.link(edge{from: from, to: stepID(i, j+1), label: strings.Join(onward, ", ")})
		}
	}
}

// linkEvents draws what can happen at any checkpoint.
func (g *graph) linkEvents() {
	silence := g.p.Policies.Silence
	routesSilence := silence != nil && silence.Then != ""
	if routesSilence || len(g.p.Interrupts) > 0 {
		g.line(`  %s{{"at any checkpoint"}}`, anywhere)
	}
	for _, i := range g.p.Interrupts {
		label := brief(i.When)
		if i.Resume {
			label += "<br/>then resumes"
		}
		g.link(edge{from: anywhere, to: g.ids[i.To], label: label, dotted: true, via: anywhere})
	}
	if routesSilence {
		g.link(edge{from: anywhere, to: g.ids[silence.Then], label: "silence", dotted: true, via: anywhere})
	}
	for i, h := range g.p.Handlers {
		id := "h" + strconv.Itoa(i)
		g.line(`  %s[/"%s"/]`, id, brief(h.On))
		g.runs(id, h.Pipeline)
	}
}
