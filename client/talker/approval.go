package talker

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
)

// relay says an agent's answer, or asks for the approval that it is waiting for.
func (x *exchange) relay() {
	x.voice.line(x.view.Unsaid...)
	if x.result.Input != "" {
		x.voice.line(x.turn.Say...)
	}
	if a := x.view.Approval; a != nil {
		x.voice.line(question(*a))
		x.report = reportID(a.ID)
	}
	if x.voice.text() == "" && x.view.lastTurn().ID == wire.OpeningID {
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

// readDecision turns the utterance into the decision on a pending approval. If
// it is not clearly one, nothing is sent and the question is asked again.
func (x *exchange) readDecision(ctx context.Context) error {
	a, in := x.view.Approval, *x.send
	if a == nil {
		return nil
	}
	x.send, x.result.Input = nil, ""
	decision := decide(in.Text)
	// Only words spoken after the question can answer it.
	revises := in.Position != 0 && in.Position == x.view.lastTurn().Position
	if decision == "" || revises || !x.asked(ctx, a) {
		return nil
	}
	if decision != wire.Deny {
		// A decision acts at once, so the wait for "yes, no wait" is here: a platform
		// hangs up on a request that it has revised.
		x.voice.fillAfter(x.FillerAfter-time.Since(x.began), x.Filler)
		select {
		case <-time.After(time.Duration(in.SettleMS)*time.Millisecond - time.Since(x.began)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	x.send = &wire.Input{ID: in.ID, Kind: wire.KindApproval, Name: a.ID, Text: string(decision)}
	x.result.Input = in.ID
	return nil
}

// asked reports whether the question has been put to the caller.
func (x *exchange) asked(ctx context.Context, a *wire.Approval) bool {
	if x.view.has(reportID(a.ID)) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
	defer cancel()
	report, _ := x.session.Turn(ctx, reportID(a.ID)) // on an error, it is put again
	return report != nil
}

var (
	yesWords = strings.Fields("yes y yeah yep sure ok okay allow approve approved confirm confirmed proceed ahead")
	noWords  = strings.Fields("no n nope not don never deny denied reject rejected cancel stop wait")
	// padding may surround a yes. Any other word could be a condition.
	padding = strings.Fields("please go do it i that s is fine thanks thank you once")
)

// decide reads a decision, or gives "" for words that are not plainly one.
func decide(text string) wire.Decision {
	all := wordsOf(text)
	rest := all.without(wordsOf("for this session")).without(wordsOf("for session"))
	yes, unclear := false, strings.Contains(text, "?")
	for word := range strings.FieldsSeq(string(rest)) {
		switch {
		case slices.Contains(noWords, word):
			return wire.Deny
		case slices.Contains(yesWords, word):
			yes = true
		case !slices.Contains(padding, word):
			unclear = true
		}
	}
	switch {
	case !yes || unclear:
		return ""
	case rest != all:
		return wire.AllowForSession
	}
	return wire.AllowOnce
}
