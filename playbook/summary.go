package playbook

// Summary counts a playbook's parts and lists its tools. It holds no URL,
// header or env value.
type Summary struct {
	Initial     Ref `json:"initial,omitempty"`
	Checkpoints int `json:"checkpoints"`
	Rules       int `json:"rules"`
	Interrupts  int `json:"interrupts"`
	Tools       int `json:"tools"`
	Pipelines   int `json:"pipelines"`
	Handlers    int `json:"handlers"`

	// ToolList and Servers are in written order, and never nil.
	ToolList []ToolSummary   `json:"tool_list"`
	Servers  []ServerSummary `json:"servers"`
	// Variables are the ${VAR} names that a worker looks up in its environment.
	Variables []string `json:"variables"`
	// Agents is set for an agent file.
	Agents *AgentsSummary `json:"agents,omitempty"`
}

// ToolSummary describes one tool.
type ToolSummary struct {
	ID         string   `json:"id"`
	Type       ToolType `json:"type"`
	Method     string   `json:"method,omitempty"`
	Server     string   `json:"server,omitempty"`
	TaskQueue  string   `json:"task_queue,omitempty"`
	RunOnce    bool     `json:"run_once,omitempty"`
	Idempotent bool     `json:"idempotent,omitempty"`
	Compensate string   `json:"compensate,omitempty"`
}

// ServerSummary describes one MCP server.
type ServerSummary struct {
	ID   string   `json:"id"`
	Tags []string `json:"tool_tags,omitempty"`
}

// Summary describes p.
func (p *Playbook) Summary() Summary {
	s := Summary{
		Initial: p.Initial, Checkpoints: len(p.Checkpoints), Interrupts: len(p.Interrupts),
		Tools: len(p.Tools), Pipelines: len(p.Pipelines), Handlers: len(p.Handlers),
		ToolList: []ToolSummary{}, Servers: []ServerSummary{}, Variables: []string{}, Agents: p.agentsSummary(),
	}
	for _, c := range p.Checkpoints {
		s.Rules += len(c.Rules)
	}
	for _, t := range p.Tools {
		s.ToolList = append(s.ToolList, ToolSummary{t.ID, t.Type, t.Method, t.Server, t.TaskQueue, t.RunOnce, t.Idempotent, t.Compensate})
	}
	for _, v := range p.Env {
		s.Variables = append(s.Variables, Variables(v.Value)...)
	}
	for _, server := range p.MCPs {
		s.Servers = append(s.Servers, ServerSummary{server.ID, server.Tags})
		for _, value := range append([]string{server.URL}, server.Command...) {
			s.Variables = append(s.Variables, Variables(value)...)
		}
		for _, v := range server.Env {
			s.Variables = append(s.Variables, Variables(v.Value)...)
		}
	}
	s.Variables = distinct(s.Variables, itself)
	return s
}

// AgentsSummary describes an agent file's nodes and hooks.
type AgentsSummary struct {
	System        string `json:"system"`
	Orchestrators int    `json:"orchestrators"`
	Agents        int    `json:"agents"`
	// Places lists the graph from the root down, and Hooks is never nil.
	Places []PlaceSummary `json:"graph"`
	Hooks  []Hook         `json:"hooks"`
}

// PlaceSummary describes one occurrence of a node.
type PlaceSummary struct {
	// Path is the ids from the root, joined by "/".
	Path         string `json:"path"`
	Orchestrator bool   `json:"orchestrator,omitempty"`
	// Models are PROVIDER/NAME: the first choice, then any fallback.
	Models    []string `json:"models,omitempty"`
	Prompts   []string `json:"prompts,omitempty"`
	Resolvers []string `json:"resolvers,omitempty"`
	Tools     []string `json:"tools,omitempty"`
	MCPs      []string `json:"mcps,omitempty"`
	Protected bool     `json:"protected,omitempty"`
	Auto      bool     `json:"auto,omitempty"`
}

func (p *Playbook) agentsSummary() *AgentsSummary {
	if p.Agents == nil {
		return nil
	}
	s := &AgentsSummary{System: p.Agents.System, Hooks: append([]Hook{}, p.Agents.Hooks...)}
	for _, n := range p.Agents.Nodes {
		if n.Orchestrator {
			s.Orchestrators++
		} else {
			s.Agents++
		}
	}
	var walk func(above string, at *Place)
	walk = func(above string, at *Place) {
		s.Places = append(s.Places, p.Node(at.Node).summary(above+at.Node))
		for _, child := range at.Children {
			walk(above+at.Node+"/", child)
		}
	}
	walk("", p.Agents.Graph)
	return s
}

func (n *Node) summary(path string) PlaceSummary {
	s := PlaceSummary{Path: path, Orchestrator: n.Orchestrator, Tools: n.Tools, MCPs: n.MCPs, Protected: n.Protected, Auto: n.Auto}
	for m := n.Model; m != nil; m = m.Fallback {
		s.Models = append(s.Models, m.Provider+"/"+m.Name)
	}
	for _, prompt := range n.Prompts {
		if prompt.File != "" {
			s.Prompts = append(s.Prompts, prompt.File)
		}
	}
	for _, r := range n.Resolvers {
		s.Resolvers = append(s.Resolvers, r.ID)
	}
	return s
}
