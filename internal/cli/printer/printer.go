// Package printer prints a call for a person at a terminal. Whatever came
// from a caller or a backend has its control characters escaped.
package printer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/offstage/offstage/client/wire"
)

// style is an ANSI graphics code.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "1;36"
)

const (
	// margin is the width of the column that says who spoke.
	margin = 8
	// toolWidth keeps the columns of most tools' lines aligned from turn to turn.
	toolWidth = 16
)

// Printer writes a call as a script: who spoke in the margin, and the tools between the lines.
type Printer struct {
	out   io.Writer
	color bool
}

// New returns a Printer, which uses color if out is a terminal and NO_COLOR is not set.
func New(out io.Writer) *Printer {
	file, ok := out.(*os.File)
	return &Printer{out: out, color: ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == ""}
}

// Input prints what the host sent. A start input prints nothing.
func (p *Printer) Input(in wire.Input) {
	switch in.Kind {
	case wire.KindStart:
	case wire.KindUtterance:
		p.speech("caller", cyan, in.Text)
	case wire.KindSpoke:
		p.Say(in.Text)
	default:
		parts := []string{string(in.Kind), in.Name, in.Text, string(in.Payload)}
		if len(in.Slots) > 0 {
			parts = append(parts, Value(in.Slots))
		}
		p.line("host", yellow, Escape(strings.Join(strings.Fields(strings.Join(parts, " ")), " ")))
	}
}

// Turn prints what a turn ignored, its tools, its lines, and any approval that it waits for.
func (p *Printer) Turn(turn wire.Turn) {
	p.Ignored(turn)
	p.Tools(turn.Tools)
	for _, text := range turn.Say {
		p.Say(text)
	}
	if a := turn.Approval; a != nil {
		p.line("approve", yellow, Escape(fmt.Sprintf("%s wants to call %s with %s (approval %s)", a.Agent, a.Tool, a.Arguments, a.ID)))
	}
	if turn.Error != "" {
		p.Note("%s", turn.Error)
	}
	if turn.Revised {
		p.Note("replaced by a later utterance")
	}
	if turn.Forgotten {
		p.Note("applied too long ago for its turn to be kept")
	}
}

// Say prints one of the agent's lines.
func (p *Printer) Say(text string) { p.speech("agent", bold, text) }

// Waiting prints the line of the checkpoint that a call waits at, which is no
// part of a turn: the speech loop says it next.
func (p *Printer) Waiting(text string) {
	p.Say(text)
	p.Note("that is the checkpoint's own line, for the voice loop to say next")
}

// Ignored prints why parts of a turn's input had no effect.
func (p *Printer) Ignored(turn wire.Turn) {
	for _, why := range turn.Ignored {
		p.warn("ignored", why)
	}
}

// Tools prints a line for each attempt, with its status and time.
func (p *Printer) Tools(uses []wire.ToolUse) {
	width := toolWidth
	for _, use := range uses {
		width = max(width, len(toolName(use)))
	}
	for _, use := range uses {
		mark, color, status := "✓", green, "ok"
		if !use.OK {
			mark, color, status = "✗", red, "err"
		}
		if use.Status != 0 {
			status = strconv.Itoa(int(use.Status))
		}
		text := fmt.Sprintf("%s %-*s %s %s", p.paint(color, mark), width, toolName(use),
			p.paint(color, fmt.Sprintf("%-3s", status)), p.paint(dim, fmt.Sprintf("%7s", Milliseconds(use.MS))))
		if remark := remark(use); remark != "" {
			text += "  " + p.paint(dim, Reason(remark))
		}
		p.line("", plain, text)
	}
}

// Milliseconds words a time that was rounded down.
func Milliseconds(ms int64) string {
	if ms < 1 {
		return "<1 ms"
	}
	return fmt.Sprint(ms, " ms")
}

func toolName(use wire.ToolUse) string {
	if use.Server != "" {
		return Escape(use.Server + "/" + use.Name)
	}
	return Escape(use.Name)
}

// remark says what the status alone does not.
func remark(use wire.ToolUse) string {
	if use.Denied {
		return "denied"
	}
	var parts []string
	if text := strings.TrimLeft(strings.TrimPrefix(use.Error, fmt.Sprint("HTTP ", use.Status)), " :"); text != "" {
		parts = append(parts, text)
	}
	if use.Unknown {
		parts = append(parts, "it may have been acted on")
	}
	if use.Recorded {
		parts = append(parts, "recorded earlier, not sent again")
	}
	return strings.Join(parts, "; ")
}

// Position prints where a turn left the call.
func (p *Printer) Position(turn wire.Turn) {
	switch {
	case turn.Ended:
		p.Note("ended: %s", cmp.Or(string(turn.Outcome), "no outcome"))
	case turn.Checkpoint != "":
		p.Note("at %s", turn.Checkpoint)
	}
}

// Degraded prints the events in which a session carried on without something.
func (p *Printer) Degraded(events []wire.Event) {
	for _, e := range events {
		if e.Type == wire.EventDegraded {
			p.warn(e.Component, e.Detail)
		}
	}
}

func (p *Printer) warn(topic, detail string) {
	p.line("", plain, p.paint(yellow, Reason("! "+topic+": "+detail)))
}

// Note prints a remark that is no part of the conversation.
func (p *Printer) Note(format string, args ...any) {
	p.line("", plain, p.paint(dim, "· "+Reason(fmt.Sprintf(format, args...))))
}

// Heading prints a title.
func (p *Printer) Heading(format string, args ...any) {
	fmt.Fprintln(p.out, p.paint(bold, Escape(fmt.Sprintf(format, args...))))
}

// Gap prints an empty line.
func (p *Printer) Gap() { fmt.Fprintln(p.out) }

// speech keeps every line of text out of the margin, so none can pass for another speaker's.
func (p *Printer) speech(who string, color style, text string) {
	for line := range strings.SplitSeq(EscapeLines(strings.TrimRight(text, "\n")), "\n") {
		p.line(who, color, line)
		who = ""
	}
}

func (p *Printer) line(who string, color style, text string) {
	fmt.Fprintln(p.out, p.paint(color, who)+strings.Repeat(" ", margin-len(who))+text)
}

func (p *Printer) paint(s style, text string) string {
	if !p.color || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// Value gives a JSON value on one line, safe to print.
func Value(v any) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return Escape(err.Error())
	}
	return EscapeJSON(strings.TrimSuffix(b.String(), "\n"))
}
