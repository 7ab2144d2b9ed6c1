package playbook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

// mainJourney holds the checkpoints of the formats that have no journeys.
const mainJourney = "main"

const (
	// A step that collects more than mostRequired slots is taken to offer alternatives, so it requires none.
	mostRequired = 2
	stepBudget   = 4
	whenFilled   = "its slots are filled"
)

var simpleFormat = format{
	shape:   simpleShape,
	catalog: catalogOf("simple", simpleShape, SeverityError, SeverityWarning),
	matches: func(root *node) bool {
		steps := root.get("playbook")
		// A broken list of steps is still best explained as one.
		return steps != nil && (steps.kind == listNode && len(steps.children) > 0 || root.get("journeys") == nil && root.get("nodes") == nil)
	},
	marks: schema{"required": []string{"playbook"}},
}

var simpleShape = object("the playbook", func(f *fields, p *Playbook) {
	p.Policies, p.Guidelines = defaultPolicies(), defaultGuidelines()
	var (
		steps   []*simpleStep
		opening *lang.Template
		b       briefing
	)
	required(f, "playbook", &steps, filled(listOf(simpleStepShape), "step"), "The steps of the call, in order.")
	optional(f, "opening", &opening, proseTemplate, `Guidance for the first step, if it has no "say".`)
	optional(f, "interrupts", &p.Interrupts, listOf(simpleInterruptShape), "Exits that the Director may take from any step.")
	optional(f, "multi_entity", &p.MultiEntity, boolean, "Group slots by the person they describe.")
	briefingFields(f, &b)
	guidelineFields(f, &p.Guidelines)
	modelFields(f, &p.Guidelines)
	maskingFields(f, &p.Masking)
	f.ignored("name")
	f.inert("legacy_continuity")
	if f.describing() {
		return
	}

	p.KnowledgeBase = b.takeKnowledge()
	p.Persona, p.Guidelines.Gender = b.text(), cmp.Or(b.persona.gender, p.Guidelines.Gender)
	if b.persona.languages != nil {
		p.Guidelines.Languages = b.persona.languages
	}
	for i, interrupt := range p.Interrupts {
		interrupt.ID = cmp.Or(interrupt.ID, fmt.Sprintf("interrupt_%d", i))
		f.declare(interruptNames, interrupt.ID, f.origin[interrupt].find("id"), SeverityWarning)
	}
	f.lowerSteps(p, steps)
	if len(p.Checkpoints) > 0 {
		first := p.Checkpoints[0]
		p.Initial, first.Guidance = first.Ref, cmp.Or(first.Guidance, opening)
	}
	p.scopeKnowledge()
})

var simpleInterruptShape = object("an interrupt", func(f *fields, i *Interrupt) {
	optional(f, "id", &i.ID, orBlank(identifier), "The name that a verdict takes it by. The default is interrupt_N, counting from 0.")
	interruptFields(f, i)
})

// simpleStep is a checkpoint whose way out depends on its place in the list.
type simpleStep struct {
	Checkpoint
	done Rule
}

// stepRef names a step by its id, with or without "main." in front.
var stepRef = refine(identifier, func(l *loader, n *node, id string) (Ref, bool) {
	target := mainJourney + "." + strings.TrimPrefix(strings.TrimSpace(id), mainJourney+".")
	l.mention(checkpointNames, target, n.position)
	return Ref(target), true
})

var collected = listOf(requirement(nil))

var simpleStepShape = object("a step", func(f *fields, s *simpleStep) {
	var collect []string
	s.done.When = "step complete"
	stageFields(f, &s.Checkpoint)
	optional(f, "purpose", &s.Goal, text, "What this step is for.")
	optional(f, "say", &s.Guidance, proseTemplate, "Instructions for the Talker, as a speech template.")
	optional(f, "collect", &collect, identifiers, "The slots to fill here, all of them text.")
	optional(f, "done_when", &s.done.When, orBlank(trimmed), "When to move on, in words.")
	optional(f, "require", &s.done.Requires, collected, `Slots that must be filled to move on, and then do. The default is "collect", if that has one or two.`)
	optional(f, "then", &s.done.To, orBlank(stepRef), "The step to move on to. The default is the next one.")
	optional(f, "branches", &s.Rules, listOf(simpleBranchShape), `Other ways out, offered ahead of "done_when".`)
	usesKBField(f, "kb", &s.Checkpoint)
	collect = distinct(collect, itself)
	if !f.describing() && f.given("require") == nil && len(collect) <= mostRequired {
		s.done.Requires = collect
	}
	for _, name := range collect {
		// In this format a requirement asks for a value, not for a second turn that confirms it.
		s.Slots = append(s.Slots, &Slot{Name: name, Type: Str, Gate: Soft, Required: slices.Contains(s.done.Requires, name)})
	}
})

var simpleBranchShape = object("a branch", func(f *fields, r *Rule) {
	required(f, "when", &r.When, text, "When to take it, in words.")
	required(f, "to", &r.To, stepRef, "The id of the step to move to.")
	optional(f, "requires", &r.Requires, collected, "Slots that must be filled first.")
})

// lowerSteps chains the steps into the checkpoints of p.
func (l *loader) lowerSteps(p *Playbook, steps []*simpleStep) {
	for _, s := range steps {
		l.origin[&s.Checkpoint], l.origin[&s.done] = l.origin[s], l.origin[s]
		if s.Ref != "" {
			l.declareCheckpoint(mainJourney, &s.Checkpoint)
			p.Checkpoints = append(p.Checkpoints, &s.Checkpoint)
		}
	}
	for i, s := range steps {
		if s.done.To == "" && i+1 < len(steps) {
			s.done.To = steps[i+1].Ref
		}
		if s.Terminal || s.done.To == "" {
			l.endWith(s)
			continue
		}
		s.Outcome, s.Rules = "", append(s.Rules, &s.done)
		s.TurnBudget = cmp.Or(s.TurnBudget, stepBudget)
		if len(s.done.Requires) > 0 && s.Entity == Caller && s.done.To != s.Ref {
			always, _ := lang.CompileExpr("True")
			filled := &Rule{When: whenFilled, Expr: always, To: s.done.To, Requires: s.done.Requires}
			l.origin[filled], s.Rules = l.origin[s], slices.Insert(s.Rules, 0, filled)
		}
	}
}

// DoneWhenFilled reports whether c is a simple step whose first rule leaves it once it has its slots.
func (c *Checkpoint) DoneWhenFilled() bool { return len(c.Rules) > 0 && c.Rules[0].When == whenFilled }

func (l *loader) endWith(s *simpleStep) {
	for _, key := range []string{"branches", "then", "then_say", "exit_say"} {
		if n := l.origin[s].get(key); n.filled() {
			l.warnf(n.keyAt, "no-effect", `%q has no effect on a step that ends the call (one that is "terminal", or last with no "then")`, key)
		}
	}
	s.Terminal, s.Outcome, s.Rules, s.ExitSay, s.ThenSay = true, cmp.Or(s.Outcome, "closed"), nil, nil, nil
}
