package generate

import (
	"path/filepath"
	"slices"

	"github.com/offstage/offstage/playbook"
)

type resolver struct {
	names
	// Node is set for a resolver that is one node's own.
	Node string
}

type hook struct {
	names
	Points []playbook.HookPoint
}

// plugins gives a stub for each resolver and hook of an agent file, and for its access check.
func plugins(f *folder, a *playbook.Agents) (stubs []stub) {
	seen := map[playbook.Resolver]bool{}
	for _, n := range a.Nodes {
		for _, r := range n.Resolvers {
			if !seen[r] {
				seen[r], stubs = true, append(stubs, resolverStub(f, r))
			}
		}
	}
	hooks := map[string]*hook{}
	for _, h := range a.Hooks {
		data := hooks[h.Name]
		if data == nil {
			data = &hook{names: f.name(h.Name, "Hook")}
			hooks[h.Name] = data
			stubs = append(stubs, stub{what: "hook " + h.Name, file: data.File, existing: f.registers("Hook", h.Name), template: "hook", data: data})
		}
		data.Points = slices.Compact(append(data.Points, h.Point))
	}
	if slices.ContainsFunc(a.Nodes, func(n *playbook.Node) bool { return n.Protected }) {
		n := f.name("access", "Check")
		stubs = append(stubs, stub{what: "access check", file: n.File, existing: f.registers("AccessCheck"), template: "access", data: n})
	}
	return stubs
}

func resolverStub(f *folder, r playbook.Resolver) stub {
	data := resolver{names: f.name(r.Node+" "+r.ID, "Resolver"), Node: r.Node}
	data.ID = r.ID
	s := stub{what: "resolver " + r.ID, file: data.File, existing: f.registers("Resolver", r.ID), template: "resolver", data: data}
	if r.Node != "" {
		s.what, s.existing = s.what+" of "+r.Node, f.registers("NodeResolver", r.Node, r.ID)
	}
	return s
}

// writePrompts makes a stub of each missing prompt file. They go where the agent
// file at source names them, so long as that is within its folder.
func writePrompts(a *playbook.Agents, source string) (items []Item, err error) {
	seen := map[string]bool{}
	for _, n := range a.Nodes {
		for _, prompt := range n.Prompts {
			path := playbook.PromptPath(source, prompt.File)
			if prompt.File == "" || seen[path] {
				continue
			}
			seen[path] = true
			item := Item{Action: Skip, What: "prompt of " + n.ID, Path: path}
			if filepath.IsLocal(prompt.File) {
				if item.Action, err = createNew(path, []byte(playbook.PromptStub+"\n")); err != nil {
					return items, err
				}
			} else if prompt.Text == "" {
				item.Note = "it is outside the agent file's folder, so write it yourself"
			}
			items = append(items, item)
		}
	}
	return items, nil
}
