// Package story tells a call in Markdown, for the Temporal UI. It is pure.
package story

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/tool"
)

// The UI puts the whole text in a URL to render it, so it must stay small.
const (
	maxRowsBytes = 12 << 10
	maxFailures  = 5
	maxLines     = 8
)

// Call is a session as it stands.
type Call struct {
	Playbook, Version string
	Journal           *journal.Journal
	Failures          []wire.Failure
	// Mask masks Secrets.
	Secrets []string
	Mask    func(text string) string
}

// Story keeps the latest rows of a call, so that telling it again costs no more
// as the call grows. The zero value is ready to use.
type Story struct {
	journal *journal.Journal
	version int
	secrets []string
	failed  []string

	rows  []row
	bytes int
	// cut means that the call began before the first row.
	cut bool
	// asked is the request of the last row, while that has no answer.
	asked *part
	// lines are the latest ones given to the speech loop, whose report repeats them.
	lines  []string
	status []part
	text   string
}

// Tell returns the call's story. It starts afresh when given another journal.
func (s *Story) Tell(c Call) string {
	if c.Journal != s.journal || c.Journal.Version < s.version {
		*s = Story{journal: c.Journal}
	}
	sameSecrets := slices.Equal(s.secrets, c.Secrets)
	sameFailures := slices.EqualFunc(s.failed, c.Failures, func(told string, f wire.Failure) bool { return told == f.Message })
	if s.text != "" && s.version == c.Journal.Version && sameSecrets && sameFailures {
		return s.text
	}
	if !sameSecrets {
		// Words are recorded before the Director finds the secret in them.
		s.secrets, s.bytes = slices.Clone(c.Secrets), 0
		for i := range s.rows {
			s.bytes += len(s.rows[i].render(c.Mask))
		}
	}
	events, fresh := c.Journal.Events, c.Journal.Version-s.version
	s.cut = s.cut || fresh > len(events)
	for _, event := range events[max(0, len(events)-fresh):] {
		s.read(event, c.Mask)
	}
	s.version, s.failed = c.Journal.Version, s.failed[:0]
	for _, f := range c.Failures {
		s.failed = append(s.failed, f.Message)
	}
	s.text = s.compose(c)
	return s.text
}

func (s *Story) compose(c Call) string {
	var b strings.Builder
	b.Grow(s.bytes + 256)
	write := func(r row) { b.WriteString(r.render(c.Mask)) }
	if len(s.failed) > 0 {
		b.WriteString("### What failed\n\n")
		for _, message := range s.failed[:min(len(s.failed), maxFailures)] {
			write(item(markup("❌ "), prose(message)))
		}
		if more := len(s.failed) - maxFailures; more > 0 {
			write(item(markup(fmt.Sprintf("and %d more", more))))
		}
		b.WriteString("\n")
	}
	write(heading(append([]part{markup("A call to "), prose(c.Playbook), markup(" (version "), prose(c.Version), markup(")")}, s.status...)...))
	if s.cut {
		b.WriteString("Its beginning is left out. `offstage replay` prints all of it.\n\n")
	}
	for _, r := range s.rows {
		b.WriteString(r.line)
	}
	return b.String()
}

func (s *Story) read(e wire.Event, mask func(string) string) {
	var r row
	switch e.Type {
	case wire.EventUtterance:
		r = s.utterance(e)
	case wire.EventAdvance:
		s.status = []part{markup(", now at "), prose(e.ToCheckpoint)}
		r = item(markup("Moved to "), code(e.ToCheckpoint))
	case wire.EventSessionEnd:
		s.status = []part{markup(", which ended as "), prose(string(e.Outcome))}
		r = item(markup("The call ends as "), code(string(e.Outcome)))
	case wire.EventSlotWrite:
		r = item(markup("Noted "), code(e.Key+" = "+excerpt(e.Value)))
	case wire.EventToolCall:
		asked := code(request(e.Args))
		s.add(item(markup("⏳ "), name(e.Tool), markup(" has no answer yet "), asked), mask)
		s.asked = &asked
		return
	case wire.EventToolResult:
		r = s.result(e)
	case wire.EventExternal:
		r = item(markup("Input: "), prose(e.Kind), markup(" "), code(e.Name))
	case wire.EventBackground:
		r = item(markup("🔀 "), name(e.Name), markup(inBackground[e.Kind]))
	case wire.EventApproval:
		r = item(markup("Approval of "), name(e.Tool), markup(": "), prose(e.Kind), markup(" "), code(excerpt(e.Args)))
	case wire.EventDegraded:
		r = item(markup("⚠️ "), prose(e.Component+": "+e.Detail))
	}
	if len(r.parts) > 0 {
		s.add(r, mask)
	}
}

var inBackground = map[string]string{
	wire.BackgroundStarted: " starts in the background",
	wire.BackgroundOK:      " has succeeded in the background",
	wire.BackgroundFailed:  " has failed in the background",
	wire.BackgroundStale:   " has ended in the background, too late to be of use",
}

func (s *Story) add(r row, mask func(string) string) {
	s.bytes += len(r.render(mask))
	s.rows, s.asked = append(s.rows, r), nil
	for s.bytes > maxRowsBytes && len(s.rows) > 1 {
		s.bytes, s.rows, s.cut = s.bytes-len(s.rows[0].line), s.rows[1:], true
	}
}

func (s *Story) utterance(e wire.Event) row {
	who, text := "🤖 **Agent:** ", e.Text
	switch {
	case e.Role == wire.RoleUser:
		who = "💬 **Caller:** "
	case e.Role == wire.RoleSystem:
		who = "**Note:** "
	case e.SpokeFromVersion == 0:
		s.lines = journal.AppendRecent(s.lines, strings.TrimSpace(text), maxLines)
	default:
		for _, line := range s.lines {
			text = strings.Replace(text, line, "", 1)
		}
		s.lines = nil
	}
	if strings.TrimSpace(text) == "" {
		return row{}
	}
	return item(markup(who), prose(text))
}

// result takes the place of its call's row.
func (s *Story) result(e wire.Event) row {
	var parts []part
	switch status := strings.TrimSuffix(string(e.Status), "null"); {
	case e.OK != nil && *e.OK:
		parts = []part{markup("✅ "), name(e.Tool), markup(" "), prose(cmp.Or(status, "ok"))}
	case e.Unknown:
		parts = []part{markup("❓ "), name(e.Tool), markup(" "), prose(e.Error)}
	default:
		parts = []part{markup("❌ "), name(e.Tool), markup(" failed: "), prose(cmp.Or(e.Error, status))}
	}
	if e.Recorded {
		parts = append(parts, markup(", a recorded answer"))
	}
	if s.asked != nil {
		last := len(s.rows) - 1
		if s.asked.text != "" {
			parts = append(parts, markup(" · asked "), *s.asked)
		}
		s.bytes, s.rows = s.bytes-len(s.rows[last].line), s.rows[:last]
	}
	if data := excerpt(e.Data); data != "" && data != "null" && data != "{}" {
		parts = append(parts, markup(" · got "), code(data))
	}
	return item(parts...)
}

// request puts a tool_call's Args on one line, without a leading ${VAR}.
func request(args json.RawMessage) string {
	var r struct {
		Method, URL string
		Body        json.RawMessage
	}
	_ = json.Unmarshal(args, &r) // what is not a request is not shown
	if base, path, ok := strings.Cut(r.URL, "}/"); ok && strings.HasPrefix(base, "${") {
		r.URL = "/" + path
	}
	return strings.TrimSpace(r.Method + " " + r.URL + " " + strings.TrimSuffix(excerpt(r.Body), "null"))
}

// excerpt keeps far more than is shown, so that a secret is masked before it is cut.
func excerpt(data json.RawMessage) string {
	const limit = 2 << 10
	return tool.Clip(string(data[:min(len(data), limit+1)]), limit)
}

// Flag sums up a failed call by its name and status alone.
func Flag(id string, r tool.Result) string {
	id = tool.Clip(id, maxCodeBytes)
	flag := "❌ " + id + " failed"
	switch {
	case r.Unknown:
		flag = "❓ " + id + " has an unknown outcome"
	case r.Unsent:
		flag = "❌ " + id + " was not sent"
	}
	if r.Status != 0 {
		flag += fmt.Sprintf(" (%d)", r.Status)
	}
	if r.Recorded {
		flag += ", a recorded answer"
	}
	return flag
}
