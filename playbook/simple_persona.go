package playbook

import (
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"
)

// briefing is the part of a simple playbook that becomes the persona.
type briefing struct {
	persona                           simplePersona
	goal, closing                     string
	facts                             *node
	objections, boundaries, fallbacks []string
}

type simplePersona struct {
	identity, name, style, gender string
	languages                     []string
}

func briefingFields(f *fields, b *briefing) {
	optional(f, "persona", &b.persona, byValue(simplePersonaShape), "Who the Talker is.")
	optional(f, "goal", &b.goal, trimmed, "What the whole call is for.")
	optional(f, "facts", &b.facts, mapping, "Reference data for the Talker, in any structure.")
	optional(f, "objections", &b.objections, listOf(byValue(objectionShape)), "What callers may object to, and how to answer.")
	optional(f, "boundaries", &b.boundaries, listOf(trimmed), "Rules that the Talker must keep.")
	optional(f, "fallback_actions", &b.fallbacks, mapOf(trimmed, func(name, action string) string { return name + ": " + action }),
		"What to offer when the goal cannot be met.")
	optional(f, "closing", &b.closing, trimmed, "How to end the call.")
}

var simplePersonaShape = object(`"persona"`, func(f *fields, p *simplePersona) {
	optional(f, "identity", &p.identity, trimmed, "Who the Talker is and whom it speaks for.")
	optional(f, "name", &p.name, trimmed, "The Talker's name.")
	optional(f, "language", &p.languages, languagesShape, "A language's name or code, or a list that starts with the default.")
	optional(f, "voice_style", &p.style, trimmed, "How the Talker sounds.")
	optional(f, "gender", &p.gender, orBlank(genderShape), "The grammatical gender that the Talker speaks in.")
})

var objectionShape = object("an objection", func(f *fields, line *string) {
	var trigger, handle string
	required(f, "trigger", &trigger, trimmed, "What the caller says.")
	required(f, "handle", &handle, trimmed, "How to answer.")
	*line = "Objection: " + trigger + "\n  Answer: " + handle
})

// text joins the parts that are not empty.
func (b *briefing) text() string {
	var parts []string
	add := func(lead, body string) {
		if body != "" {
			parts = append(parts, lead+body)
		}
	}
	who := b.persona
	add("", who.identity)
	if !strings.Contains(strings.ToLower(who.identity), strings.ToLower(who.name)) {
		add("You are called ", who.name+".")
	}
	add("", spokenLanguages(who.languages))
	add("How you sound: ", who.style)
	add("What this call is for: ", b.goal)
	if b.facts != nil {
		var facts strings.Builder
		outline(&facts, b.facts, 0)
		add("Facts you may rely on. Do not go beyond them:", facts.String())
	}
	add("When the caller objects:", bullets(b.objections))
	add("Rules you must keep:", bullets(b.boundaries))
	add("If the goal cannot be met:", bullets(b.fallbacks))
	add("To end the call: ", b.closing)
	return strings.Join(parts, "\n\n")
}

func bullets(lines []string) string {
	if lines == nil {
		return ""
	}
	return "\n- " + strings.Join(lines, "\n- ")
}

// outline writes a list or a mapping as indented lines.
func outline(out *strings.Builder, n *node, depth int) {
	const deepest = 12 // so that indenting cannot multiply the size of the file
	for _, child := range n.children {
		out.WriteString("\n" + strings.Repeat("  ", min(depth, deepest)))
		if n.kind == mapNode {
			out.WriteString(child.key + ":")
		} else {
			out.WriteString("-")
		}
		if value := strings.TrimSpace(child.text); value != "" {
			out.WriteString(" " + value)
		}
		outline(out, child, depth+1)
	}
}

func spokenLanguages(languages []string) string {
	if languages == nil {
		return ""
	}
	names := make([]string, len(languages))
	for i, written := range languages {
		names[i] = written
		// A model might read a bare "hi", "it" or "no" as a word.
		if tag, err := language.Raw.Parse(written); err == nil && len(strings.Split(written, "-")[0]) == 2 {
			if name := display.English.Tags().Name(tag); name != "" {
				names[i] = name
			}
		}
	}
	sentence := "Your default language: " + strings.TrimSuffix(names[0], ".") + "."
	if len(names) > 1 {
		sentence += " You can switch to " + either(names[1:]) + "."
	}
	return sentence
}
