package wire

import (
	"encoding/json"
	"time"
)

// TurnQuery is the argument of the turn query.
type TurnQuery struct {
	ID string `json:"id"`
}

// State answers the state query. Secrets in it read "***".
type State struct {
	Playbook   string `json:"playbook"`
	Version    int    `json:"version"`
	Checkpoint string `json:"checkpoint"`
	// Path holds the last 200 moves.
	Path    []string              `json:"path"`
	Slots   map[string]Slot       `json:"slots"`
	Results map[string]ToolResult `json:"results"`
	// Busy is true while any input is waiting or being handled.
	Busy     bool      `json:"busy"`
	Ended    bool      `json:"ended"`
	Outcome  Outcome   `json:"outcome"`
	Approval *Approval `json:"approval,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
	// Agents means that the session runs an agent file.
	Agents bool `json:"agents,omitempty"`
	// RunOnce holds each run_once call that has been made, by its claim's name.
	RunOnce map[string]OnceCall `json:"run_once,omitempty"`
}

// OnceCall says where a run_once call was made, and whether it stands.
type OnceCall struct {
	Point
	// Stands means that it succeeded and has not been undone. An agent's call
	// also stands while its outcome is unknown.
	Stands bool `json:"stands,omitempty"`
	Undone bool `json:"undone,omitempty"`
}

// SlotStatus says whether a rule may rely on a hard slot.
type SlotStatus string

// The statuses.
const (
	Provisional SlotStatus = "provisional"
	Confirmed   SlotStatus = "confirmed"
)

// Slot is a stored slot.
type Slot struct {
	Value  any        `json:"value"`
	Status SlotStatus `json:"status"`
}

// ToolResult is a stored result.
type ToolResult struct {
	OK     bool    `json:"ok"`
	Status Status  `json:"status"`
	Data   any     `json:"data"`
	Error  *string `json:"error"`
	// Unknown means that the request may have been acted on.
	Unknown bool `json:"unknown"`
	// Truncated means that Data was too large to keep.
	Truncated bool `json:"truncated"`
}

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
	// Barrier tells the Talker to wait for the turn to settle.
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
	// Waiting is true until the input has settled.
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

// EventsQuery is the argument of the events query.
type EventsQuery struct {
	After int `json:"after"`
}

// Events is one page of a session's events.
type Events struct {
	Events []Event `json:"events"`
	// Version is what to ask After for the next page.
	Version int  `json:"version"`
	More    bool `json:"more"`
	// EarlierRun is set when the events right after After are in an earlier run
	// of the session, which answers the same query.
	EarlierRun string `json:"earlier_run,omitempty"`
}

// EventType says which of an Event's fields are set.
type EventType string

// The event types, each with its fields.
const (
	EventSessionStart EventType = "session_start" // StartedAt, Timezone
	EventEnvWrite     EventType = "env_write"     // Key, Value
	EventUtterance    EventType = "utterance"     // Role, Text, Language, SpokeFromVersion
	EventSlotWrite    EventType = "slot_write"    // Key, Value, Status, By, Entity
	EventAdvance      EventType = "advance"       // FromCheckpoint, ToCheckpoint, Rule, By
	EventSteeringNote EventType = "steering_note" // Text, Kind
	EventToolCall     EventType = "tool_call"     // Tool, Args
	EventToolResult   EventType = "tool_result"   // Tool, StoreAs, OK, Status, Data, Error, Unknown, Branch
	EventExternal     EventType = "external"      // Kind, Name, Payload
	EventSummary      EventType = "summary"       // Text
	EventDegraded     EventType = "degraded"      // Component, Detail
	EventApproval     EventType = "approval"      // Name is its id, Kind ApprovalWaiting or a Decision; Agent, Tool, Args
	EventSessionEnd   EventType = "session_end"   // Outcome
)

// Event is one entry in a session's log, with its secrets masked.
type Event struct {
	Version int       `json:"version"`
	Type    EventType `json:"type"`

	StartedAt string `json:"started_at,omitempty"`
	Timezone  string `json:"timezone,omitempty"`

	Role             Role   `json:"role,omitempty"`
	Text             string `json:"text,omitempty"`
	Language         string `json:"language,omitempty"`
	SpokeFromVersion int    `json:"spoke_from_version,omitempty"`

	Key    string          `json:"key,omitempty"`
	Value  json.RawMessage `json:"value,omitempty"`
	Entity string          `json:"entity,omitempty"`
	By     string          `json:"by,omitempty"`
	// Status is a SlotStatus in a slot_write and a Status in a tool_result.
	Status json.RawMessage `json:"status,omitempty"`

	FromCheckpoint string `json:"from_checkpoint,omitempty"`
	ToCheckpoint   string `json:"to_checkpoint,omitempty"`
	Rule           string `json:"rule,omitempty"`

	Agent   string          `json:"agent,omitempty"`
	Tool    string          `json:"tool,omitempty"`
	Args    json.RawMessage `json:"args,omitempty"`
	StoreAs string          `json:"store_as,omitempty"`
	OK      *bool           `json:"ok,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
	Error   string          `json:"error,omitempty"`
	Unknown bool            `json:"unknown,omitempty"`
	// Branch is the one that the result took, as "PIPELINE/STEP/KEY", with steps from 0.
	Branch string `json:"branch,omitempty"`

	Kind    string          `json:"kind,omitempty"`
	Name    string          `json:"name,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`

	Component string  `json:"component,omitempty"`
	Detail    string  `json:"detail,omitempty"`
	Outcome   Outcome `json:"outcome,omitempty"`
}
