// Package plugin is what the agent engine and a worker's resolvers, hooks and
// access check say to each other. Histories store these types, sealed, so their
// JSON names are permanent.
package plugin

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/playbook"
)

// Run says who one run, a caller's message through to its answer, is for. It
// starts from the session's slots. No model sees it.
type Run struct {
	ID string `json:"id"`
	// System is the agent file's system.name.
	System string `json:"system"`
	// Conversation starts as the session's id.
	Conversation string `json:"conversation"`
	// User and Organization start as the slots user_id and organization_id.
	User         string `json:"user,omitempty"`
	Organization string `json:"organization,omitempty"`
	// Token, Scopes and Roles start as the slots auth_token, scopes and roles.
	Token  string   `json:"token,omitempty"`
	Scopes []string `json:"scopes,omitempty"`
	Roles  []string `json:"roles,omitempty"`
	// Metadata starts as the other slots, as text. It is never nil in a plugin.
	Metadata map[string]string `json:"metadata"`
}

// Clone returns a copy that shares nothing with r.
func (r Run) Clone() Run {
	metadata := make(map[string]string, len(r.Metadata))
	maps.Copy(metadata, r.Metadata)
	r.Scopes, r.Roles, r.Metadata = slices.Clone(r.Scopes), slices.Clone(r.Roles), metadata
	return r
}

// Event is what a hook is told. A hook changes something by writing to it; only
// the fields that say so have any effect.
type Event struct {
	Point playbook.HookPoint `json:"point"`
	// Run may be changed, all but its ID and System, at on_run_start. Outside any
	// run it has only System.
	Run Run `json:"run"`

	// Route lists the places that the run entered, as "desk/parts", and ToolCalls
	// counts its calls. They are set at on_run_end and on_run_error.
	Route     []string `json:"route,omitempty"`
	ToolCalls int      `json:"tool_calls,omitempty"`

	// These are set at the four points around a tool.
	Agent    string        `json:"agent,omitempty"`
	Tool     string        `json:"tool,omitempty"`
	Provider wire.Provider `json:"provider,omitempty"`
	// Server is set for an MCP tool, and at the two points around an MCP request.
	Server  string        `json:"server,omitempty"`
	Latency time.Duration `json:"latency,omitempty"`
	// Error is set at on_run_error and on_tool_error. Unknown means that the tool
	// may have acted.
	Error   string `json:"error,omitempty"`
	Unknown bool   `json:"unknown,omitempty"`
	// Result is the text that the model will see. It may be changed at transform_tool_result.
	Result string `json:"result,omitempty"`

	// URL is the MCP server's. Headers may be changed at before_mcp_request, and
	// Status is set at after_mcp_response.
	URL     string            `json:"-"`
	Headers map[string]string `json:"-"`
	Status  int               `json:"-"`
}

// Clone returns a copy that shares nothing with e.
func (e Event) Clone() Event {
	e.Run, e.Route, e.Headers = e.Run.Clone(), slices.Clone(e.Route), maps.Clone(e.Headers)
	return e
}

// Take copies from a hook's own copy of e what a hook at this point may change.
func (e *Event) Take(own Event) {
	switch e.Point {
	case playbook.OnRunStart:
		own.Run.ID, own.Run.System = e.Run.ID, e.Run.System
		e.Run = own.Run
	case playbook.TransformToolResult:
		e.Result = own.Result
	case playbook.BeforeMCPRequest:
		e.Headers = own.Headers
	}
}

// Size is about how many bytes of e a history would store.
func (e Event) Size() int {
	data, _ := json.Marshal(e) // plain values
	return len(data)
}

// Firing asks for a point's hooks to be run in order.
type Firing struct {
	Hooks []playbook.Hook `json:"hooks"`
	Event Event           `json:"event"`
}

// Changes is what the hooks of a Firing left in the fields that they may change.
type Changes struct {
	Run    Run    `json:"run,omitzero"`
	Result string `json:"result,omitempty"`
}

// Entry is what a resolver is told.
type Entry struct {
	Run Run `json:"run"`
	// Node is the id of the node that is being entered.
	Node string `json:"node"`
	// Values holds what the node's earlier resolvers gave.
	Values map[string]string `json:"values,omitempty"`
}

// Resolving asks for a node's resolvers to be called in order.
type Resolving struct {
	Resolvers []playbook.Resolver `json:"resolvers"`
	Entry     Entry               `json:"entry"`
}

// Access asks which of some protected nodes a run may use.
type Access struct {
	Run   Run      `json:"run"`
	Nodes []string `json:"nodes"`
}

// Caller travels with an agent's tool call.
type Caller struct {
	Agent string `json:"agent"`
	Run   Run    `json:"run"`
	// Before and After are the hooks around an MCP request.
	Before []playbook.Hook `json:"before,omitempty"`
	After  []playbook.Hook `json:"after,omitempty"`
}

// NewCaller returns the Caller of one of a's agents.
func NewCaller(a *playbook.Agents, agent string, run Run) *Caller {
	return &Caller{Agent: agent, Run: run, Before: a.HooksAt(playbook.BeforeMCPRequest), After: a.HooksAt(playbook.AfterMCPResponse)}
}
