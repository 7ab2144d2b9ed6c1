package calls

import (
	"maps"
	"os/user"
	"slices"

	"github.com/offstage/offstage/client/wire"
)

// Next is how to finish a call that has failures.
type Next struct {
	Kind NextKind `json:"kind"`
	// Tool is the one that it is about, if there is one.
	Tool string `json:"tool,omitempty"`
	// NeedsData means that the playbook keeps that tool's answer. Needs is wire.Failure's.
	NeedsData bool     `json:"needs_data,omitempty"`
	Needs     []string `json:"needs,omitempty"`
}

// NextKind says what state a failed call is in.
type NextKind string

// The kinds, each with what finishes the call.
const (
	NeverStarted NextKind = "never_started" // a reset from the start
	Unknown      NextKind = "unknown"       // a look in the backend, and a resolution
	// A late answer has decided an unknown outcome.
	NeverSent NextKind = "never_sent" // a reset
	Answered  NextKind = "answered"   // a reset, as the claim has the answer
	Succeeded NextKind = "succeeded"  // a resolution that it went through
	// A run_once tool was undone, or was sent and failed.
	Undone NextKind = "undone"  // a reset that resends it
	Sent   NextKind = "sent"    // the same
	ByHand NextKind = "by_hand" // a dismissal, as no reset can
	Retry  NextKind = "retry"   // a reset
)

// NextStep is for a session that has failures, with their late answers.
func NextStep(state wire.State) Next {
	first := func(is func(wire.Failure) bool) *wire.Failure {
		if i := slices.IndexFunc(state.Failures, is); i >= 0 {
			return &state.Failures[i]
		}
		return nil
	}
	switch doubt := first(AgentInDoubt); {
	case doubt != nil:
		return Next{Kind: Unknown, Tool: doubt.Tool}
	case state.Agents:
		return Next{Kind: Retry}
	case len(state.Path) == 0 && state.Failures[0].Tool == "":
		return Next{Kind: NeverStarted}
	}
	if f := first(func(f wire.Failure) bool { return f.Unknown }); f != nil {
		next := Next{Kind: Unknown, Tool: f.Tool, NeedsData: f.NeedsData, Needs: f.Needs}
		switch _, claimed := state.RunOnce[f.Tool]; {
		case f.Late != nil && f.Late.Unsent:
			next.Kind = NeverSent
		case f.Late != nil && f.Late.OK && claimed:
			next.Kind = Answered
		case f.Late != nil && f.Late.OK:
			next.Kind = Succeeded
		}
		return next
	}
	if first(func(f wire.Failure) bool { return f.Final }) != nil {
		return Next{Kind: ByHand}
	}
	for _, tool := range slices.Sorted(maps.Keys(state.RunOnce)) {
		if state.RunOnce[tool].Undone {
			return Next{Kind: Undone, Tool: tool}
		}
	}
	if f := first(func(f wire.Failure) bool { return state.RunOnce[f.Tool] != wire.OnceCall{} }); f != nil {
		return Next{Kind: Sent, Tool: f.Tool}
	}
	return Next{Kind: Retry}
}

// AgentInDoubt reports whether f is of an agent's write with an unknown outcome, which no late answer has decided.
func AgentInDoubt(f wire.Failure) bool {
	return f.Claim != "" && (f.Late == nil || !f.Late.OK && !f.Late.Unsent)
}

// User names whoever runs this process, for a call's record. It is empty if that cannot be told.
func User() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return ""
}

// Cause is what stopped the last reset, which names no tool, or else the first failure.
func Cause(failures []wire.Failure) string {
	return failures[max(0, slices.IndexFunc(failures, func(f wire.Failure) bool { return f.Tool == "" }))].Message
}
