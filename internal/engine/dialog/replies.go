package dialog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// The Director may word the reply in the same answer as its verdict. It is briefed for this checkpoint,
// and for those that a rule leads to with no tool or fixed line on the way. The reply is said only if
// the turn ends with that same brief. A backend's data is never in one: the Director decides on writes.
// Where it is asked to decide on one, it words nothing, so that no words can come before that decision.

const (
	maxOnwardBriefs = 4
	maxBriefBytes   = 2 << 10
)

const replyRole = `- "reply": the assistant's next words, as the Reply section for this case says. If there is no such section, or you interrupt or call a tool, leave it out. State only facts that are given here, and never that something has been done.`

// replies is what the Director needs to word a reply.
type replies struct {
	manner, steps, situation string
	// briefs is wire.Prompt's, and stays means that one of them is for this checkpoint.
	briefs map[string][]string
	stays  bool
}

// replies returns nil if the Director could word none. The caller's words have been heard, and not yet judged.
func (e *Engine) replies() *replies {
	here, scope := e.checkpoint(), e.speechScope()
	if e.judgedAt = e.s.Journal.Version; len(e.s.Unsaid) > 0 || e.verbatim("") != "" || e.s.Debt.Early || len(e.s.Dictated) > 0 ||
		e.offersWrite() || readsBackend(e.book.KnowledgeBase) || e.facts(scope) != nil {
		return nil
	}
	r := &replies{manner: e.secrets().Text(e.manner(scope)), briefs: map[string][]string{}}
	var steps, situation prompt
	if r.stays = !here.Auto && !here.Strict && !readsBackend(here.Guidance); r.stays {
		steps.section("Reply if you do not advance", cmp.Or(e.instructions(scope), "Work toward the current step's goal."))
		situation.section("", e.situation(false))
		situation.list("Still needed, unless this turn gives it", e.stillNeeded())
		situation.list("To be read back first (do not advance in the turn that gives one)", e.toConfirm())
		r.briefs[""] = []string{e.brief()}
	}
	onward := 0
	for _, rule := range here.Rules {
		advance, title := string(rule.To), "Reply if you advance to "+string(rule.To)
		if rule.Expr != nil {
			advance, title = "", "Reply instead once these are known: "+strings.Join(slotsTested(rule), ", ")
		}
		next := e.after(rule)
		if next == nil || onward == maxOnwardBriefs || slices.Contains(r.briefs[advance], next.brief()) {
			continue
		}
		var p prompt
		p.section("", next.checkpoint().Goal)
		p.section("", next.instructions(withBlanks(next.speechScope(), here.Slots)))
		p.section("", strings.ReplaceAll(next.situation(false), "## ", ""))
		if needed := next.stillNeeded(); needed != nil {
			p.section("", "Still needed then: "+strings.Join(needed, "; "))
		}
		if p.Len() <= maxBriefBytes {
			steps.section(title, cmp.Or(p.String(), "Carry on briefly."))
			r.briefs[advance], onward = append(r.briefs[advance], next.brief()), onward+1
		}
	}
	if len(r.briefs) == 0 {
		return nil
	}
	situation.section("", e.earlier())
	r.steps, r.situation = e.secrets().Text(steps.String()), e.secrets().Text(situation.String())
	return r
}

func (e *Engine) instructions(scope *lang.Dict) string {
	text := e.guidance(scope)
	if never := e.checkpoint().NeverSay; len(never) > 0 {
		text += "\nNever say: " + strings.Join(never, "; ")
	}
	return strings.TrimSpace(text)
}

// toConfirm lists the slots whose values would keep a rule waiting for another turn.
func (e *Engine) toConfirm() (names []string) {
	for _, rule := range e.checkpoint().Rules {
		missing, _ := e.unmet(rule)
		for _, name := range missing {
			if e.gate(name) == playbook.Hard && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// onlyPresence matches an expr that asks only whether slots are filled.
var onlyPresence = regexp.MustCompile(`^(?:\s*slots\.\w+(?:\s+is\s+not\s+[Nn]one|\s*!=\s*None)?\s*(?:and\b|$))+$`)

// after returns the engine as it would be once this turn had followed a rule,
// or nil unless a model's words are all that would come of that.
func (e *Engine) after(rule *playbook.Rule) *Engine {
	here, to := e.checkpoint(), e.book.Checkpoint(rule.To)
	missing, _ := e.unmet(rule)
	switch {
	case rule.Expr != nil && !onlyPresence.MatchString(rule.Expr.Source()), // the caller may be being checked
		slices.ContainsFunc(missing, func(name string) bool { return e.gate(name) == playbook.Hard }),
		here.ExitSay != nil || e.s.Detour != nil || to == here || to.Entity != here.Entity,
		to.Pipeline != "" || len(to.OnEnter) > 0 || to.SayVerbatim != nil || to.Auto || to.Strict,
		readsBackend(to.Guidance) || readsBackend(here.ThenSay) || here.SkipsKB && !to.SkipsKB && e.book.KnowledgeBase != nil,
		rule.Set.Len() > 0 && len(to.Guidance.Reads()) > 0:
		return nil
	}
	next, s := *e, *e.s
	next.s, next.session = &s, nil
	s.Entry, s.Ended = entry{At: rule.To}, to.Terminal
	if lead := e.renderSpoken("", here.ThenSay); lead.err == nil {
		s.Entry.Lead = strings.TrimSpace(lead.text)
	}
	if next.owe(); next.context() != playbook.Append {
		return nil
	}
	return &next
}

func readsBackend(t *lang.Template) bool {
	return slices.ContainsFunc(t.Reads(), func(path []string) bool { return path[0] != "slots" && path[0] != "session" })
}

// withBlanks names, in place of their values, those of slots that have none.
func withBlanks(scope *lang.Dict, slots []*playbook.Slot) *lang.Dict {
	values := lang.Field[*lang.Dict](scope, "slots").Clone()
	for _, slot := range slots {
		if lang.Field[lang.Value](values, slot.Name) == nil {
			values.Set(slot.Name, fmt.Sprintf("(their %s)", slot.Name))
		}
	}
	return scope.Clone().Set("slots", values)
}

// brief is wire.Speech's. A value that a template only prints is no part of it: the Director knows those that it gives.
func (e *Engine) brief() string {
	here, scope := e.checkpoint(), e.speechScope()
	parts := append(e.facts(scope), strconv.Itoa(e.judgedAt), string(here.Ref), e.situation(false))
	for _, t := range []*lang.Template{here.Guidance, e.book.KnowledgeBase} {
		computed := slices.DeleteFunc(slices.Clone(t.Reads()), func(path []string) bool { return !t.ComputesWith(path...) })
		read := lang.Prune(scope, computed)
		parts = append(parts, jsonText(cmp.Or(withoutTime(read), read)))
	}
	return tool.Digest(parts...)
}

// briefAfterTurn is empty if the Director's words may hold a secret, or more came of the turn than it foresaw.
func (e *Engine) briefAfterTurn() string {
	if e.judgedAt == 0 {
		return ""
	}
	if words := e.s.Messages[max(0, e.callerMessage(0))].Content; e.Mask(words) != words {
		return ""
	}
	return e.brief()
}
