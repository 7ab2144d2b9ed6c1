package playbook

import (
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

var journeyShape = object("a journey", func(f *fields, checkpoints *[]*Checkpoint) {
	required(f, "checkpoints", checkpoints, filled(listOf(checkpointShape), "checkpoint"), "The stages of the call.")
})

// journeysShape gives every journey's checkpoints, with their full refs.
var journeysShape = refine(
	filled(mapOf(journeyShape, func(_ string, journey *[]*Checkpoint) *[]*Checkpoint { return journey }), "journey"),
	func(l *loader, _ *node, journeys []*[]*Checkpoint) (all []*Checkpoint, ok bool) {
		for _, journey := range journeys {
			n := l.origin[journey]
			if strings.Contains(n.key, ".") {
				l.errorf(n.keyAt, "value", "a journey's name cannot hold a dot, which is where a ref is split; write %s",
					quote(strings.ReplaceAll(n.key, ".", "_")))
			}
			for _, c := range *journey {
				if c.Ref != "" {
					l.declareCheckpoint(n.key, c)
					all = append(all, c)
				}
			}
		}
		return all, true
	})

// declareCheckpoint turns the id in c.Ref into a ref.
func (l *loader) declareCheckpoint(journey string, c *Checkpoint) {
	c.Ref = Ref(journey) + "." + c.Ref
	n := l.origin[c]
	l.declare(checkpointNames, string(c.Ref), n.find("id"), SeverityError)
	for _, s := range c.Slots {
		l.declared(slotNames).add(s.Name, n.position)
	}
}

var (
	gateShape    = choice(Soft, Hard)
	contextShape = choice(Append, Reset, ResetWithSummary)
	entityShape  = matching(`^[a-z_][a-z0-9_]*$`, "lower-case letters, digits and underscores, not starting with a digit")
)

var checkpointShape = object("a checkpoint", func(f *fields, c *Checkpoint) {
	stageFields(f, c)
	optional(f, "goal", &c.Goal, text, "What this stage is for.")
	optional(f, "guidance", &c.Guidance, speechTemplate, "Instructions for the Talker, as a speech template.")
	optional(f, "never_say", &c.NeverSay, texts, "What the Talker must not say here.")
	optional(f, "slots", &c.Slots, slotsShape, "The values that a verdict may write here.")
	optional(f, "advance_when", &c.Rules, listOf(ruleShape), "The ways out, in order.")
	optional(f, "say_verbatim", &c.SayVerbatim, orBlank(line), "A line spoken exactly as it renders.")
	optional(f, "auto", &c.Auto, boolean, "Leave by the first rule without waiting for the caller.")
	optional(f, "strict", &c.Strict, boolean, "The Talker may only repeat say_verbatim.")
	optional(f, "on_enter", &c.OnEnter, listOf(toolID), "Tools to call on each entry. Their failures do not route.")
	optional(f, "pipeline", &c.Pipeline, orBlank(pipelineID), "The pipeline to run on each entry.")
	optional(f, "on_failure", &c.OnFailure, optionalRef, "Where to go after an unrouted pipeline failure or a spent turn budget.")
	optional(f, "tools", &c.Tools, listOf(toolID), "Tools that the Director may call here.")
	optional(f, "mcps", &c.MCPs, listOf(reference[string](serverNames)), "MCP servers whose tools the Director may call here.")
	optional(f, "context", &c.Context, contextShape, "With reset, the models see only what is said from this checkpoint on.")
	usesKBField(f, "uses_kb", c)
	f.inert("summary_prompt")
})

// stageFields are the keys that a checkpoint shares with a step of the simple format.
func stageFields(f *fields, c *Checkpoint) {
	c.Entity, c.Gate = Caller, Hard
	required(f, "id", &c.Ref, convert(identifier, func(id string) Ref { return Ref(id) }), "A name that is unique in its journey.")
	optional(f, "entity", &c.Entity, entityShape, "Whose slots these are.")
	optional(f, "gate", &c.Gate, gateShape, "At a hard gate a slot must be confirmed before a rule may rely on it.")
	optional(f, "exit_say", &c.ExitSay, orBlank(line), "A line spoken exactly as it renders when a rule leads on from here.")
	optional(f, "then_say", &c.ThenSay, byKind(mapNode, line, proseTemplate), "Tells the Talker what to say first after a rule leads on from here.")
	optional(f, "turn_budget", &c.TurnBudget, count, "Caller turns after which the Talker is told to wrap up.")
	optional(f, "terminal", &c.Terminal, boolean, "Entering ends the session.")
	optional(f, "outcome", &c.Outcome, text, "The session's outcome if it ends here.")
	optional(f, "handover", &c.Handover, boolean, "A person takes over here, and is given a summary.")
	optional(f, "transfer", &c.Transfer, orBlank(template(transferScope)), "The number or address to transfer the call to after its last words.")
	if c.Transfer != nil && !c.Terminal {
		f.errorf(f.node.find("transfer"), "value", `"transfer" needs "terminal: true", since the call leaves the playbook`)
	}
}

var slotsShape = mapOf(orEmpty(slotShape), func(name string, s *Slot) *Slot { s.Name = name; return s })

var slotShape = object("a slot", func(f *fields, s *Slot) {
	s.Type = Str
	optional(f, "type", &s.Type, choice(Str, Int, Float, Bool, Date, Time, Email, Phone, Enum, Array, Object), "How a verdict's value is read.")
	optional(f, "values", &s.Values, texts, "The members of an enum.")
	limitFields(f, s)
	optional(f, "description", &s.Description, text, "Tells the Director what to put here.")
	optional(f, "required", &s.Required, boolean, `Tells the Talker to ask for it. Only a rule's "requires" blocks a move.`)
	optional(f, "gate", &s.Gate, gateShape, "Overrides the checkpoint's gate. A date is hard unless it says otherwise.")
	optional(f, "authoritative", &s.Authoritative, boolean, "Only tools, rules and the host may write it.")
	optional(f, "invalidates", &s.Invalidates, identifiers, "Slots and results to clear when this value changes.")
	optional(f, "resolve_from", &s.ResolveFrom, resolveFromShape, "A stored list of names and ids for the Director to choose from.")
	secretField(f, s)
	optional(f, "from_host", &s.FromHost, boolean, "The host supplies it, so validation does not look for something that writes it.")
	optional(f, "allow_empty", &s.AllowEmpty, boolean, "Blank text is a value, for a caller who wants none.")
	futureOnlyField(f, s)
	anchor := "inherit"
	optional(f, "anchor", &anchor, choice("inherit", "off", "shadow", "enforce"), "With enforce, a verdict's value must come from the caller's words.")
	s.Anchored = anchor == "enforce"
	if s.Type == Date && s.Gate == "" {
		s.Gate = Hard
	}
	if s.Type == Enum && s.Values == nil && f.given("values") == nil {
		f.warnf(f.node.find("type"), "value", `an enum with no "values" accepts nothing; list its members`)
	}
})

func futureOnlyField(f *fields, s *Slot) {
	var futureOnly bool
	optional(f, "future_only", &futureOnly, boolean, `Refuses a date that has passed, as "min: today" does.`)
	switch {
	case !futureOnly:
	case s.Type != Date:
		f.noEffect("on a slot that is not a date", "future_only")
	case s.Min != "":
		f.errorf(f.node.find("future_only"), "value", `"future_only" means "min: today"; give only one of them`)
	default:
		s.Min = "today"
	}
}

var resolveFromShape = object(`"resolve_from"`, func(f *fields, r *ResolveFrom) {
	*r = ResolveFrom{ListField: "items", NameField: "name", IDField: "id"}
	required(f, "result", &r.Result, identifier, "The key of a stored result.")
	optional(f, "list_field", &r.ListField, text, "The field of its data that holds the list.")
	optional(f, "name_field", &r.NameField, text, "The field of an item that callers say.")
	optional(f, "id_field", &r.IDField, text, "The field of an item that the slot should hold.")
})

// requirement is a slot that a rule needs. It must be declared, unless the rule sets it.
func requirement(set *lang.Dict) shape[string] {
	return inspect(identifier, func(l *loader, n *node, name string) {
		if _, ok := set.Get(name); !ok {
			l.mention(slotNames, name, n.position)
		}
	})
}

var ruleExpression = expression(ruleScope)

var ruleShape = object("a rule", func(f *fields, r *Rule) {
	judge := "llm"
	required(f, "when", &r.When, text, "When to take it, in words or as an expression.")
	optional(f, "judge", &judge, choice("llm", "expr"), `Whether the Director judges "when" or it is an expression.`)
	required(f, "to", &r.To, ref, "The checkpoint to move to, as journey.checkpoint.")
	optional(f, "set", &r.Set, literalsShape, "Slot values to write on the way.")
	optional(f, "requires", &r.Requires, listOf(requirement(r.Set)), "Slots that must be filled first, and confirmed if they are hard.")
	if when := f.given("when"); when != nil && when.kind < listNode && judge == "expr" {
		r.Expr, _ = ruleExpression.read(f.loader, when)
	}
})

var literalsShape = refine(mapOf(anything, func(name string, _ lang.Value) string { return name }),
	func(_ *loader, n *node, names []string) (*lang.Dict, bool) {
		dict := lang.NewDict()
		for _, name := range names {
			dict.Set(name, n.get(name).value())
		}
		return dict, names != nil
	})
