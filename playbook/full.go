package playbook

import (
	"regexp"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

var fullFormat = format{shape: fullShape, catalog: catalogOf("full", fullShape, SeverityError, SeverityWarning)}

var (
	ref         = reference[Ref](checkpointNames)
	optionalRef = orBlank(ref)
	toolID      = reference[string](toolNames)
	pipelineID  = reference[string](pipelineNames)
)

var fullShape = object("the playbook", func(f *fields, p *Playbook) {
	p.Policies, p.Guidelines = defaultPolicies(), defaultGuidelines()
	var dispatch []*Rule
	required(f, "journeys", &p.Checkpoints, journeysShape, "Named lists of checkpoints.")
	optional(f, "initial", &p.Initial, optionalRef, "Where a session starts. The default is the first checkpoint.")
	optional(f, "persona", &p.Persona, text, "The Talker's standing instructions.")
	optional(f, "knowledge_base", &p.KnowledgeBase, speechTemplate, "Reference text for the Talker, as a speech template.")
	optional(f, "env", &p.Env, envShape, "Starting values for tools. ${VAR} and ${VAR:-default} come from the worker's environment.")
	optional(f, "views", &p.Views, mapOf(expression(viewScope), func(name string, e *lang.Expr) View { return View{name, e} }),
		"Expressions that speech reads as views.NAME.")
	optional(f, "mcps", &p.MCPs, serversShape, "MCP servers, by id.")
	optional(f, "tools", &p.Tools, listOf(toolShape), "Calls to the outside world.")
	optional(f, "pipelines", &p.Pipelines, listOf(pipelineShape), "Tools that run in order and route on their results.")
	optional(f, "handlers", &p.Handlers, listOf(handlerShape), "Pipelines that run when a webhook or a timer arrives.")
	optional(f, "interrupts", &p.Interrupts, listOf(interruptShape), "Exits that the Director may take from any checkpoint.")
	optional(f, "middleware", &p.Middleware, middlewareShape, "Refreshes credentials and replays a refused call.")
	optional(f, "policies", &p.Policies, byValue(policiesShape), "Silence, waiting and ending.")
	optional(f, "multi_entity", &p.MultiEntity, boolean, "Group slots by the person they describe.")
	optional(f, "guidelines", &p.Guidelines, byValue(guidelinesShape), "The Talker's baseline rules.")
	modelFields(f, &p.Guidelines)
	maskingFields(f, &p.Masking)
	optional(f, "pronunciations", &p.Pronunciations, listOf(byValue(pronunciationShape)), "Hints for the voice loop.")
	optional(f, "dispatch", &dispatch, listOf(dispatchShape), "Checked, but has no effect on a session.")
	f.ignored("source_path")
	f.inert("legacy_continuity", "supervisor")
	if f.describing() {
		return
	}
	if p.Initial == "" && len(p.Checkpoints) > 0 {
		p.Initial = p.Checkpoints[0].Ref
	}
	if linger := f.given("policies").get("linger"); linger == nil || linger.kind == nullNode {
		p.defaultLinger()
	}
	p.scopeKnowledge()
	f.declareServers(p)
})

var envShape = mapOf(envValue, func(name, value string) EnvVar { return EnvVar{name, value} })

// bareVariable is a shell's $NAME, at the start of a word.
var bareVariable = regexp.MustCompile(`(^|[\s/:=@])\$[A-Z_][A-Z0-9_]+\b`)

var envValue = inspect(text, func(l *loader, n *node, value string) {
	if strings.Count(value, "${") > len(Variables(value)) {
		l.warnf(n.position, "variable", `a "${" in this value is kept as written; a variable is ${NAME} or ${NAME:-default}`)
	} else if bareVariable.MatchString(value) {
		l.warnf(n.position, "variable", `a "$NAME" in this value is kept as written; a variable needs braces, as in ${NAME}`)
	}
})

var dispatchShape = object("a dispatch entry", func(f *fields, r *Rule) {
	required(f, "intent", &r.When, text, "What the caller wants.")
	required(f, "to", &r.To, ref, "The checkpoint that serves it, as journey.checkpoint.")
	optional(f, "requires", &r.Requires, identifiers, "Slots that it needs.")
})

var interruptShape = object("an interrupt", func(f *fields, i *Interrupt) {
	judge := "llm"
	required(f, "id", &i.ID, declaration(interruptNames, SeverityWarning), "The name that a verdict takes it by.")
	interruptFields(f, i)
	optional(f, "judge", &judge, choice("llm", "event"), "Only llm interrupts are offered to the Director.")
	i.Event = judge == "event"
})

func interruptFields(f *fields, i *Interrupt) {
	required(f, "when", &i.When, text, "When to take it, in words.")
	required(f, "to", &i.To, ref, "The checkpoint to move to, as journey.checkpoint.")
	optional(f, "resume", &i.Resume, boolean, "Go back to the interrupted checkpoint afterwards.")
}

func defaultPolicies() Policies { return Policies{HoldTimeout: 4, IdleTimeout: 1800} }

// defaultLinger keeps an ended session open for a while if a late webhook could still matter.
func (p *Playbook) defaultLinger() {
	if slices.ContainsFunc(p.Handlers, func(h *Handler) bool { return strings.HasPrefix(h.On, "webhook.") }) {
		p.Policies.Linger = 300
	}
}

var policiesShape = object(`"policies"`, func(f *fields, p *Policies) {
	*p = defaultPolicies()
	optional(f, "silence", &p.Silence, silenceShape, "What to do when the caller says nothing.")
	optional(f, "hold_timeout", &p.HoldTimeout, duration, "Seconds between the filler and the holding line.")
	optional(f, "idle_timeout", &p.IdleTimeout, duration, "Seconds without input after which the session ends.")
	optional(f, "linger", &p.Linger, durationOrZero, "Seconds to wait for late webhooks after the end. The default is 300 with a webhook handler, else 0.")
	waitLines(f, p, line)
	optional(f, "context", &p.Context, contextShape, "The context of each checkpoint that names none.")
	f.inert("extended_timeout")
})

var silenceShape = object(`"silence"`, func(f *fields, s *Silence) {
	s.MaxPrompts = 2
	optional(f, "max_prompts", &s.MaxPrompts, count, "How many silences are answered with a prompt.")
	optional(f, "prompts", &s.Prompts, listOf(line), "The prompts, in order.")
	optional(f, "then", &s.Then, optionalRef, "Where to go on the silence after the last prompt.")
})

var pronunciationShape = object("a pronunciation", func(f *fields, p *Pronunciation) {
	*p = Pronunciation{Language: "en", Context: "auto", Enabled: true}
	required(f, "word", &p.Word, text, "The word as it is written.")
	optional(f, "language", &p.Language, text, "The language that it applies to.")
	optional(f, "respelling", &p.Respelling, text, "The word spelled as it sounds.")
	optional(f, "ipa", &p.IPA, text, "The word in the International Phonetic Alphabet.")
	optional(f, "provider", &p.Provider, text, "The speech provider that it applies to.")
	optional(f, "context", &p.Context, choice("auto", "force", "skip"), "When the voice loop should apply it.")
	optional(f, "enabled", &p.Enabled, boolean, "False keeps the entry but turns it off.")
})
