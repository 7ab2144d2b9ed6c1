package playbook

import (
	"cmp"
	"math"
	"slices"

	"github.com/offstage/offstage/client/model"
)

var (
	agentNames    = namespace{"node", "unknown-node"}
	resolverNames = namespace{"resolver", "unknown-resolver"}
)

// agentKeys are the top-level keys that only an agent file has.
var agentKeys = []string{"system", "agents", "orchestrators", "graph"}

var agentsFormat = format{
	shape:   agentsShape,
	catalog: catalogOf("agents", agentsShape, SeverityError, SeverityError),
	matches: func(root *node) bool {
		has := func(key string) bool { return root.get(key) != nil }
		return slices.ContainsFunc(agentKeys, has) && !slices.ContainsFunc([]string{"journeys", "nodes", "playbook"}, has)
	},
	marks: schema{"anyOf": []schema{{"required": []string{"graph"}}, {"required": []string{"agents"}}}},
}

// execution is the block of that name.
type execution struct {
	Limits
	idleTimeout Seconds
}

func defaultExecution() execution {
	return execution{
		Limits:      Limits{Iterations: 20, ToolCalls: 10, ToolCallsPerAgent: 4, Delegations: 8, ToolTimeout: 120, ApprovalTimeout: 7 * 24 * 60 * 60},
		idleTimeout: defaultPolicies().IdleTimeout,
	}
}

var agentsShape = object("the agent file", func(f *fields, p *Playbook) {
	var (
		a                     Agents
		fallback              *Model
		resolvers             []declaredResolver
		orchestrators, agents []*Node
		graph                 *node
		plugins               *struct{}
	)
	run, speech := defaultExecution(), agentSpeech{policies: defaultPolicies()}
	required(f, "system", &a.System, byValue(systemShape), "The name of this set of agents.")
	optional(f, "defaults", &fallback, byValue(defaultsShape), "What a node has unless it says otherwise.")
	optional(f, "execution", &run, byValue(executionShape), "Limits on one run.")
	optional(f, "speech", &speech, byValue(agentSpeechShape), "What the caller hears besides the agents' answers.")
	optional(f, "mcps", &p.MCPs, agentServersShape, "MCP servers, by id.")
	optional(f, "tools", &p.Tools, agentToolsShape, "Functions on the worker, by id.")
	optional(f, "resolvers", &resolvers, resolversShape, "Functions that fill the {{variables}} of prompts, by id.")
	optional(f, "hooks", &a.Hooks, byValue(hooksShape), "Functions to run at each point, in order.")
	optional(f, "orchestrators", &orchestrators, nodesShape(orchestratorShape), "Nodes that delegate to their children, by id.")
	optional(f, "agents", &agents, nodesShape(agentShape), "Nodes that call tools, by id.")
	required(f, "graph", &graph, placesShape, "The root node, with each node's children indented beneath it.")
	maskingFields(f, &p.Masking)
	optional(f, "plugins", &plugins, pluginsShape, "Accepted and ignored.")
	if f.describing() {
		return
	}

	p.Agents, p.Policies, p.Guidelines, a.Lines = &a, speech.policies, defaultGuidelines(), speech.AgentLines
	a.Limits, p.Policies.IdleTimeout = run.Limits, run.idleTimeout
	a.Nodes = append(orchestrators, agents...)
	for _, t := range p.Tools {
		t.Timeout = cmp.Or(t.Timeout, run.ToolTimeout)
	}
	scopes := byKey(resolvers, func(r declaredResolver) string { return r.id })
	for _, n := range a.Nodes {
		n.Model = cmp.Or(n.Model, fallback)
		for i, r := range n.Resolvers {
			if !scopes[r.ID].shared {
				n.Resolvers[i].Node = n.ID
			}
		}
	}
	f.lowerGraph(p, graph)
	f.readPrompts(a.Nodes)
	f.refuseSecrets(f.node)
})

var systemShape = object(`"system"`, func(f *fields, name *string) {
	required(f, "name", name, identifier, "The name that hooks and traces are given.")
	f.ignored("description")
})

var defaultsShape = object(`"defaults"`, func(f *fields, m **Model) {
	optional(f, "model", m, modelShape, "The model of each node that names none.")
})

var pluginsShape = object(`"plugins"`, func(f *fields, _ *struct{}) { f.ignored("import_roots") })

var modelShape = object("a model", func(f *fields, m *Model) {
	modelSettings(f, m)
	optional(f, "fallback", &m.Fallback, object("a fallback model", modelSettings), "The model to ask after any error from this one.")
})

func modelSettings(f *fields, m *Model) {
	upTo := func(most float64) shape[*float64] {
		return convert(number("number", "a number", 0, most), func(v float64) *float64 { return &v })
	}
	required(f, "provider", &m.Provider, choice(model.Providers()...), "Who serves the model.")
	required(f, "name", &m.Name, identifier, "The provider's name for the model.")
	optional(f, "temperature", &m.Temperature, upTo(100), "How freely it samples.")
	optional(f, "top_p", &m.TopP, upTo(1), "The share of probability that it samples from.")
	optional(f, "max_tokens", &m.MaxTokens, integer(1, math.MaxInt32), "The longest answer.")
	optional(f, "reasoning_effort", &m.Effort, choice(model.Efforts()...), "How hard it reasons. The default is the provider's.")
	optional(f, "region", &m.Region, text, "The AWS region, for Bedrock.")
}

var executionShape = object(`"execution"`, func(f *fields, e *execution) {
	*e = defaultExecution()
	limit := integer(1, 1_000_000)
	optional(f, "max_iterations", &e.Iterations, limit, "Rounds of tool calls for each place in the graph.")
	optional(f, "max_tool_calls", &e.ToolCalls, limit, "Tool calls in all.")
	optional(f, "max_tool_calls_per_agent", &e.ToolCallsPerAgent, limit, "Tool calls by one agent.")
	optional(f, "max_child_agent_calls", &e.Delegations, limit, "Delegations in all.")
	optional(f, "allow_duplicate_tool_calls", &e.AllowDuplicates, boolean, "Let an agent ask for the same tool call again within a run.")
	optional(f, "tool_timeout", &e.ToolTimeout, duration, "Seconds to wait for a tool's answer.")
	optional(f, "idle_timeout", &e.idleTimeout, duration, "Seconds without input after which the session ends.")
	optional(f, "approval_timeout", &e.ApprovalTimeout, duration, "The same, while an approval waits.")
})

var agentServersShape = serversOf(object("an MCP server", serverFields))

var agentToolsShape = inspect(
	mapOf(orEmpty(agentToolShape), func(id string, t *Tool) *Tool { t.ID, t.Name = id, id; return t }),
	func(l *loader, n *node, _ []*Tool) {
		for _, child := range n.children {
			toolDeclaration.read(l, &node{position: child.keyAt, kind: textNode, text: child.key, key: n.key, keyAt: n.keyAt})
		}
	})

var agentToolShape = object("a tool", func(f *fields, t *Tool) {
	t.Type = Function
	optional(f, "description", &t.Description, text, "Tells the model what it does.")
	optional(f, "idempotent", &t.Idempotent, boolean, "Calling it twice does no harm, so it is called again after a crash.")
	optional(f, "refused", &t.Refused, refusedShape, refusedHelp)
	optional(f, "timeout", &t.Timeout, duration, "Seconds to wait for its answer. The default is execution.tool_timeout.")
})

type declaredResolver struct {
	id     string
	shared bool
}

var resolversShape = byKind(listNode,
	listOf(convert(declaration(resolverNames, SeverityWarning), func(id string) declaredResolver { return declaredResolver{id: id} })),
	mapOf(orEmpty(resolverShape), func(id string, r *declaredResolver) declaredResolver { r.id = id; return *r }))

var resolverShape = object("a resolver", func(f *fields, r *declaredResolver) {
	scope := "agent"
	optional(f, "scope", &scope, choice("shared", "agent"), "Whether all nodes share one implementation, or each has its own.")
	r.shared = scope == "shared"
	if !f.describing() {
		f.declare(resolverNames, f.node.key, f.node.keyAt, SeverityWarning)
	}
})

var hooksShape = object(`"hooks"`, func(f *fields, all *[]Hook) {
	at := func(point HookPoint, when string) {
		var hooks []Hook
		optional(f, string(point), &hooks, listOf(byValue(hookShape)), when)
		for _, h := range hooks {
			// Nothing is left for these to stop, so each of them always runs.
			h.Point, h.Warn = point, h.Warn || point == OnEngineStop || point == OnRunError
			*all = append(*all, h)
		}
	}
	at(OnEngineStart, "When a worker starts.")
	at(OnEngineStop, "When a worker stops.")
	at(OnRunStart, "Before each run. It may change who the run is for.")
	at(OnRunEnd, "After a run that has an answer.")
	at(OnRunError, "After a run that failed.")
	at(BeforeToolCall, "Before a tool is called.")
	at(AfterToolCall, "After a tool has succeeded.")
	at(OnToolError, "After a tool has failed.")
	at(TransformToolResult, "Before the model sees a result. It may change the text.")
	at(BeforeMCPRequest, "Before each request to an MCP server. It may add headers.")
	at(AfterMCPResponse, "After each response from an MCP server.")
})

var hookShape = object("a hook", func(f *fields, h *Hook) {
	var plugin, method string
	policy := "fail"
	optional(f, "ref", &h.Name, identifier, "The name that the function is registered under.")
	optional(f, "plugin", &plugin, identifier, "With method, names the function PLUGIN.METHOD.")
	optional(f, "method", &method, identifier, "The second half of the function's name.")
	optional(f, "failure_policy", &policy, choice("fail", "warn"), "Whether its error stops the work or is only logged.")
	h.Warn = policy == "warn"
	switch ref, hasPlugin, hasMethod := f.given("ref"), f.given("plugin") != nil, f.given("method") != nil; {
	case f.describing():
	case ref != nil && (hasPlugin || hasMethod):
		f.errorf(ref.keyAt, "value", `a hook has "ref", or "plugin" with "method", not both`)
	case ref == nil && (!hasPlugin || !hasMethod):
		f.errorf(f.node.position, "missing-key", `a hook needs "ref", or "plugin" with "method"`)
	case ref == nil:
		h.Name = plugin + "." + method
	}
})

func nodesShape(kind shape[*Node]) shape[[]*Node] {
	return inspect(
		mapOf(orEmpty(kind), func(id string, n *Node) *Node { n.ID, n.Name = id, cmp.Or(n.Name, id); return n }),
		func(l *loader, all *node, _ []*Node) {
			for _, child := range all.children {
				l.declare(agentNames, child.key, child.keyAt, SeverityError)
			}
		})
}

var orchestratorShape = object("an orchestrator", func(f *fields, n *Node) {
	n.Orchestrator = true
	var files promptFiles
	nodeFields(f, n)
	required(f, "prompts", &files, byValue(orchestratorPromptsShape), `Its prompt files, of which "orchestrator" is required.`)
	n.ExtraDefault = !files.alone
	n.Prompts = append(files.systemOr(n.Description), Prompt{File: files.orchestrator})
})

var agentShape = object("an agent", func(f *fields, n *Node) {
	var files promptFiles
	nodeFields(f, n)
	optional(f, "prompts", &files, byValue(agentPromptsShape), "Its prompt files.")
	optional(f, "tools", &n.Tools, listOf(toolID), "The functions that it may call.")
	optional(f, "mcps", &n.MCPs, listOf(reference[string](serverNames)), "The MCP servers whose tools it may call.")
	optional(f, "auto_mode", &n.Auto, boolean, `The older name of "auto".`)
	optional(f, "auto", &n.Auto, boolean, "Call tools without waiting for a person's approval.")
	n.ExtraDefault = !files.alone
	n.Prompts, n.Tools, n.MCPs = files.systemOr(n.Description), distinct(n.Tools, itself), distinct(n.MCPs, itself)
})

func nodeFields(f *fields, n *Node) {
	resolver := convert(reference[string](resolverNames), func(id string) Resolver { return Resolver{ID: id} })
	optional(f, "name", &n.Name, text, "A name for people. The default is the id.")
	optional(f, "description", &n.Description, text, "Tells its parent what it is for. It is also the prompt, if there is no system prompt.")
	optional(f, "model", &n.Model, modelShape, "Replaces the default model whole.")
	optional(f, "resolvers", &n.Resolvers, listOf(resolver), "The resolvers to call, in order, each time it is entered.")
	optional(f, "protected", &n.Protected, boolean, "Hide it unless the worker's access check says yes.")
	n.Resolvers = distinct(n.Resolvers, itself)
}
