package talker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang/locale"
	"github.com/offstage/offstage/internal/pause"
)

// relay says an agent's answer, or asks for the approval that it is waiting for.
func (x *reply) relay() {
	x.voice.line(x.view.Unsaid...)
	if x.result.Input != "" {
		x.voice.line(x.turn.Say...)
	}
	if a := x.view.Approval; a != nil {
		x.voice.line(cmp.Or(x.view.Question, question(*a, x.builtIn())))
		x.report = reportID(a.ID)
	}
	if x.send != nil && x.send.Kind == wire.KindSilence {
		x.voice.line(x.nudge)
		return
	}
	if x.voice.text() == "" && x.view.lastTurn().ID == wire.OpeningID && !x.rejoined {
		x.voice.line(cmp.Or(x.view.Greeting, x.builtIn().Greeting))
		return
	}
	x.apologize()
}

func question(a wire.Approval, lines locale.Lines) string {
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal(a.Arguments, &arguments) // a call may have none
	var with []string
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		value := string(arguments[name])
		_ = json.Unmarshal(arguments[name], &value) // text is said without its quotes
		with = append(with, spaced(name)+" "+value)
	}
	call := spaced(a.Tool)
	if len(with) > 0 {
		call += " " + lines.With + " " + strings.Join(with, ", ")
	}
	return fmt.Sprintf(lines.Approval, call)
}

func spaced(id string) string { return strings.ReplaceAll(id, "_", " ") }

// readDecision turns the utterance into the decision on a pending approval. Any
// other words stay an utterance, which the session holds until the decision, and
// the question is asked again.
func (x *reply) readDecision(ctx context.Context) error {
	a, in, last := x.view.Approval, *x.send, x.view.lastTurn()
	if a == nil {
		return nil
	}
	decision, asked := decide(in.Text, x.speaks(), a.Tool), x.asked(ctx, a)
	// Only words spoken after the question can answer it. Nor is a new transcript of
	// the request worth holding: it would ask for the same call again.
	answered := asked && x.view.index(reportID(a.ID)) < x.view.index(last.ID)
	revisesRequest := in.Position != 0 && in.Position == last.Position && !answered
	if decision == "" && !revisesRequest {
		return nil
	}
	x.send, x.result.Input = nil, ""
	if revisesRequest || !asked {
		return nil
	}
	if decision != wire.Deny {
		// A decision acts at once, so the wait for "yes, no wait" is here: a platform
		// hangs up on a request that it has revised.
		x.voice.fillAfter(x.FillerAfter-time.Since(x.began), x.Filler)
		if !pause.For(ctx, time.Duration(in.SettleMS)*time.Millisecond-time.Since(x.began)) {
			return ctx.Err()
		}
	}
	x.send = &wire.Input{ID: in.ID, Kind: wire.KindApproval, Name: a.ID, Text: string(decision)}
	x.result.Input = in.ID
	return nil
}

// asked reports whether the question has been put to the caller.
func (x *reply) asked(ctx context.Context, a *wire.Approval) bool {
	if x.view.has(reportID(a.ID)) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
	defer cancel()
	report, _ := x.session.Turn(ctx, reportID(a.ID)) // on an error, it is put again
	return report != nil
}

var decisions = map[locale.Decision]wire.Decision{locale.Deny: wire.Deny, locale.AllowOnce: wire.AllowOnce, locale.AllowForSession: wire.AllowForSession}

// decide reads a decision on a tool, or gives "" unless the whole text is plainly one.
func decide(text, language, tool string) wire.Decision {
	return decisions[locale.Of(language).Decide(text, tool)]
}
