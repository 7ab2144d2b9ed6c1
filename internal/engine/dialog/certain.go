package dialog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang/locale"
	"github.com/offstage/offstage/playbook"
)

var (
	keys = regexp.MustCompile(`^[0-9*#]{1,64}$`)
	// namesAnswer matches one alternative of a condition that spells out what the caller says or presses.
	namesAnswer = regexp.MustCompile(`^(?:(?:the )?(?:caller|user|customer) |they )?(?:has |have )?(?:says?|said|answers?|answered|press(?:es|ed)?|keys?|keyed|dials?) ["']?([\w*#]+)["']?$`)
	// asksForValue matches a condition that asks only whether something was given.
	asksForValue = regexp.MustCompile(`^(?:the )?(?:caller|user|customer) (?:has )?(?:gives|gave|given|provide[sd]|enter(?:s|ed)|keys|keyed) (?:the|their|an?)(?: [\w']+){1,3}$`)
	alternatives = regexp.MustCompile(`,? or `)
	// qualified matches a condition in which an alternative may not be enough.
	qualified = regexp.MustCompile(`\b(?:and|but|if|unless|when|while|after|before|except|only|not|never|twice|again)\b`)
	keyNames  = map[string]string{"star": "*", "pound": "#", "hash": "#", "zero": "0", "one": "1", "two": "2", "three": "3", "four": "4", "five": "5", "six": "6", "seven": "7", "eight": "8", "nine": "9"}
)

// certainVerdict returns the verdict on words where the playbook leaves no doubt of it, or nil.
// It goes by what the caller has heard, so it is for a host that reports that.
func (e *Engine) certainVerdict(in wire.Input) *wire.Verdict {
	if !e.version.Foresees() || !in.Reports {
		return nil
	}
	here, text := e.checkpoint(), strings.TrimSpace(in.Text)
	rules := slices.DeleteFunc(slices.Clone(here.Rules), func(r *playbook.Rule) bool { return r.Expr != nil })
	if len(rules)+len(here.Slots)+len(here.Tools)+len(here.MCPs)+len(e.book.Interrupts)+len(e.elsewhere()) == 0 {
		return &wire.Verdict{}
	}
	open := slices.DeleteFunc(slices.Clone(here.Slots), func(s *playbook.Slot) bool {
		return s.Authoritative || e.filled(storageKey(here.Entity, s.Name), s.AllowEmpty)
	})
	switch yes, plain := locale.Of(e.language()).YesOrNo(text); {
	case len(here.Tools)+len(here.MCPs) > 0 || in.Cut || len(e.s.Unsaid) > 0:
	case keys.MatchString(text) && len(open) == 1:
		return e.keyedValue(open[0], rules, text)
	case len(open) > 0:
	case keys.MatchString(text) && e.followsOwnLine():
		return e.namedAnswer(rules, text)
	case plain && e.followsOwnLine() && !asks(text):
		return e.namedAnswer(rules, map[bool]string{true: "yes", false: "no"}[yes])
	}
	return nil
}

// followsOwnLine reports whether the checkpoint's say_verbatim is the last thing that the caller heard before their words.
func (e *Engine) followsOwnLine() bool {
	line, before := strings.TrimSpace(e.renderLine().text), len(e.s.Messages)-2
	return line != "" && before >= 0 && e.s.Messages[before].Role == wire.RoleAssistant && strings.HasSuffix(e.s.Messages[before].Content, line)
}

// namedAnswer returns the verdict for the one rule or interrupt whose condition names an answer.
func (e *Engine) namedAnswer(rules []*playbook.Rule, answer string) *wire.Verdict {
	var named []wire.Verdict
	for _, rule := range rules {
		if names(rule.When, answer) {
			named = append(named, wire.Verdict{Advance: string(rule.To)})
		}
	}
	for _, in := range e.book.Interrupts {
		if !in.Event && names(in.When, answer) {
			named = append(named, wire.Verdict{Interrupt: in.ID})
		}
	}
	if len(named) != 1 {
		return nil
	}
	return &named[0]
}

func plainCondition(when string) string {
	if when = strings.ToLower(strings.TrimRight(oneLine(when), ".")); qualified.MatchString(when) {
		return ""
	}
	return when
}

func names(when, answer string) bool {
	return slices.ContainsFunc(alternatives.Split(plainCondition(when), -1), func(alternative string) bool {
		found := namesAnswer.FindStringSubmatch(alternative)
		return found != nil && (found[1] == answer || keyNames[found[1]] == answer)
	})
}

// keyedValue returns the verdict for digits that have the whole shape of the one slot that is asked for.
// A single key may be a choice from a menu instead.
func (e *Engine) keyedValue(slot *playbook.Slot, rules []*playbook.Rule, digits string) *wire.Verdict {
	if _, err := e.coerce(slot, digits); err != nil || slot.Pattern == "" || len(digits) == 1 || len(rules) > 1 {
		return nil
	}
	v := &wire.Verdict{Slots: wire.Values{slot.Name: digits}}
	if len(rules) == 1 {
		if !slices.Contains(rules[0].Requires, slot.Name) || !asksForValue.MatchString(plainCondition(rules[0].When)) {
			return nil
		}
		v.Advance = string(rules[0].To)
	}
	return v
}
