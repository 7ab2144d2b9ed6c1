package printer

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/offstage/offstage/client/wire"
)

// Event prints one entry of a session's log on a line.
func (p *Printer) Event(e wire.Event) {
	fmt.Fprintf(p.out, "%s  %-13s  %s\n", p.paint(dim, fmt.Sprintf("%4d", e.Version)), Escape(string(e.Type)), Escape(strings.TrimSpace(detail(e))))
}

func detail(e wire.Event) string {
	switch e.Type {
	case wire.EventSessionStart:
		return e.StartedAt + " " + e.Timezone
	case wire.EventEnvWrite:
		return e.Key
	case wire.EventUtterance:
		return fmt.Sprintf("%s: %s", e.Role, e.Text)
	case wire.EventSlotWrite:
		return fmt.Sprintf("%s = %s (%s, by %s)", e.Key, e.Value, strings.Trim(string(e.Status), `"`), e.By)
	case wire.EventAdvance:
		return fmt.Sprintf("%s → %s (%s)", e.FromCheckpoint, e.ToCheckpoint, e.Rule)
	case wire.EventSteeringNote:
		return e.Kind + ": " + e.Text
	case wire.EventToolCall:
		return fmt.Sprintf("%s %s", e.Tool, e.Args)
	case wire.EventToolResult:
		if e.OK != nil && *e.OK {
			return fmt.Sprintf("%s ok %s", e.Tool, e.Data)
		}
		return fmt.Sprintf("%s failed: %s", e.Tool, cmp.Or(e.Error, string(e.Status)))
	case wire.EventExternal:
		return fmt.Sprintf("%s %s %s", e.Kind, e.Name, e.Payload)
	case wire.EventApproval:
		return fmt.Sprintf("%s %s %s", e.Name, e.Kind, e.Args)
	case wire.EventBackground:
		return e.Name + " " + e.Kind
	case wire.EventSummary:
		return e.Text
	case wire.EventDegraded:
		return e.Component + ": " + Reason(e.Detail)
	case wire.EventSessionEnd:
		return string(e.Outcome)
	}
	return Value(e)
}
