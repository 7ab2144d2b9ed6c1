package playbook

import (
	"regexp"
	"slices"

	"github.com/offstage/offstage/client/model"
)

// Agents is what an agent file has in place of checkpoints. Its tools and MCP
// servers are the Playbook's own.
type Agents struct {
	System string `json:"system"`
	// Nodes holds the orchestrators and agents that the graph uses, in written order.
	Nodes  []*Node    `json:"nodes"`
	Graph  *Place     `json:"graph"`
	Hooks  []Hook     `json:"hooks,omitempty"`
	Limits Limits     `json:"execution"`
	Lines  AgentLines `json:"lines,omitzero"`
}

// Node is an orchestrator, which delegates to its children, or an agent, which calls tools.
type Node struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	Description  string `json:"description,omitempty"`
	Orchestrator bool   `json:"orchestrator,omitempty"`
	// Model is the node's own or the file's default. Nil leaves it to the worker.
	Model *Model `json:"model,omitempty"`
	// ExtraDefault adds the built-in rules on keeping to one's job to the Prompts.
	ExtraDefault bool `json:"extra_default,omitempty"`
	// Prompts are the parts of the system message, in order.
	Prompts   []Prompt   `json:"prompts,omitempty"`
	Resolvers []Resolver `json:"resolvers,omitempty"`
	Protected bool       `json:"protected,omitempty"`
	Tools     []string   `json:"tools,omitempty"`
	MCPs      []string   `json:"mcps,omitempty"`
	// Auto lets an agent's calls run without approval.
	Auto bool `json:"auto,omitempty"`
}

// Place is one occurrence of a node in the graph.
type Place struct {
	Node     string   `json:"node"`
	Children []*Place `json:"children,omitempty"`
}

// Child returns the child that is an occurrence of the node, or nil.
func (p *Place) Child(id string) *Place {
	if i := slices.IndexFunc(p.Children, func(c *Place) bool { return c.Node == id }); i >= 0 {
		return p.Children[i]
	}
	return nil
}

// Model is a node's language model and its settings.
type Model struct {
	Provider    string       `json:"provider"`
	Name        string       `json:"name"`
	Region      string       `json:"region,omitempty"`
	Temperature *float64     `json:"temperature,omitempty"`
	TopP        *float64     `json:"top_p,omitempty"`
	MaxTokens   int          `json:"max_tokens,omitempty"`
	Effort      model.Effort `json:"reasoning_effort,omitempty"`
	// Fallback is asked after any error. It has none of its own.
	Fallback *Model `json:"fallback,omitempty"`
}

// Spec names the model for a provider.
func (m *Model) Spec() model.Spec {
	return model.Spec{Provider: m.Provider, Name: m.Name, Region: m.Region, Effort: m.Effort}
}

// Prompt is text in which {{id}} stands for a resolver's value.
type Prompt struct {
	// File is as the agent file names it. It is empty for a description that
	// stands in for a system prompt.
	File string `json:"file,omitempty"`
	Text string `json:"text"`
}

var promptVariable = regexp.MustCompile(`\{\{\s*([^{}\s]+)\s*\}\}`)

// Fill puts values in place of their variables, and leaves the rest as typed.
// A value is never searched for variables of its own.
func (p Prompt) Fill(values map[string]string) string {
	return promptVariable.ReplaceAllStringFunc(p.Text, func(match string) string {
		if value, ok := values[promptVariable.FindStringSubmatch(match)[1]]; ok {
			return value
		}
		return match
	})
}

// Resolver names a function that supplies a prompt's variable.
type Resolver struct {
	ID string `json:"id"`
	// Node is set if each node has an implementation of its own.
	Node string `json:"node,omitempty"`
}

// HookPoint says when a hook runs.
type HookPoint string

// The hook points.
const (
	OnEngineStart       HookPoint = "on_engine_start"
	OnEngineStop        HookPoint = "on_engine_stop"
	OnRunStart          HookPoint = "on_run_start"
	OnRunEnd            HookPoint = "on_run_end"
	OnRunError          HookPoint = "on_run_error"
	BeforeToolCall      HookPoint = "before_tool_call"
	AfterToolCall       HookPoint = "after_tool_call"
	OnToolError         HookPoint = "on_tool_error"
	TransformToolResult HookPoint = "transform_tool_result"
	BeforeMCPRequest    HookPoint = "before_mcp_request"
	AfterMCPResponse    HookPoint = "after_mcp_response"
)

// Hook names a function to run at a point.
type Hook struct {
	Point HookPoint `json:"point"`
	// Name is the entry's ref, or "PLUGIN.METHOD".
	Name string `json:"name"`
	// Warn means that its error is only logged.
	Warn bool `json:"warn,omitempty"`
}

// HooksAt returns a point's hooks in the order they run.
func (a *Agents) HooksAt(point HookPoint) []Hook {
	return slices.DeleteFunc(slices.Clone(a.Hooks), func(h Hook) bool { return h.Point != point })
}

// Limits bound one run: a caller's message through to its answer.
type Limits struct {
	Iterations        int  `json:"max_iterations"`
	ToolCalls         int  `json:"max_tool_calls"`
	ToolCallsPerAgent int  `json:"max_tool_calls_per_agent"`
	Delegations       int  `json:"max_child_agent_calls"`
	AllowDuplicates   bool `json:"allow_duplicate_tool_calls,omitempty"`
	// ToolTimeout is that of each tool that has none of its own.
	ToolTimeout Seconds `json:"tool_timeout"`
	// ApprovalTimeout replaces the idle timeout while an approval waits.
	ApprovalTimeout Seconds `json:"approval_timeout"`
}
