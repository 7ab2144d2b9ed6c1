package wire

import (
	"time"
)

// Speech answers the speech query: all that the Talker needs for one reply.
type Speech struct {
	Version  int       `json:"version"`
	System   string    `json:"system"`
	Messages []Message `json:"messages"`
	// Verbatim, if not empty, is spoken in place of a model's reply.
	Verbatim string `json:"verbatim"`
	// Unsaid holds the recent lines that no spoke input has acknowledged. The
	// next reply opens with them.
	Unsaid []string `json:"unsaid"`
	// Barrier tells the Talker to wait for the turn to finish.
	Barrier bool `json:"barrier"`
	Busy    bool `json:"busy"`

	// Hard is what Barrier will be once the caller has spoken.
	Hard bool `json:"hard,omitempty"`
	// ToolsAhead is true if the next turn could set off a tool.
	ToolsAhead bool `json:"tools_ahead,omitempty"`
	// Working is true while the checkpoint's own tools run.
	Working bool `json:"working,omitempty"`
	// Untold is true if a tool has moved the call on and no whole reply since has
	// been reported, so that one is due. Unanswered stays true until the caller
	// speaks after hearing it. Both are only for hosts that set Input.Reports.
	Untold     bool `json:"untold,omitempty"`
	Unanswered bool `json:"unanswered,omitempty"`
	// Recent lists the latest utterance, approval, note and spoke inputs, oldest
	// first. With it a speech loop that keeps no state tells a retry from a new turn.
	Recent []Received `json:"recent,omitempty"`

	Ended   bool    `json:"ended"`
	Outcome Outcome `json:"outcome,omitempty"`
	// CannotStart says why the session never began, if it did not.
	CannotStart string `json:"cannot_start,omitempty"`
	// Agents is true for an agent file, whose answers are Turn.Say: it has no Talker.
	Agents bool `json:"agents,omitempty"`
	// Approval is the decision that an agent is waiting for.
	Approval *Approval `json:"approval,omitempty"`
	// The rest is what the playbook asks of the speech loop; each may be empty.
	Model       string  `json:"model,omitempty"`
	HoldTimeout float64 `json:"hold_timeout,omitempty"`
	Filler      string  `json:"filler,omitempty"`
	HoldLine    string  `json:"hold_line,omitempty"`
}

// Owes reports whether the session has something that the caller has yet to be told.
func (s Speech) Owes() bool { return s.Untold || len(s.Unsaid) > 0 }

// NotActedOn is in Speech.System while an input waits. A speech loop that speaks
// from a view older than the caller's last words adds it itself.
const NotActedOn = "The caller's last words have not been acted on yet. Do not say that anything they just asked for is done."

// Received is an input that a session has accepted.
type Received struct {
	ID       string `json:"id"`
	Kind     Kind   `json:"kind"`
	Position int    `json:"position,omitempty"`
	// Text is set on the latest spoke input alone.
	Text string `json:"text,omitempty"`
	// At is when a spoke input arrived.
	At time.Time `json:"at,omitzero"`
	// Waiting is true until the input has finished.
	Waiting bool `json:"waiting,omitempty"`
}

// Role says who spoke.
type Role string

// The roles.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleSystem    Role = "system"
)

// Message is one utterance, in the shape that chat models take.
type Message struct {
	Role    Role   `json:"role"`
	Content string `json:"content"`
}
