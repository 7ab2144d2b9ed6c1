package main

import (
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/playbook"
)

func (a *app) inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect FILE",
		Short: "Count a playbook's parts and list its tools",
		Args:  takes(1, 1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		f, err := a.loadFile(args[0], playbook.Load)
		if err != nil {
			return err
		}
		if *asJSON {
			return a.printJSON(struct {
				Name string `json:"name"`
				playbook.Summary
			}{f.name, f.playbook.Summary()})
		}
		a.printSummary(f.name, f.playbook.Summary())
		return nil
	}
	return cmd
}

func (a *app) printSummary(name string, s playbook.Summary) {
	counts := []string{
		count(s.Checkpoints, "checkpoint"), count(s.Rules, "rule"), count(s.Interrupts, "interrupt"),
		count(s.Tools, "tool"), count(s.Pipelines, "pipeline"), count(s.Handlers, "handler"),
	}
	if s.Agents != nil {
		counts = []string{count(s.Agents.Orchestrators, "orchestrator"), count(s.Agents.Agents, "agent"), count(s.Tools, "tool"), count(len(s.Agents.Hooks), "hook")}
	}
	a.printf("%s: %s\n", name, strings.Join(counts, ", "))

	var facts table
	if s.Initial != "" {
		facts.add("starts at", string(s.Initial))
	}
	if len(s.Variables) > 0 {
		facts.add("variables", strings.Join(s.Variables, ", "))
	}
	for _, server := range s.Servers {
		facts.add("MCP server", server.ID, strings.Join(server.Tags, ", "))
	}
	if s.Agents != nil {
		for _, h := range s.Agents.Hooks {
			facts.add("hook", h.Name, string(h.Point))
		}
	}
	a.printTable(facts)
	if s.Agents != nil {
		a.printTable(placeTable(s.Agents.Places))
	}
	if len(s.ToolList) > 0 {
		a.printTable(toolTable(s.ToolList))
	}
}

// notes are the remarks in a table's last column.
type notes []string

func (n *notes) add(applies bool, text string) {
	if applies {
		*n = append(*n, text)
	}
}

func toolTable(tools []playbook.ToolSummary) table {
	rows := table{{}, {"TOOL", "KIND", "NOTES"}}
	for _, t := range tools {
		var n notes
		n.add(t.RunOnce, "run_once")
		n.add(t.Idempotent, "idempotent")
		n.add(t.Compensate != "", "undone by "+t.Compensate)
		n.add(t.Server != "", "on server "+t.Server)
		n.add(t.TaskQueue != "", "on task queue "+t.TaskQueue)
		rows.add(t.ID, string(t.Type)+" "+t.Method, strings.Join(n, ", "))
	}
	return rows
}

func placeTable(places []playbook.PlaceSummary) table {
	rows := table{{}, {"NODE", "MODELS", "TOOLS", "NOTES"}}
	for _, p := range places {
		var n notes
		n.add(p.Orchestrator, "orchestrator")
		n.add(p.Protected, "protected")
		n.add(p.Auto, "auto")
		n.add(len(p.MCPs) > 0, "MCP "+strings.Join(p.MCPs, " "))
		n.add(len(p.Resolvers) > 0, "resolvers "+strings.Join(p.Resolvers, " "))
		rows.add(strings.Repeat("  ", strings.Count(p.Path, "/"))+path.Base(p.Path), strings.Join(p.Models, ", "), strings.Join(p.Tools, ", "), strings.Join(n, ", "))
	}
	return rows
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of playbooks, for editors",
		Example: "  offstage schema > playbook.schema.json",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			_, err := a.stdout.Write(playbook.Schema())
			return err
		},
	}
}
