package wire

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Turn is what one input led to.
type Turn struct {
	ID         string `json:"id"`
	Version    int    `json:"version"`
	Checkpoint string `json:"checkpoint"`
	// Say holds the lines to speak, in order.
	Say []string `json:"say"`
	// Tools holds every attempt: refused, refresh and retried ones too.
	Tools    []ToolUse `json:"tools"`
	Approval *Approval `json:"approval"`
	Ended    bool      `json:"ended"`
	Outcome  Outcome   `json:"outcome"`
	// Action is what to do when the call's last words have been played.
	Action *Action `json:"action"`
	// Ignored says, for people, which parts of the input had no effect, and why.
	Ignored []string `json:"ignored,omitempty"`
	// Error says why an agent's run has no answer. Say then holds an apology.
	Error string `json:"error,omitempty"`
	// The tokens are those of an agent's model calls.
	InputTokens  int `json:"input_tokens,omitempty"`
	OutputTokens int `json:"output_tokens,omitempty"`
	// Revised means that a later utterance replaced this one before it was applied.
	Revised bool `json:"revised,omitempty"`
	// Forgotten means that the id was applied too long ago for its Turn to be kept.
	Forgotten bool `json:"forgotten,omitempty"`
	// Sealed holds the whole Turn, in the stored answer to a sealed update.
	Sealed []byte `json:"sealed,omitempty"`
}

// Action is how a call that has reached a terminal checkpoint ends on the line.
type Action struct {
	Kind ActionKind `json:"kind"`
	// To is where to transfer. If it is empty, the playbook leaves that to the host.
	To string `json:"to,omitempty"`
	// Summary is for the person who takes over. The caller never hears it.
	Summary string `json:"summary,omitempty"`
}

// ActionKind says what an Action does.
type ActionKind string

// The kinds of action.
const (
	ActionHangup   ActionKind = "hangup"
	ActionTransfer ActionKind = "transfer"
)

// TurnQuery is the argument of the turn query.
type TurnQuery struct {
	ID string `json:"id"`
}

// Outcome labels how a session ended. Until there is one, it is null in JSON.
type Outcome string

// The outcomes that need no terminal checkpoint.
const (
	OutcomeHangup Outcome = "hangup"
	OutcomeIdle   Outcome = "idle"
)

// MarshalJSON implements json.Marshaler.
func (o Outcome) MarshalJSON() ([]byte, error) {
	if o == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(o))
}

// Status is an HTTP status. Zero, for a call that got none, is null in JSON.
type Status int

// MarshalJSON implements json.Marshaler.
func (s Status) MarshalJSON() ([]byte, error) {
	if s == 0 {
		return []byte("null"), nil
	}
	return json.Marshal(int(s))
}

// Provider says what kind of tool ran.
type Provider string

// The providers.
const (
	ProviderHTTP  Provider = "http"
	ProviderLocal Provider = "local"
	ProviderMCP   Provider = "mcp"
)

// ToolUse is one attempt at a tool.
type ToolUse struct {
	Name     string   `json:"name"`
	Provider Provider `json:"provider"`
	Server   string   `json:"server"`
	Agent    string   `json:"agent"`
	OK       bool     `json:"ok"`
	Status   Status   `json:"status"`
	Error    string   `json:"error"`
	MS       int64    `json:"ms"`
	// Unknown means that the request may have been acted on.
	Unknown bool `json:"unknown,omitempty"`
	// Recorded means that nothing was sent: this is an earlier call's answer.
	Recorded bool `json:"recorded,omitempty"`
	// Denied means that a person refused the call.
	Denied bool `json:"denied,omitempty"`
}

// String gives one line, such as "find_part [mcp: stock] succeeded (35ms)".
func (u ToolUse) String() string {
	source := string(u.Provider)
	if u.Server != "" {
		source += ": " + u.Server
	}
	outcome := "succeeded"
	switch {
	case u.Denied:
		outcome = "denied"
	case !u.OK:
		outcome = "failed: " + u.Error
	}
	if u.Recorded {
		return fmt.Sprintf("%s [%s] %s (recorded, not sent again)", u.Name, source, outcome)
	}
	return fmt.Sprintf("%s [%s] %s (%dms)", u.Name, source, outcome, u.MS)
}

// ToolsUsed prints the turn's attempts as a block with no final newline.
func (t Turn) ToolsUsed() string {
	if len(t.Tools) == 0 {
		return "tools used: none"
	}
	var b strings.Builder
	b.WriteString("tools used:")
	for _, use := range t.Tools {
		b.WriteString("\n  * " + use.String())
	}
	return b.String()
}

// Approval is an agent's call that waits for a person's decision.
type Approval struct {
	ID    string `json:"id"`
	Agent string `json:"agent"`
	Tool  string `json:"tool"`
	// Arguments has its secrets masked.
	Arguments json.RawMessage `json:"arguments"`
	// These describe the tool, for whoever decides.
	Description string   `json:"description,omitempty"`
	Provider    Provider `json:"provider,omitempty"`
	Server      string   `json:"server,omitempty"`
}
