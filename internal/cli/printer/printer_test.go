package printer_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/printer"
)

func ExamplePrinter() {
	p := printer.New(os.Stdout)
	turn := wire.Turn{Say: []string{"You're booked."}, Ended: true, Outcome: "booked", Tools: []wire.ToolUse{
		{Name: "charge", OK: true, Status: 201, Recorded: true},
		{Name: "confirm", Status: 503, Error: "HTTP 503", MS: 12},
		{Name: "notify", Server: "sms", Error: "no answer within 5s", Unknown: true, MS: 5000},
	}}
	p.Input(wire.Input{Kind: wire.KindWebhook, Name: "paid", Payload: json.RawMessage(`{"id":7}`)})
	p.Input(wire.Input{Kind: wire.KindUtterance, Text: "Yes.\nagent   It's free."})
	p.Turn(turn)
	p.Position(turn)
	// Output:
	// host    webhook paid {"id":7}
	// caller  Yes.
	//         agent   It's free.
	//         ✓ charge           201   <1 ms  recorded earlier, not sent again
	//         ✗ confirm          503   12 ms
	//         ✗ sms/notify       err 5000 ms  no answer within 5s; it may have been acted on
	// agent   You're booked.
	//         · ended: booked
}

const controls = "\x1b[2J\r\a\x7f\u009b\u202e"

func TestNoControlCharacterIsPrinted(t *testing.T) {
	raw := json.RawMessage(`"` + controls + `"`)
	var out strings.Builder
	p := printer.New(&out)
	p.Input(wire.Input{Kind: wire.KindUtterance, Text: controls})
	p.Input(wire.Input{Kind: wire.KindWebhook, Name: controls, Payload: raw, Slots: wire.Values{controls: controls}})
	turn := wire.Turn{
		Checkpoint: controls, Say: []string{controls}, Tools: []wire.ToolUse{{Name: controls, Server: controls, Error: controls}},
		Approval: &wire.Approval{Arguments: raw},
	}
	p.Turn(turn)
	p.Position(turn)
	p.Heading("%s", controls)
	p.Degraded([]wire.Event{{Type: wire.EventDegraded, Detail: controls}})
	p.Event(wire.Event{Type: wire.EventUtterance, Text: controls})
	p.Event(wire.Event{Type: "newer", Text: controls})

	require.False(t, strings.ContainsAny(out.String(), "\x1b\r\a\x7f\u009b\u202e"), "%q", out.String())
	require.Contains(t, out.String(), `caller  \x1b[2J\r\a\x7f\u009b\u202e`)
}

func TestOtherTextIsLeftAlone(t *testing.T) {
	const text = `Grüße, 你好, "naïve" \ 👩‍🍳`
	require.Equal(t, text, printer.Escape(text))
}

func TestValueIsStillTheSameJSON(t *testing.T) {
	var back string
	require.NoError(t, json.Unmarshal([]byte(printer.Value(controls)), &back))
	require.Equal(t, controls, back)
}

func ExamplePrinter_Turn() {
	printer.New(os.Stdout).Turn(wire.Turn{Tools: []wire.ToolUse{{Name: "refund", Error: "denied", Denied: true}}, Error: "one cause\nanother"})
	// Output:
	//         ✗ refund           err   <1 ms  denied
	//         · one cause; another
}
