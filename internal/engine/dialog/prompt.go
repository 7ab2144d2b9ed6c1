package dialog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// prompt is a model's instructions. Empty sections are left out.
type prompt struct{ strings.Builder }

func (p *prompt) section(title, text string) {
	if text = strings.TrimSpace(text); text == "" {
		return
	}
	if p.Len() > 0 {
		p.WriteString("\n\n")
	}
	if title != "" {
		p.WriteString("## " + title + "\n")
	}
	p.WriteString(text)
}

// data is section for text that callers or backends had a hand in.
func (p *prompt) data(title, text string) { p.section(title, lang.Contained(strings.TrimSpace(text))) }

// list gives each item one entry, whatever it holds: names and descriptions may come from a backend.
func (p *prompt) list(title string, items []string) {
	var lines []string
	for _, item := range items {
		lines = append(lines, "- "+lang.Contained(item))
	}
	p.section(title, strings.Join(lines, "\n"))
}

// jsonText prints a value on one line, so that it cannot pose as a section.
func jsonText(v lang.Value) string { return otherBreaks.Replace(string(lang.AppendJSON(nil, v))) }

// otherBreaks are the line breaks that JSON allows inside a string.
var otherBreaks = strings.NewReplacer("\u0085", `\u0085`, "\u2028", `\u2028`, "\u2029", `\u2029`)

func (e *Engine) nowText() string {
	return e.now().Format("Monday, 2 January 2006 (2006-01-02), 15:04") + " " + e.zone.String()
}

// describeSlots gives a line for each slot, grouped by entity if the playbook asks.
func (e *Engine) describeSlots(slots *lang.Dict) []string {
	var lines []string
	for key, value := range slots.All() {
		label := key
		if entity, name := splitKey(key); e.book.MultiEntity {
			label = entity + "'s " + name
		}
		line := label + ": " + jsonText(value)
		if e.s.SlotInfo[key].Status == wire.Provisional {
			line += " (not yet confirmed)"
		}
		lines = append(lines, line)
	}
	if e.book.MultiEntity {
		slices.Sort(lines)
	}
	return lines
}

// baseline is the speaking rules that the guidelines choose.
func baseline(g playbook.Guidelines) []string {
	rules := []string{"Ask one question at a time."}
	add := func(when bool, rule string) {
		if when {
			rules = append(rules, rule)
		}
	}
	add(g.Channel == "voice", "Your words are spoken aloud. Use one or two short sentences, with no lists, markup or emoji, and say numbers and dates as a person would.")
	add(g.Channel != "voice", "You are writing in a chat. Keep replies short and plain.")
	add(g.Tone == "casual", "Be relaxed and friendly.")
	add(g.Tone != "casual", "Be courteous and to the point.")
	if len(g.Languages) > 0 {
		add(true, fmt.Sprintf("Your default language is %s.", g.Languages[0]))
		add(len(g.Languages) > 1, fmt.Sprintf("Follow the caller into any of: %s.", strings.Join(g.Languages, ", ")))
	}
	add(g.Gender == "male" || g.Gender == "female", fmt.Sprintf("Where grammar marks gender, speak of yourself as %s.", g.Gender))
	add(g.CallType == "sales", "Learn what the caller needs before you offer anything, and take no for an answer.")
	add(g.CallType == "support", "Make sure you understand the problem before you suggest a fix.")
	add(g.CallType == "booking", "Read the details back before anything is booked.")
	add(g.MemoryEnabled, "Use what is known from earlier calls, and do not ask for it again.")
	add(g.FollowupEnabled, "If the caller cannot finish now, agree on a time to follow up.")
	return rules
}
