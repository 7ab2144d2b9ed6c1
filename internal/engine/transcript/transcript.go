// Package transcript is the recent part of a conversation, and the lines in it
// that the speech loop has yet to say. Both are bounded, however long the call.
package transcript

import (
	"strings"
	"unicode"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/version"
)

// A Transcript keeps the messages that fit in Budget tokens, and at least the last Least.
const (
	Budget = 4000
	Least  = 13
)

const (
	maxMessageBytes = 16 << 10
	maxUnsaid       = 8
)

// Transcript is part of a session's state, so its JSON names are permanent.
// Secrets in Messages are not masked.
type Transcript struct {
	Messages []wire.Message `json:"transcript"`
	Unsaid   []Line         `json:"unsaid"`
}

// Line is a line handed to the speech loop, and the version that recorded it.
type Line struct {
	Text    string `json:"text"`
	Version int    `json:"version"`
	// Announced marks a pipeline's say or say_failed, which is due until it has been heard.
	Announced bool `json:"announced,omitempty"`
}

// Add appends a message. It forgets those that no longer fit, and returns them.
func (t *Transcript) Add(role wire.Role, text string) (dropped []wire.Message) {
	return t.keep(append(t.Messages, message(role, text)))
}

func (t *Transcript) keep(all []wire.Message) (dropped []wire.Message) {
	first := max(0, len(all)-max(len(Fitting(all, Budget)), Least))
	t.Messages = all[first:]
	return all[:first]
}

func message(role wire.Role, text string) wire.Message {
	return wire.Message{Role: role, Content: tool.Clip(text, maxMessageBytes)}
}

// Yield notes that a line is waiting to be said.
func (t *Transcript) Yield(text string, version int) {
	t.Unsaid = journal.AppendRecent(t.Unsaid, Line{Text: text, Version: version}, maxUnsaid)
}

// Spoke takes a report of what was really said, and returns the Talker's own
// words in it, which it adds as Add does.
func (t *Transcript) Spoke(report wire.Input, v version.Version) (own string, dropped []wire.Message) {
	var all []wire.Message
	if all, t.Unsaid, own = withReport(t.Messages, t.Unsaid, report, v); own != "" {
		dropped = t.keep(all)
	}
	return own, dropped
}

// WithWaiting returns a copy of the messages and the unsaid lines as they will
// be once the waiting inputs are recorded, and the text of the spoke inputs among
// those. heard means that the first waiting input is in t already, and ended
// that the call is over, so no utterance will be added.
func (t *Transcript) WithWaiting(waiting []wire.Input, heard, ended bool, v version.Version) (messages []wire.Message, unsaid []string, spoken string) {
	messages, lines := append([]wire.Message{}, t.Messages...), t.Unsaid
	position := 0
	var reports []string
	for i, in := range waiting {
		role, text := wire.RoleUser, in.Text
		switch in.Kind {
		case wire.KindUtterance:
			if last := len(messages) - 1; in.Position != 0 && in.Position == position && last >= 0 && messages[last].Role == role {
				messages = messages[:last] // a revision replaces the words before it
			}
			if position = in.Position; i == 0 && heard || ended {
				continue
			}
		case wire.KindSpoke:
			reports = append(reports, in.Text)
			messages, lines, _ = withReport(messages, lines, in, v)
			continue
		case wire.KindNote:
			role = wire.RoleSystem
		default:
			continue
		}
		if text != "" {
			messages = append(messages, message(role, text))
		}
	}
	unsaid = []string{}
	for _, l := range lines {
		unsaid = append(unsaid, l.Text)
	}
	return messages, unsaid, strings.Join(reports, "\n")
}

// acknowledge returns the lines that a report leaves unsaid, and the Talker's
// own words in it. A reply opens with the lines that its view held, so those
// count as said however they were reworded, unless the caller cut it short.
func acknowledge(unsaid []Line, report wire.Input, v version.Version) (left []Line, own string) {
	own = strings.TrimSpace(report.Text)
	cut := report.Cut && v.GoesByWhatWasPlayed()
	cutShort := cut
	for _, l := range unsaid {
		// What a speech engine reports of a cut reply may have lost its punctuation.
		if cut && !SpokenIn(own, l.Text) && strings.Contains(Letters(own), Letters(l.Text)) {
			continue
		}
		if SpokenIn(own, l.Text) {
			own = strings.TrimSpace(strings.Replace(own, strings.TrimSpace(l.Text), "", 1))
			continue
		}
		// A line is said without its masks, and one that was streamed may be spaced otherwise.
		if v.GoesByWhatWasPlayed() && Letters(own) != "" && Letters(own) == Letters(l.Text) {
			own = ""
			continue
		}
		cutShort = cutShort || strings.HasPrefix(Letters(l.Text), Letters(own))
		if cutShort || l.Version > report.FromVersion {
			left = append(left, l)
		}
	}
	return left, own
}

// SpokenIn reports whether text holds the whole of a line.
func SpokenIn(text, line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && strings.Contains(text, line)
}

// Letters drops the case, spacing and punctuation, which transcribers revise freely.
func Letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsNumber(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// Fitting returns the most recent messages that fit in budget, and at least the last.
func Fitting(messages []wire.Message, budget int) []wire.Message {
	first := len(messages)
	for first > 0 {
		if budget -= Tokens(messages[first-1].Content) + 4; budget < 0 && first < len(messages) {
			break
		}
		first--
	}
	return messages[first:]
}

// Tokens estimates what text costs a model.
func Tokens(text string) int { return (len(text) + 3) / 4 }
