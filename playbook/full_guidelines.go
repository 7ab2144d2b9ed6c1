package playbook

import (
	"github.com/offstage/offstage/internal/lang/zone"
)

func defaultGuidelines() Guidelines {
	return Guidelines{Channel: "voice", Tone: "professional", Languages: []string{"en"}, Timezone: "UTC", Gender: "neutral"}
}

var guidelinesShape = object(`"guidelines"`, func(f *fields, g *Guidelines) {
	*g = defaultGuidelines()
	guidelineFields(f, g)
	optional(f, "language", &g.Languages, languagesShape, "A language's name or code, or a list that starts with the default.")
	optional(f, "gender", &g.Gender, genderShape, "The grammatical gender that the Talker speaks in.")
	optional(f, "director_model", &g.DirectorModel, modelChoice, "The Director's model, as PROVIDER/NAME.")
	optional(f, "talker_model", &g.TalkerModel, modelChoice, "The Talker's model, as PROVIDER/NAME.")
})

var (
	genderShape = choice("male", "female", "neutral")
	toneShape   = choice("professional", "casual")

	languagesShape = refine(oneOrMore(languageShape),
		func(_ *loader, _ *node, list []string) ([]string, bool) { return list, list != nil })

	timezoneShape = refine(orBlank(identifier), func(l *loader, n *node, name string) (string, bool) {
		if _, ok := zone.Find(name); !ok {
			l.warnf(n.position, "timezone", "unknown timezone %s, so UTC is used; write an IANA name such as Asia/Kolkata", quote(name))
			return "", false
		}
		return name, true
	})
)

// guidelineFields are the guidelines that the simple format has at its top level.
func guidelineFields(f *fields, g *Guidelines) {
	optional(f, "channel", &g.Channel, choice("voice", "text"), "Whether replies are spoken or read.")
	optional(f, "tone", &g.Tone, toneShape, "How formal the Talker is.")
	optional(f, "call_type", &g.CallType, orBlank(choice("sales", "support", "booking")), "Adds speaking rules for this kind of call.")
	optional(f, "timezone", &g.Timezone, timezoneShape, `The IANA timezone that "today" and "tomorrow" are read in.`)
	optional(f, "memory_enabled", &g.MemoryEnabled, boolean, "Adds speaking rules for a caller who has called before.")
	optional(f, "followup_enabled", &g.FollowupEnabled, boolean, "Adds speaking rules for arranging a follow-up.")
	f.inert("supervisor")
}
