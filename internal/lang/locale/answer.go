package locale

import "slices"

const (
	yes        kind = "yes"
	no         kind = "no"
	courtesy   kind = "courtesy"
	object     kind = "object"
	forSession kind = "for session"
)

func (l *language) addAnswers(v vocabulary) {
	v.add(l.courtesies, courtesy, 0)
	v.add(l.yes, yes, 0)
	v.add(l.no, no, 0)
}

var answers = vocabularies((*language).addAnswers)

var decisions = vocabularies(func(l *language, v vocabulary) {
	v.add(l.objects, object, 0)
	table[0].addAnswers(v) // "OK" is said in every language
	l.addAnswers(v)
	v.add(l.allow, yes, 0)
	v.add(l.deny, no, 0)
	v.add(l.forSession, forSession, 0)
})

// only reports whether there are tokens, and all are of a kind.
func only(tokens []token, k kind) bool { return len(tokens) > 0 && len(without(tokens, k)) == 0 }

// YesOrNo reads text that is plainly one or the other, in any language.
func YesOrNo(text string) (isYes, ok bool) { return Of("").YesOrNo(text) }

// YesOrNo reads only the call's language, if that is known.
func (l Locale) YesOrNo(text string) (isYes, ok bool) {
	if len(text) > maxBytes {
		return false, false
	}
	read := func(in *language) (bool, bool) {
		tokens := without(answers(in).read(text), courtesy)
		return only(tokens, yes), only(tokens, yes) || only(tokens, no)
	}
	if l.known {
		return read(l.language)
	}
	return firstReading(l, read)
}

// Decision is a caller's answer to a request for approval.
type Decision int

// The decisions.
const (
	Undecided Decision = iota
	Deny
	AllowOnce
	AllowForSession
)

// Decide reads a decision on calling a tool. Any word that is not part of one could be a
// condition or a question, and leaves it undecided. A yes in one language may be a laugh in
// another, so the others are heard only while the call's language is not known.
func (l Locale) Decide(text, tool string) Decision {
	if len(text) > maxBytes {
		return Undecided
	}
	if l.known {
		return l.decide(text, tool)
	}
	d, _ := firstReading(l, func(in *language) (Decision, bool) {
		d := in.decide(text, tool)
		return d, d != Undecided
	})
	return d
}

func (l *language) decide(text, tool string) Decision {
	tokens := without(decisions(l).read(text), courtesy)
	if only(tokens, no) {
		return Deny
	}
	// "Yes, cancel it" names the tool again.
	if name := words(tool); len(tokens) > 1 && tokens[0].kind == yes && len(name) > 0 && tokens[1].text == name[0] {
		tokens = slices.DeleteFunc(tokens, func(t token) bool { return t.kind == object || t.kind != yes && slices.Contains(name, t.text) })
	}
	switch {
	case only(tokens, yes):
		return AllowOnce
	case only(without(tokens, forSession), yes):
		return AllowForSession
	}
	return Undecided
}
