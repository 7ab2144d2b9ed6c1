package talker

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/pause"
)

// relay says an agent's answer, or asks for the approval that it is waiting for.
func (x *reply) relay() {
	x.voice.line(x.view.Unsaid...)
	if x.result.Input != "" {
		x.voice.line(x.turn.Say...)
	}
	if a := x.view.Approval; a != nil {
		x.voice.line(question(*a))
		x.report = reportID(a.ID)
	}
	if x.send != nil && x.send.Kind == wire.KindSilence {
		x.voice.line(x.nudge)
		return
	}
	if x.voice.text() == "" && x.view.lastTurn().ID == wire.OpeningID && !x.rejoined {
		x.voice.line(agentOpening)
	}
	x.apologize()
}

// agentOpening stands in for the greeting that agent files lack.
const agentOpening = "Hello. How can I help?"

func question(a wire.Approval) string {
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
		call += " with " + strings.Join(with, ", ")
	}
	return fmt.Sprintf("I need your approval to run %s. Shall I go ahead? Please say yes or no.", call)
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
	decision, asked := decide(in.Text), x.asked(ctx, a)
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

const (
	yesPhrases = `yes|y|yeah|yep|sure|ok|okay|allow( it)?( once)?|(i )?(approve|confirm)( it)?|approved|confirmed|proceed|go ahead|do( it)?|(that s |that is )?fine`
	noPhrases  = `no|n|nope|never|deny( it)?|denied|reject( it)?|rejected|cancel|stop|(don t|do not)( do it| do that| go ahead)?`
	courtesies = `please|thanks|thank you`
)

var plainYes, plainNo = onlyOf(yesPhrases), onlyOf(noPhrases)

// onlyOf matches words that are one or more of the phrases, with any courtesies.
func onlyOf(phrases string) *regexp.Regexp {
	return regexp.MustCompile(fmt.Sprintf(`^((%[2]s) )*(%[1]s) ((%[1]s|%[2]s) )*$`, phrases, courtesies))
}

// decide reads a decision, or gives "" unless the whole text is plainly one. Any
// other word could be a condition or a question.
func decide(text string) wire.Decision {
	all := wordsOf(text)
	rest := all.without(wordsOf("for this session")).without(wordsOf("for session"))
	switch {
	case strings.Contains(text, "?"):
		return ""
	case plainNo.MatchString(string(all)):
		return wire.Deny
	case plainYes.MatchString(string(all)):
		return wire.AllowOnce
	case plainYes.MatchString(string(rest)):
		return wire.AllowForSession
	}
	return ""
}
