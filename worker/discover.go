package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// discover lists the tools of the servers that p uses, all at once, and checks
// that no name is offered twice. The listings are kept until release is called,
// which it must be after an error too.
func (w *Worker) discover(p *playbook.Playbook) (release func(), err error) {
	ctx, cancel := context.WithTimeout(context.Background(), tool.Lister("").Timeout.Duration())
	defer cancel()
	var (
		mu       sync.Mutex
		all      sync.WaitGroup
		listings = map[string][]*playbook.Tool{}
		releases []func()
		errs     []error
	)
	for _, server := range usedServers(p) {
		all.Go(func() {
			tools, release, err := w.discoverServer(ctx, p, server)
			mu.Lock()
			defer mu.Unlock()
			if listings[server.ID], errs = tools, append(errs, err); release != nil {
				releases = append(releases, release)
			}
		})
	}
	all.Wait()
	return func() {
		for _, release := range releases {
			release()
		}
	}, errors.Join(append(errs, w.checkNames(p, listings))...)
}

func (w *Worker) discoverServer(ctx context.Context, p *playbook.Playbook, server *playbook.MCPServer) ([]*playbook.Tool, func(), error) {
	if w.lacksCredentials(p, server) {
		return nil, nil, fmt.Errorf("MCP server %[1]s has auth: true, and nothing supplies its credentials; call MCPHeaders(%[1]q, ...) on the worker", server.ID)
	}
	call, ok := discoveryCall(p, server)
	if !ok {
		return nil, nil, nil
	}
	return w.mcp.Discover(ctx, call)
}

// lacksCredentials reports whether a server wants headers that no hook could supply.
func (w *Worker) lacksCredentials(p *playbook.Playbook, server *playbook.MCPServer) bool {
	call, _ := discoveryCall(p, server)
	return server.Auth && server.Command == nil && len(w.hooksFor(call).Before) == 0
}

// discoveryCall is the listing that the worker can ask for by itself. It reports
// false if the server's headers read something that only a session has.
func discoveryCall(p *playbook.Playbook, server *playbook.MCPServer) (call tool.Call, ok bool) {
	call = tool.Call{Tool: tool.Lister(server.ID), Server: server, Scope: lang.NewDict()}
	if p.Agents != nil {
		call.Caller = plugin.NewCaller(p.Agents, "", Run{System: p.Agents.System})
	}
	for _, path := range tool.Reads(call.Tool, server) {
		i := slices.IndexFunc(p.Env, func(v playbook.EnvVar) bool { return slices.Equal(path[:min(2, len(path))], []string{"env", v.Name}) })
		if i < 0 {
			return call, false
		}
		call.Declared, call.SecretEnv = append(call.Declared, p.Env[i]), append(call.SecretEnv, p.Env[i].Name)
	}
	return call, true
}

func usedServers(p *playbook.Playbook) []*playbook.MCPServer {
	used := map[string]bool{}
	for _, offer := range p.Offers() {
		for _, id := range offer.MCPs {
			used[id] = true
		}
	}
	for id := range p.UsedTools() {
		used[p.Tool(id).Server] = true
	}
	return slices.DeleteFunc(slices.Clone(p.MCPs), func(s *playbook.MCPServer) bool { return !used[s.ID] })
}

// checkNames refuses a name that two sources offer in one place, and warns of a
// declared or allowed tool that its server does not list.
func (w *Worker) checkNames(p *playbook.Playbook, listings map[string][]*playbook.Tool) error {
	for _, id := range slices.Sorted(maps.Keys(p.UsedTools())) {
		t := p.Tool(id)
		if listed := listings[t.Server]; len(listed) > 0 && !lists(listed, t.Name) {
			w.options.Logger.Warn("An MCP server does not list a tool that the playbook calls", "server", t.Server, "tool", t.Name)
		}
	}
	for _, server := range p.MCPs {
		for _, name := range server.Allowed {
			if listed := listings[server.ID]; listed != nil && !lists(listed, name) {
				w.options.Logger.Warn("An MCP server does not list a tool that is under its allowed_tools", "server", server.ID, "tool", name)
			}
		}
	}
	var errs []error
	for _, offer := range p.Offers() {
		var tools []*playbook.Tool
		for _, id := range *offer.Tools {
			tools = append(tools, p.Tool(id))
		}
		for _, id := range offer.MCPs {
			tools = append(tools, listings[id]...)
		}
		if _, err := tool.Distinct(tools); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", offer.Place, err))
		}
	}
	return errors.Join(errs...)
}

func lists(tools []*playbook.Tool, name string) bool {
	return slices.ContainsFunc(tools, func(t *playbook.Tool) bool { return t.Name == name })
}
