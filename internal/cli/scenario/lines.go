package scenario

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// line is one thing that happened in a call, with its secrets masked.
type line struct {
	// brief leaves out what a scenario need not get right, such as an error's wording.
	brief, full string
	// input marks what came from outside.
	input bool
}

// linesOf tells a call in the words by which two are compared. shown rewrites what differs from one run to the next.
func linesOf(book *playbook.Playbook, turns []replay.Turn, shown func(string) string) (lines []line) {
	add := func(brief, more string) { lines = append(lines, line{brief: shown(brief), full: shown(brief + more)}) }
	for _, t := range turns {
		if in := t.Input; t.Turn.Revised {
			continue
		} else if in.ID != "" && in.ID != wire.OpeningID && in.Kind != wire.KindSpoke && in.Kind != wire.KindEnd {
			lines = append(lines, line{brief: "input " + string(in.Kind), full: inputText(in), input: true})
		}
		request := ""
		for _, e := range t.Events {
			switch e.Type {
			case wire.EventAdvance:
				add("enters "+e.ToCheckpoint, "")
			case wire.EventSlotWrite:
				if add("sets "+e.Key, " to "+string(e.Value)); e.By == "director" {
					lines[len(lines)-1].brief = lines[len(lines)-1].full
				}
			case wire.EventToolCall:
				request = requestText(e.Args)
			case wire.EventToolResult:
				// Whether shared tokens have to be got first is up to other calls.
				if m := book.Middleware; m == nil || !m.Shared || e.Tool != m.RefreshWith || !*e.OK {
					add("calls "+e.Tool+": "+resultText(e), request)
				} else if n := len(lines); n > 0 && strings.HasSuffix(lines[n-1].brief, ": failed") {
					lines = lines[:n-1]
				}
				request = ""
			case wire.EventApproval:
				add("approval of "+e.Tool+": "+e.Kind, "")
			}
		}
		for _, said := range t.Turn.Say {
			add("says "+said, "")
		}
		for _, e := range t.Events {
			if e.Type == wire.EventSessionEnd {
				add(strings.TrimSpace("ends "+string(e.Outcome)), transferText(t.Turn.Action))
			}
		}
	}
	return lines
}

func inputText(in wire.Input) string {
	if in.Kind == wire.KindUtterance {
		return "caller: " + in.Text
	}
	if in.Kind == wire.KindWebhook || in.Kind == wire.KindTimer {
		return string(in.Kind) + " " + in.Name
	}
	return strings.TrimSpace(string(in.Kind) + " " + in.Text)
}

func requestText(args json.RawMessage) (text string) {
	request, _ := lang.ParseJSON(args) // an engine wrote it
	if method := lang.Field[string](request, "method"); method != "" {
		text = " " + method + " " + lang.Field[string](request, "url")
	}
	if body := lang.Field[lang.Value](request, "body"); body != nil {
		text += " " + string(lang.AppendJSON(nil, body))
	}
	if text == "" {
		return ""
	}
	return ", for" + text
}

func resultText(e wire.Event) string {
	text := "failed"
	if e.Unknown {
		text = "unknown"
	} else if *e.OK {
		return "ok"
	}
	if status := string(e.Status); status != "null" && status != "" {
		text += fmt.Sprintf(" (%s)", status)
	}
	return text
}

func transferText(action *wire.Action) string {
	if action == nil || action.Kind != wire.ActionTransfer {
		return ""
	}
	return strings.TrimSuffix(", with a transfer to "+action.To, " to ")
}
