package playbook

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

// nodeRole is what a node of a flow becomes.
type nodeRole uint8

const (
	talking   nodeRole = iota // a checkpoint
	refresher                 // nothing: middleware does its work
	handler                   // a handler
	silent                    // part of the rules or the pipeline of what leads to it
	hub                       // a silent node whose every edge is judged on its own
	prompt                    // one prompt of the silence policy
)

const (
	hubEdges = 4
	// maxLowered bounds the steps and bytes that lowering may add. Folding
	// copies a hub into each node that leads to it, so it can grow much faster
	// than the file.
	maxLowered = 4 * maxFileSize
)

var (
	aboutSilence = regexp.MustCompile(`(?i)silence|no\s+response|not\s+respond`)
	aboutToken   = regexp.MustCompile(`(?i)\b401\b|token`)
	errorStatus  = regexp.MustCompile(`\b[45][0-9][0-9]\b`)
	namedWebhook = regexp.MustCompile(`(\w+)\.(\w+)\s+webhook`)
	namedTimer   = regexp.MustCompile(`(\w+)\s+expires`)
)

// lowering turns a flow into a playbook.
type lowering struct {
	*loader
	*flow
	p       *Playbook
	inbound map[*flowNode][]*flowEdge
	// offered maps a flow tool's definition to its id, and chains a chain's to its checkpoint.
	offered map[string]string
	chains  map[string]Ref
	// building holds the nodes of the chains that are being built.
	building map[*flowNode]bool
	spent    int
}

func (l *loader) lowerFlow(g *flow, p *Playbook) {
	w := &lowering{
		loader: l, flow: g, p: p, inbound: map[*flowNode][]*flowEdge{},
		offered: map[string]string{}, chains: map[string]Ref{}, building: map[*flowNode]bool{},
	}
	g.nodes = distinct(slices.DeleteFunc(g.nodes, func(n *flowNode) bool { return n.id == "" }), func(n *flowNode) string { return n.id })
	l.bare = bareNamesOf(g, p.Env)
	for _, a := range g.actions {
		p.Tools = append(p.Tools, l.lowerAction(a))
	}
	w.connect()
	w.assignRoles(w.middleware())

	everywhere := w.offer(g.tools, "")
	checkpoints := map[*flowNode]*Checkpoint{}
	for _, n := range g.nodes {
		if n.role == talking {
			checkpoints[n] = w.checkpoint(n, everywhere)
		}
	}
	for _, n := range g.nodes {
		switch n.role {
		case talking:
			w.addRules(n, checkpoints[n])
		case handler:
			w.handler(n)
		}
	}
	for _, e := range g.globalEdges {
		if e.to != nil && e.to.role == talking {
			p.Interrupts = append(p.Interrupts, &Interrupt{ID: e.id, When: e.condition, To: e.to.ref()})
			l.declare(interruptNames, e.id, l.origin[e].find("id"), SeverityWarning)
		}
	}
	p.Initial, p.Policies.Silence = mainJourney+"."+Ref(g.initial), w.silence()
	p.defaultLinger()
	l.declareServers(p)
}

func (n *flowNode) ref() Ref { return mainJourney + "." + Ref(n.id) }

func (n *flowNode) speaks() bool { return n.instruction != nil || n.staticText != nil }

// spend charges for one step that adds so many bytes, and returns false once the budget is gone.
func (w *lowering) spend(at *flowNode, bytes int) bool {
	if w.spent > maxLowered {
		return false
	}
	if w.spent += nodeWeight + bytes; w.spent > maxLowered {
		w.errorf(w.origin[at].position, "too-large", "the flow's routers and tools expand it by more than %d MiB; simplify those around this node", maxLowered>>20)
	}
	return w.spent <= maxLowered
}

// connect points each edge at its nodes.
func (w *lowering) connect() {
	nodes := byKey(w.nodes, func(n *flowNode) string { return n.id })
	link := func(from *flowNode, edges []*flowEdge) {
		for _, e := range edges {
			e.from, e.to = from, nodes[e.target]
			if e.to != nil {
				w.inbound[e.to] = append(w.inbound[e.to], e)
			} else if e.target != "" {
				w.warnf(w.origin[e].find("target_node_id"), nodeNames.code, "unknown node %s, so this edge is dropped; %s",
					quote(e.target), w.advice(e.target, w.declared(nodeNames)))
			}
		}
	}
	for _, n := range w.nodes {
		link(n, n.edges)
	}
	link(nil, w.globalEdges)
}

// middleware replaces the global edge that is about an expired token, if an
// action can refresh it. It returns the node that the edge led to.
func (w *lowering) middleware() *flowNode {
	edge := slices.IndexFunc(w.globalEdges, func(e *flowEdge) bool { return aboutToken.MatchString(e.condition) })
	action := slices.IndexFunc(w.actions, func(a *flowAction) bool { return a.writes("ACCESS_TOKEN") && a.writes("REFRESH_TOKEN") })
	if action < 0 {
		action = slices.IndexFunc(w.actions, func(a *flowAction) bool { return strings.Contains(strings.ToLower(a.ID+" "+a.name), "refresh") })
	}
	if edge < 0 || action < 0 {
		return nil
	}
	e := w.globalEdges[edge]
	w.globalEdges = slices.Delete(w.globalEdges, edge, edge+1)
	status, _ := strconv.Atoi(errorStatus.FindString(e.condition))
	w.p.Middleware = &Middleware{OnStatus: cmp.Or(status, defaultRefreshStatus), RefreshWith: w.actions[action].ID}
	return e.to
}

func (a *flowAction) writes(name string) bool {
	return slices.ContainsFunc(a.EnvUpdates, func(u Update) bool { return strings.EqualFold(u.Name, name) })
}

func (w *lowering) assignRoles(refresh *flowNode) {
	var acting []*flowNode
	for _, n := range w.nodes {
		if n.role = w.roleOf(n, refresh); n.role == silent && n.actions != nil {
			n.acts, acting = true, append(acting, n)
		}
	}
	for i := 0; i < len(acting); i++ {
		for _, e := range w.inbound[acting[i]] {
			if e.from != nil && e.from.role == silent && !e.from.acts {
				e.from.acts, acting = true, append(acting, e.from)
			}
		}
	}
	for _, n := range w.nodes {
		for _, e := range n.edges {
			n.slots = append(n.slots, e.input.slots...)
			if e.to != nil && e.to.role != prompt && e.to.role != refresher {
				n.exits = append(n.exits, e)
			}
		}
		n.slots = distinct(n.slots, func(s *Slot) string { return s.Name })
	}
}

func (w *lowering) roleOf(n, refresh *flowNode) nodeRole {
	quiet := n.router || n.auto && (n.actions != nil || !n.speaks())
	switch {
	case n.id == w.initial: // a session has to start at a checkpoint
		return talking
	case n == refresh:
		return refresher
	case w.inbound[n] == nil && eventOf(n) != "":
		return handler
	case w.inbound[n] == nil:
		return talking
	case quiet && len(n.edges) >= hubEdges:
		return hub
	case quiet:
		return silent
	}
	fromNodes := slices.DeleteFunc(slices.Clone(w.inbound[n]), func(e *flowEdge) bool { return e.from == nil })
	if len(fromNodes) == 0 || slices.ContainsFunc(fromNodes, func(e *flowEdge) bool { return !aboutSilence.MatchString(e.condition) }) {
		return talking
	}
	return prompt
}

// eventOf returns the webhook or timer that a node's instruction speaks of, or "".
func eventOf(n *flowNode) string {
	instruction := strings.ToLower(n.instruction.scalar())
	switch {
	case strings.Contains(instruction, "webhook"):
		if m := namedWebhook.FindStringSubmatch(instruction); m != nil {
			return "webhook." + m[1] + "_" + m[2]
		}
		return "webhook.payment_captured"
	case strings.Contains(instruction, "timer"):
		if m := namedTimer.FindStringSubmatch(instruction); m != nil {
			return "timer." + m[1] + "_expired"
		}
		return "timer.hold_expired"
	}
	return ""
}

func (w *lowering) checkpoint(n *flowNode, everywhere []string) *Checkpoint {
	c := w.addCheckpoint(n.id, n.name, w.origin[n])
	c.Slots, c.Auto, c.TurnBudget = slices.Clone(n.slots), n.auto && n.speaks(), n.maxTurns
	if n.id == w.initial {
		c.Auto = n.auto
	}
	if n.final {
		c.Terminal, c.Outcome = true, n.id
	}
	if n.instruction != nil {
		c.Guidance, _ = proseTemplate.read(w.loader, n.instruction)
	}
	if n.staticText != nil {
		c.SayVerbatim, _ = spoken(speechTemplate).read(w.loader, n.staticText)
	}
	for _, step := range w.steps(n) {
		c.OnEnter = append(c.OnEnter, step.Tool)
	}
	c.Tools = w.offer(n.tools, n.id)
	own := byKey(n.tools, func(t *flowTool) string { return t.ID })
	for _, id := range everywhere {
		if !w.spend(n, len(id)) {
			break
		}
		if own[id] == nil {
			c.Tools = append(c.Tools, id)
		}
	}
	return c
}

func (w *lowering) addCheckpoint(id, goal string, from *node) *Checkpoint {
	c := &Checkpoint{Ref: Ref(id), Goal: goal, Entity: Caller, Gate: Soft}
	w.origin[c] = from
	w.declareCheckpoint(mainJourney, c)
	w.p.Checkpoints = append(w.p.Checkpoints, c)
	return c
}

// steps returns a step for each of a node's actions.
func (w *lowering) steps(n *flowNode) (steps []Step) {
	for _, id := range n.actions {
		if !w.spend(n, len(id.text)) {
			break
		}
		w.mention(toolNames, id.text, id.position)
		steps = append(steps, Step{Tool: id.text})
	}
	return steps
}

func (w *lowering) addPipeline(owner string, steps []Step, from *node) string {
	p := &Pipeline{ID: owner + "_pipe", Steps: steps}
	w.origin[p], w.p.Pipelines = from, append(w.p.Pipelines, p)
	return p.ID
}

func (w *lowering) handler(n *flowNode) {
	h := &Handler{ID: n.id, On: eventOf(n), Pipeline: w.addPipeline(n.id, w.steps(n), w.origin[n])}
	w.origin[h], w.p.Handlers = w.origin[n], append(w.p.Handlers, h)
}

// silence orders the prompts: from the one that is entered from outside, along their edges, then any others.
func (w *lowering) silence() *Silence {
	prompts := slices.DeleteFunc(slices.Clone(w.nodes), func(n *flowNode) bool { return n.role != prompt })
	if len(prompts) == 0 {
		return nil
	}
	first := slices.IndexFunc(prompts, func(n *flowNode) bool {
		return slices.ContainsFunc(w.inbound[n], func(e *flowEdge) bool { return e.from != nil && e.from.role != prompt })
	})
	var order []*flowNode
	seen := map[*flowNode]bool{}
	for n := prompts[max(first, 0)]; !seen[n]; {
		seen[n], order = true, append(order, n)
		if i := slices.IndexFunc(n.edges, func(e *flowEdge) bool { return e.to != nil && e.to.role == prompt }); i >= 0 {
			n = n.edges[i].to
		}
	}
	order = distinct(append(order, prompts...), itself)

	s := &Silence{MaxPrompts: len(order)}
	for _, n := range order {
		prompt := new(lang.Template)
		if n.staticText != nil {
			read, _ := spoken(speechTemplate).read(w.loader, n.staticText)
			prompt = cmp.Or(read, prompt)
		}
		s.Prompts = append(s.Prompts, prompt)
	}
	for _, e := range order[len(order)-1].exits {
		if e.to.role == talking && aboutSilence.MatchString(e.condition) {
			s.Then = e.to.ref()
			break
		}
	}
	return s
}
