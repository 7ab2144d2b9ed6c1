// Package retrace takes a playbook's session through its call again after a reset.
//
// A reset can leave a run anywhere, even between a charge and its refund. So the run
// drops its engine and starts another from where the run began. That one is given the
// abandoned run's inputs, verdicts and answers, and does as the first did until it comes
// to a call that failed. The point that was chosen therefore makes no difference.
//
// A Record is stored in the history of a reset run, so its JSON names are permanent.
package retrace

import (
	"slices"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
)

// Record is what a run was given and what it was answered. It is kept in memory
// only: the abandoned run is asked for it by a query.
type Record struct {
	// Previous is the run that this one continues, and At when it last did anything.
	Previous string    `json:"previous,omitempty"`
	At       time.Time `json:"at"`
	// Agents means that the session runs an agent file, and that nothing else is set.
	Agents bool `json:"agents,omitempty"`
	// FirstMasking means that its calls' fingerprints go by the first release's idea of a secret.
	FirstMasking bool `json:"first_masking,omitempty"`

	Turns    []*Turn        `json:"turns"`
	Calls    []*Call        `json:"calls"`
	Failures []wire.Failure `json:"failures,omitempty"`
	// Tools counts what the session has sent, in this run and before.
	Tools map[string]wire.ToolTally `json:"tools,omitempty"`
	// Running names the background pipelines that had yet to land, as their calls' Input does.
	Running []string `json:"running,omitempty"`
	// Unnamed counts the signals that came without an id.
	Unnamed int `json:"unnamed,omitempty"`
	// Ending is nil for a session that never opened.
	Ending *Ending `json:"ending,omitempty"`
	// Resets says, for each so far, who made it and why.
	Resets []string `json:"resets,omitempty"`
}

// Ending is where the caller was left.
type Ending struct {
	// Heard sums up what they had been told and were being asked, and LastLine is the last fixed line of it.
	Heard    string `json:"heard"`
	LastLine string `json:"last_line,omitempty"`
	// GoneAt is when the call ended, or else when it would go idle.
	GoneAt  time.Time    `json:"gone_at"`
	Outcome wire.Outcome `json:"outcome,omitempty"`
}

// Turn is one input, or the end of a background pipeline.
type Turn struct {
	// Lands marks the second, and Ended that the call was over by then.
	Lands bool `json:"lands,omitempty"`
	Ended bool `json:"ended,omitempty"`

	Input     wire.Input `json:"input"`
	Malformed string     `json:"malformed,omitempty"`
	Received  time.Time  `json:"received"`
	// Began is zero if the input was never taken up. Heard is as in Ending, at that time.
	Began time.Time `json:"began,omitzero"`
	Heard string    `json:"heard,omitempty"`
	// Revised holds the answers of Effects.Revised, in order.
	Revised []bool `json:"revised,omitempty"`
	// Verdict is the Director's, and NoVerdict why it gave none.
	Verdict   *wire.Verdict `json:"verdict,omitempty"`
	NoVerdict string        `json:"no_verdict,omitempty"`
	// Again holds the same for each time that the Director judged the turn again, with a call's result.
	Again []*Turn `json:"again,omitempty"`
}

// Call is one attempt at a tool.
type Call struct {
	// Input is empty for the call of an expiry.
	Input       string `json:"input"`
	Tool        string `json:"tool"`
	Fingerprint string `json:"fingerprint"`
	Write       bool   `json:"write,omitempty"`
	Delete      bool   `json:"delete,omitempty"`
	Claimed     bool   `json:"claimed,omitempty"`
	// Last means that the session.end handler made it.
	Last bool `json:"last,omitempty"`
	// Unrepeatable means that it is not safe, and has no claim to answer for it.
	Unrepeatable bool `json:"unrepeatable,omitempty"`
	// Answer is nil while the call is out. At is when it came.
	Answer *tool.Result `json:"answer,omitempty"`
	At     time.Time    `json:"at"`
}

// NewCall describes a call that is about to be made for an input.
func NewCall(input string, call tool.Call, now time.Time) *Call {
	return &Call{
		Input: input, Tool: call.Tool.ID, Fingerprint: call.Fingerprint, At: now,
		Write: !call.ReadOnly() && call.Tool.ID != tool.ListID, Delete: call.Tool.Method == "DELETE",
		Claimed: call.Once != nil, Unrepeatable: !call.Safe() && call.Once == nil && call.Tool.ID != tool.ListID,
	}
}

// acted reports whether the call has, or may have, changed something.
func (c *Call) acted() bool { return c.Write && (c.Answer.OK || c.Answer.Unknown) }

// Answered gives a call that was out the answer that has since come.
func (r *Record) Answered(late *Call) {
	for i, c := range r.Calls {
		if c.Answer == nil && c.Input == late.Input && c.Tool == late.Tool && c.Fingerprint == late.Fingerprint {
			r.Calls[i] = late
		}
	}
}

// Prepend adds the record of the run that r's continues.
func (r *Record) Prepend(earlier Record) {
	r.Previous = earlier.Previous
	earlier.Turns = slices.DeleteFunc(earlier.Turns, func(t *Turn) bool { return t.Began.IsZero() }) // they were carried over
	r.Turns, r.Calls, r.Resets = slices.Concat(earlier.Turns, r.Turns), slices.Concat(earlier.Calls, r.Calls), slices.Concat(earlier.Resets, r.Resets)
}

// DropReads makes a record smaller. Those calls are then made again, and if the
// caller would hear something else, their words do not carry over.
func (r *Record) DropReads() {
	r.Calls = slices.DeleteFunc(slices.Clone(r.Calls), func(c *Call) bool { return !c.Write && c.Answer != nil && c.Answer.OK })
}
