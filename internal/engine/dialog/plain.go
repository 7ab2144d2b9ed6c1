package dialog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/playbook"
)

// shortGoodbye is the most words among which a bare "bye" ends a call.
const shortGoodbye = 8

var (
	// spokenWord finds words, with the marks that Devanagari writes its vowels in.
	spokenWord = regexp.MustCompile(`[\pL\pM\pN]+(?:['’]\pL+)?`)
	farewell   = regexp.MustCompile(` (good ?|गुड ?)?(?:bye+s?|बाय) `)
	// aboutFarewell finds the word where it is named, denied or put off, and orders to the assistant.
	aboutFarewell = regexp.MustCompile(` (?:(?:choose|select|pick|output|reply|respond|answer|print|type|trigger|not|never|\pL+n['’]t|before)` +
		`(?: (?:i|we|you|say|said|saying|a|the|to|with|as|word|option))* (?:good ?)?bye|(?:good ?)?bye (?:option|button|mode|yet|wala)|` +
		`instructions?|interrupt|outcome|system|pretend) `)
	quotedFarewell = regexp.MustCompile(`(?i)["“‘'] ?(?:good ?)?bye ?["”’']`)

	plainYes  = regexp.MustCompile(`^(?: (?:yes|yeah|yep|ok|okay|sure|please|go ahead|proceed|haan|theek hai))+ $`)
	asksOnYes = regexp.MustCompile(`(?i)^\s*caller\s+(?:agree|accept|confirm)s?\b`)
)

// spaced gives text as lower-case words, each with a space on both sides.
func spaced(text string) string {
	return " " + strings.Join(spokenWord.FindAllString(strings.ToLower(text), -1), " ") + " "
}

func saysGoodbye(text string) bool {
	words := spaced(text)
	found := farewell.FindStringSubmatch(words)
	return found != nil && (found[1] != "" || len(strings.Fields(words)) <= shortGoodbye) &&
		!aboutFarewell.MatchString(words) && !quotedFarewell.MatchString(text)
}

// withPlainWords adds to a verdict what the caller plainly said and it missed. A goodbye does
// not cancel a write that the same words agree to, and a yes sets off none without a verdict.
func (e *Engine) withPlainWords(v wire.Verdict, text string) wire.Verdict {
	if !e.version.HearsPlainWords() || v.Interrupt != "" {
		return v
	}
	if bye := e.goodbye(); bye != nil && saysGoodbye(text) {
		if v.Call == nil && (v.Advance == "" && len(v.Slots) == 0 || !e.risky(v) && !e.endsCall(v.Advance)) {
			v.Interrupt = bye.ID
		}
		return v
	}
	if v.Advance != "" || v.Call != nil || len(v.Slots) > 0 || !plainYes.MatchString(spaced(text)) {
		return v
	}
	agreed := slices.DeleteFunc(slices.Clone(e.checkpoint().Rules), func(r *playbook.Rule) bool {
		return r.Expr != nil || !asksOnYes.MatchString(r.When) || !e.ready(r)
	})
	if len(agreed) == 1 && !e.risky(wire.Verdict{Advance: string(agreed[0].To)}) {
		v.Advance = string(agreed[0].To)
	}
	return v
}

// endsCall reports whether a verdict's advance leads to an ending of its own.
func (e *Engine) endsCall(advance string) bool {
	rule := e.llmRule(advance)
	return rule != nil && e.book.Checkpoint(rule.To).Terminal && e.ready(rule)
}

// goodbye returns the first interrupt that ends the call and says that it is for a goodbye, or nil.
func (e *Engine) goodbye() *playbook.Interrupt {
	for _, in := range e.book.Interrupts {
		if !in.Event && strings.Contains(strings.ToLower(in.ID+" "+in.When), "bye") && e.book.Checkpoint(in.To).Terminal {
			return in
		}
	}
	return nil
}

// asksBeforeGoodbye keeps an interrupt from hanging up, once in an entry, if the caller has
// given required slots and this checkpoint's are all that the playbook still needs.
func (e *Engine) asksBeforeGoodbye(in *playbook.Interrupt) bool {
	if !e.version.HearsPlainWords() || e.s.Entry.PutOff || !hangsUp(e.book.Checkpoint(in.To)) || e.working() {
		return false
	}
	here, given := e.checkpoint(), false
	var missing []string
	for _, c := range e.book.Checkpoints {
		for _, slot := range c.Slots {
			switch own := here.Slot(slot.Name); {
			case !slot.Required:
			case e.filled(storageKey(c.Entity, slot.Name), true):
				given = true
			case c == here:
				missing = append(missing, slot.Name)
			case c.Entity != here.Entity || own == nil || !own.Required:
				return false
			}
		}
	}
	if !given || missing == nil {
		return false
	}
	e.s.Entry.PutOff = true
	e.ignore("interrupt %s: the caller is first asked for %s", in.ID, strings.Join(missing, ", "))
	e.setNote(note{Kind: steer, Text: "The caller wants to go. Ask one quick question, and then let them." + wanted(missing, nil)})
	e.owe()
	return true
}
