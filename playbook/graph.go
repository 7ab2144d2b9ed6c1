package playbook

import (
	"cmp"
	"slices"
	"strings"
)

var graphFormat = format{
	shape:   graphShape,
	catalog: catalogOf("graph", graphShape, SeverityWarning, SeverityWarning),
	matches: func(root *node) bool {
		// With "nodes" alone, the missing "initial_node" is the mistake to name.
		return root.get("nodes") != nil && (root.get("initial_node") != nil || root.get("journeys") == nil)
	},
	marks: schema{"required": []string{"nodes"}},
}

var nodeNames = namespace{"node", "unknown-node"}

// flow is a graph as it is written. Its templates stay nodes until every env
// name and result key is known.
type flow struct {
	nodes       []*flowNode
	initial     string
	actions     []*flowAction
	globalEdges []*flowEdge
	tools       []*flowTool
}

type flowNode struct {
	id, name                string
	instruction, staticText *node
	final, auto, router     bool
	maxTurns                int
	edges                   []*flowEdge
	actions                 []*node // the ids of those that run on entry
	tools                   []*flowTool

	role nodeRole
	// slots are those of all its edges, and exits the edges that are not dropped.
	slots []*Slot
	exits []*flowEdge
	// acts is set on a silent node from which an action is reached.
	acts bool
}

type flowEdge struct {
	id, condition, target string
	input                 edgeInput
	from, to              *flowNode // from is nil for a global edge, and to if there is no such node
}

type edgeInput struct {
	slots    []*Slot
	required []*node
}

var graphShape = object("the flow", func(f *fields, p *Playbook) {
	p.Policies, p.Guidelines = defaultPolicies(), defaultGuidelines()
	var (
		g       flow
		actions []*flowAction
		env     []EnvVar
	)
	required(f, "system_prompt", &p.Persona, text, "The Talker's standing instructions.")
	required(f, "initial_node", &g.initial, reference[string](nodeNames), "The id of the node where a session starts.")
	required(f, "nodes", &g.nodes, listOf(flowNodeShape), "The stages of the call.")
	optional(f, "global_edges", &g.globalEdges, listOf(flowEdgeShape), "Edges that may be taken from any node.")
	optional(f, "actions", &g.actions, listOf(flowActionShape), "HTTP calls that nodes make on entry.")
	optional(f, "global_actions", &actions, listOf(flowActionShape), `Another name for "actions".`)
	optional(f, "environment_variables", &p.Env, mapOrPairs(envShape), "Starting values for actions.")
	optional(f, "env_vars", &env, mapOrPairs(envShape), `Another name for "environment_variables".`)
	optional(f, "tools", &g.tools, listOf(flowToolShape), "Tools that the Director may call at any node.")
	optional(f, "agent_language", &p.Guidelines.Languages, languagesShape, "The Talker's language.")
	optional(f, "agent_tone", &p.Guidelines.Tone, flowToneShape, "professional or casual.")
	maskingFields(f, &p.Masking)
	f.ignored("name")
	f.inert("objective", "agent_gender")
	if f.describing() {
		return
	}
	g.actions = append(g.actions, actions...)
	p.Env = distinct(append(p.Env, env...), func(v EnvVar) string { return v.Name })
	f.lowerFlow(&g, p)
})

var flowToneShape = refine(orBlank(trimmed), func(l *loader, n *node, tone string) (string, bool) {
	tone = strings.ToLower(tone)
	known := tone == "professional" || tone == "casual"
	if !known {
		l.warnf(n.position, "no-effect", "%s has no effect unless it is professional or casual", n.label())
	}
	return tone, known
})

// written is text that is kept as a node, or nil if it is blank.
var written = refine(orBlank(text), func(_ *loader, n *node, _ string) (*node, bool) { return n, true })

// writtenName is a name that is kept as a node.
var writtenName = refine(identifier, func(_ *loader, n *node, _ string) (*node, bool) { return n, true })

var flowNodeShape = object("a node", func(f *fields, n *flowNode) {
	var nodeType string
	required(f, "id", &n.id, declaration(nodeNames, SeverityError), "A name that is unique in the flow.")
	required(f, "name", &n.name, text, "What this node is for.")
	optional(f, "instruction", &n.instruction, written, "Instructions for the Talker, as a template.")
	optional(f, "static_text", &n.staticText, written, "A line spoken exactly as it renders.")
	optional(f, "is_final", &n.final, boolean, "Entering ends the session, with the node's id as its outcome.")
	optional(f, "auto_proceed", &n.auto, boolean, "Move on without waiting for the caller.")
	optional(f, "max_turns", &n.maxTurns, count, "Caller turns after which the Talker is told to wrap up.")
	optional(f, "node_type", &nodeType, trimmed, "A router says nothing and only chooses an edge.")
	optional(f, "edges", &n.edges, listOf(flowEdgeShape), "The ways out, in order.")
	optional(f, "actions", &n.actions, listOf(nodeActionShape), "Actions to run on entry.")
	optional(f, "tools", &n.tools, listOf(flowToolShape), "Tools that the Director may call here.")
	f.ignored("langGraph", "type", "flow_stage", "response_mode")
	f.inert("completion_criteria", "on_enter_actions", "on_exit_actions")
	inertSwitch(f, "allow_skip", true)
	inertSwitch(f, "interruptible", true)
	n.router = strings.EqualFold(nodeType, "router")
})

// nodeActionShape gives the id of an action that runs on entry, and nothing for any other.
var nodeActionShape = refine(
	object("a node's action", func(f *fields, id **node) {
		trigger := "on_enter"
		triggers := choice("on_enter", "on_exit")
		required(f, "action_id", id, writtenName, "The id of one of the flow's actions.")
		optional(f, "trigger", &trigger, triggers, "Only on_enter actions run.")
		optional(f, "trigger_type", &trigger, triggers, `Another name for "trigger".`)
		f.ignored("id")
		if trigger != "on_enter" {
			f.warnf(f.node.position, "no-effect", "an on_exit action never runs; give it to the next node, with the trigger on_enter")
			*id = nil
		}
	}),
	func(_ *loader, _ *node, id **node) (*node, bool) { return *id, *id != nil })

var flowEdgeShape = object("an edge", func(f *fields, e *flowEdge) {
	required(f, "id", &e.id, identifier, "A name for the edge.")
	required(f, "condition", &e.condition, text, "When to take it, in words.")
	optional(f, "target_node_id", &e.target, text, "The node that it leads to.")
	optional(f, "input_schema", &e.input, byKind(textNode, orBlank(byValue(edgeInputShape)), byValue(edgeInputShape)),
		"A JSON Schema of the slots that it collects.")
	f.inert("actions", "criteria", "guard")
	inertSwitch(f, "is_fallback", false)
})

// inertSwitch is inert for a boolean, which editors write even when it has its usual value.
func inertSwitch(f *fields, key string, usual bool) {
	f.ignored(key)
	if n := f.given(key); n != nil && n.value() == !usual {
		f.noEffect("in offstage", key)
	}
}

var edgeInputShape = object(`"input_schema"`, func(f *fields, in *edgeInput) {
	f.allowOthers()
	optional(f, "properties", &in.slots, mapOf(deferred(anything), slotOfProperty), "Slots, by name.")
	optional(f, "required", &in.required, listOf(writtenName), "Slots that must be filled before the edge is taken.")
})

var slotTypeOfJSON = map[string]SlotType{"integer": Int, "number": Float, "boolean": Bool, "array": Array, "object": Object}

func slotOfProperty(name string, property *node) *Slot {
	s := &Slot{Name: name, Type: Str, Description: property.get("description").scalar()}
	if n := property.get("secret"); n != nil {
		s.Secret = new(n.value() != false)
	}
	if members := property.get("enum"); members != nil && members.kind == listNode {
		s.Type = Enum
		for _, member := range members.children {
			if member.kind != nullNode {
				s.Values = append(s.Values, member.text)
			}
		}
	} else if kind := property.get("type"); kind != nil {
		// A list of types, such as [integer, null], counts as its first real one.
		if i := slices.IndexFunc(kind.children, func(n *node) bool { return n.text != "" && n.text != "null" }); i >= 0 {
			kind = kind.children[i]
		}
		s.Type = cmp.Or(slotTypeOfJSON[strings.ToLower(kind.text)], Str)
	}
	return s
}

// mapOrPairs also reads a mapping that is written as a list of {key, value}.
// A later pair replaces an earlier one with the same key.
func mapOrPairs[T any](s shape[T]) shape[T] {
	return byKind(listNode, refine(listOf(pairShape), func(l *loader, n *node, pairs []*node) (T, bool) {
		pairs = slices.DeleteFunc(pairs, func(pair *node) bool { return pair.key == "" }) // an editor's blank row
		slices.Reverse(pairs)
		mapping := *n
		mapping.kind, mapping.children = mapNode, distinct(pairs, func(pair *node) string { return pair.key })
		slices.Reverse(mapping.children)
		return s.read(l, &mapping)
	}), s)
}

var pairShape = object("a key and value", func(f *fields, pair *node) {
	var key string
	var value *node
	f.allowOthers() // an unquoted comma would turn part of a secret into a key
	required(f, "key", &key, text, "The name.")
	optional(f, "value", &value, deferred(text), "Its value.")
	if f.describing() {
		return
	}
	*pair = *cmp.Or(value, &node{position: f.node.position})
	pair.key, pair.keyAt = key, f.node.find("key")
})
