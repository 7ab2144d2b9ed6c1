package playbook

import "sync"

// index finds a playbook's parts by name. It is built on first use.
type index struct {
	once        sync.Once
	checkpoints map[Ref]*Checkpoint
	slots       map[string]*Slot
	tools       map[string]*Tool
	pipelines   map[string]*Pipeline
	servers     map[string]*MCPServer
	nodes       map[string]*Node
}

func (p *Playbook) indexed() *index {
	x := &p.index
	x.once.Do(func() {
		x.checkpoints = byKey(p.Checkpoints, func(c *Checkpoint) Ref { return c.Ref })
		x.tools = byKey(p.Tools, func(t *Tool) string { return t.ID })
		x.pipelines = byKey(p.Pipelines, func(l *Pipeline) string { return l.ID })
		x.servers = byKey(p.MCPs, func(s *MCPServer) string { return s.ID })
		if p.Agents != nil {
			x.nodes = byKey(p.Agents.Nodes, func(n *Node) string { return n.ID })
		}
		var slots []*Slot
		for _, c := range p.Checkpoints {
			slots = append(slots, c.Slots...)
		}
		x.slots = byKey(slots, func(s *Slot) string { return s.Name })
	})
	return x
}

// Checkpoint returns the checkpoint at ref, or nil.
func (p *Playbook) Checkpoint(ref Ref) *Checkpoint { return p.indexed().checkpoints[ref] }

// Slot returns the file's first declaration of a slot, or nil.
func (p *Playbook) Slot(name string) *Slot { return p.indexed().slots[name] }

// Tool returns the tool with that id, or nil.
func (p *Playbook) Tool(id string) *Tool { return p.indexed().tools[id] }

// Pipeline returns the pipeline with that id, or nil.
func (p *Playbook) Pipeline(id string) *Pipeline { return p.indexed().pipelines[id] }

// MCPServer returns the server with that id, or nil.
func (p *Playbook) MCPServer(id string) *MCPServer { return p.indexed().servers[id] }

// Slot returns this checkpoint's declaration of a slot, or nil.
func (c *Checkpoint) Slot(name string) *Slot {
	for _, s := range c.Slots {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// Node returns the orchestrator or agent with that id, or nil.
func (p *Playbook) Node(id string) *Node { return p.indexed().nodes[id] }
