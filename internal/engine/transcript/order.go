package transcript

import (
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/version"
)

// withReport returns a copy of messages with the Talker's own words in a report, and the lines
// that it leaves unsaid. A line joins the messages before it is said, so those words may belong before it.
func withReport(messages []wire.Message, unsaid []Line, report wire.Input, v version.Version) (_ []wire.Message, left []Line, own string) {
	messages = slices.Clone(messages)
	if left, own = acknowledge(unsaid, report, v); own == "" {
		return messages, left, own
	}
	add := func(text string) {
		if text = strings.TrimSpace(text); text != "" {
			messages = append(messages, message(wire.RoleAssistant, text))
		}
	}
	if !v.GoesByWhatWasPlayed() {
		add(own)
		return messages, left, own
	}
	// moveToEnd leaves alone a line that someone else has spoken since.
	moveToEnd := func(line string) {
		for i := len(messages) - 1; i >= 0 && messages[i].Role == wire.RoleAssistant; i-- {
			if m := messages[i]; m == message(wire.RoleAssistant, line) {
				messages = append(slices.Delete(messages, i, i+1), m)
				return
			}
		}
	}
	rest, at := report.Text, func(l Line) int { return strings.Index(report.Text, strings.TrimSpace(l.Text)) }
	for _, l := range slices.SortedStableFunc(slices.Values(unsaid), func(a, b Line) int { return at(a) - at(b) }) {
		if SpokenIn(rest, l.Text) {
			var before string
			before, rest, _ = strings.Cut(rest, strings.TrimSpace(l.Text))
			add(before)
			moveToEnd(l.Text)
		}
	}
	add(rest)
	for _, l := range left {
		// What was heard of a line that was cut short follows it.
		if !strings.HasPrefix(Letters(l.Text), Letters(rest)) || Letters(rest) == "" {
			moveToEnd(l.Text)
		}
	}
	return messages, left, own
}
