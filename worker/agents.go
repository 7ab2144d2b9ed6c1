package worker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/send/mcp"
	"github.com/offstage/offstage/playbook"
)

type (
	// Run says who an agent's run is for: ID, System, Conversation, User,
	// Organization, Token, Scopes, Roles and Metadata.
	Run = plugin.Run
	// Entry is what a resolver is told: the Run, the Node that is being entered, and
	// the Values of its earlier resolvers.
	Entry = plugin.Entry
	// Event is what a hook is told. Its Point says which of its fields are set.
	Event = plugin.Event
)

// Resolver registers the source of {{id}} for a resolver whose scope is shared.
//
// Resolvers, hooks and the access check are registered before Start, and it
// panics to register one twice. Each has 30 seconds, and may run again if its
// worker dies.
func (w *Worker) Resolver(id string, resolve func(context.Context, Entry) (string, error)) {
	w.NodeResolver("", id, resolve)
}

// NodeResolver is Resolver for one node, where the resolver's scope is agent.
func (w *Worker) NodeResolver(node, id string, resolve func(context.Context, Entry) (string, error)) {
	mustBeNew(w.plugins.AddResolver(playbook.Resolver{ID: id, Node: node}, resolve), "the resolver "+id)
}

// Hook registers the function that an agent file's hooks name by "ref", or as
// "PLUGIN.METHOD". The message of its error is never logged or stored.
func (w *Worker) Hook(name string, hook func(context.Context, *Event) error) {
	mustBeNew(w.plugins.AddHook(name, hook), "the hook "+name)
}

// AccessCheck registers the function that says whether a run may use a
// protected node. An error means no.
func (w *Worker) AccessCheck(allow func(ctx context.Context, run Run, node string) (bool, error)) {
	mustBeNew(w.plugins.AddAccessCheck(allow), "the access check")
}

// registeredAlready names the likeliest cause: generate sees only names that are written as literals.
const registeredAlready = " is registered already; if `offstage generate` wrote a stub for it beside your own code, delete the stub"

func mustBeNew(added bool, what string) {
	if !added {
		panic("worker: " + what + registeredAlready)
	}
}

func (w *Worker) agentModel(_ string, spec model.Spec) (model.Model, error) {
	if w.options.AgentModel != nil {
		return w.options.AgentModel, nil
	}
	return w.options.OpenModel(spec)
}

// checkAgents refuses an agent file that names what this worker does not have. w.mu is held.
func (w *Worker) checkAgents(p *playbook.Playbook) error {
	var unmodelled []string
	var errs []error
	if missing := w.missing(p); len(missing) > 0 {
		errs = append(errs, fmt.Errorf("this worker has no implementation of %s; `offstage generate FILE` writes a stub for each, and a worker that registers them",
			strings.Join(missing, ", ")))
	}
	for _, n := range p.Agents.Nodes {
		if n.Model == nil && w.options.AgentModel == nil {
			unmodelled = append(unmodelled, n.ID)
		}
	}
	if len(unmodelled) > 0 {
		errs = append(errs, fmt.Errorf("there is no model for %s; set defaults.model, or give the worker --model", strings.Join(unmodelled, ", ")))
	}
	return errors.Join(errs...)
}

// startAgents takes up an agent file once the worker has started, and returns a
// function that lets go of it. For a playbook, neither does anything. w.mu is held.
func (w *Worker) startAgents(p *playbook.Playbook) (stop func(), err error) {
	if p.Agents == nil || !w.started {
		return func() {}, nil
	}
	fire := func(point playbook.HookPoint) error {
		_, err := w.plugins.Fire(context.Background(), plugin.Firing{Hooks: p.Agents.HooksAt(point), Event: Event{Point: point, Run: Run{System: p.Agents.System}}})
		return err
	}
	if err := w.checkAgents(p); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() {
		_ = fire(playbook.OnEngineStop) // these only ever warn
	}), fire(playbook.OnEngineStart)
}

// withFileHooks adds an agent file's own hooks to those around an MCP request.
func (w *Worker) withFileHooks(hooks mcp.Hooks, caller plugin.Caller) mcp.Hooks {
	if len(caller.Before) > 0 {
		hooks.Before = append(hooks.Before, func(ctx context.Context, req *MCPRequest) error {
			before := Event{
				Point: playbook.BeforeMCPRequest, Run: caller.Run, Agent: caller.Agent,
				Server: req.Server, URL: req.URL, Tool: req.Tool, Headers: map[string]string{},
			}
			for name, values := range req.Header {
				before.Headers[name] = strings.Join(values, ", ")
			}
			after, err := w.plugins.Fire(ctx, plugin.Firing{Hooks: caller.Before, Event: before})
			req.Header = changed(before.Headers, after.Headers)
			return err
		})
	}
	if len(caller.After) > 0 {
		hooks.After = append(hooks.After, func(ctx context.Context, response MCPResponse) error {
			_, err := w.plugins.Fire(ctx, plugin.Firing{Hooks: caller.After, Event: Event{
				Point: playbook.AfterMCPResponse, Run: caller.Run, Agent: caller.Agent,
				Server: response.Server, URL: response.URL, Status: response.Status, Latency: response.Latency,
			}})
			return err
		})
	}
	return hooks
}

// changed returns the headers that hooks have left. One that they wrote wins
// over an earlier one whose name differs only in case.
func changed(before, after map[string]string) http.Header {
	header := http.Header{}
	for name, value := range after {
		if _, set := header[http.CanonicalHeaderKey(name)]; !set || before[name] != value {
			header.Set(name, value)
		}
	}
	return header
}
