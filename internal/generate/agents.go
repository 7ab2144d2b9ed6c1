package generate

import (
	"path/filepath"
	"slices"

	"github.com/offstage/offstage/playbook"
)

// plugin is the data of the stub of a resolver, a hook or the access check.
type plugin struct {
	names
	// Node is set for a resolver that is one node's own, and Points for a hook.
	Node   string
	Points []playbook.HookPoint
}

// plugins gives a stub for each resolver and hook of an agent file, and for its access check.
func plugins(f *folder, a *playbook.Agents) (stubs []stub) {
	seen := map[playbook.Resolver]bool{}
	for _, n := range a.Nodes {
		for _, r := range n.Resolvers {
			if !seen[r] {
				seen[r], stubs = true, append(stubs, resolver(f, r))
			}
		}
	}
	hooks := map[string]*plugin{}
	for _, h := range a.Hooks {
		hook := hooks[h.Name]
		if hook == nil {
			hook = &plugin{names: f.name(h.Name, "Hook")}
			hooks[h.Name] = hook
			stubs = append(stubs, stub{what: "hook " + h.Name, file: hook.File, existing: f.registers("Hook", h.Name), template: "hook.tmpl", data: hook})
		}
		hook.Points = slices.Compact(append(hook.Points, h.Point))
	}
	if slices.ContainsFunc(a.Nodes, func(n *playbook.Node) bool { return n.Protected }) {
		n := f.name("access", "Check")
		stubs = append(stubs, stub{what: "access check", file: n.File, existing: f.registers("AccessCheck"), template: "access.tmpl", data: n})
	}
	return stubs
}

func resolver(f *folder, r playbook.Resolver) stub {
	data := plugin{names: f.name(r.Node+" "+r.ID, "Resolver"), Node: r.Node}
	data.ID = r.ID
	s := stub{what: "resolver " + r.ID, file: data.File, existing: f.registers("Resolver", r.ID), template: "resolver.tmpl", data: data}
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
