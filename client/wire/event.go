package wire

import (
	"encoding/json"
	"time"
)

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
	EventToolResult   EventType = "tool_result"   // Tool, StoreAs, OK, Status, Data, Error, Unknown, Recorded, Branch
	EventExternal     EventType = "external"      // Kind, Name, Payload
	EventSummary      EventType = "summary"       // Text
	EventDegraded     EventType = "degraded"      // Component, Detail
	EventApproval     EventType = "approval"      // Name is its id, Kind ApprovalWaiting or a Decision; Agent, Tool, Args
	EventBackground   EventType = "background"    // Name is the pipeline's, Kind one of those below
	EventSessionEnd   EventType = "session_end"   // Outcome
)

// What has become of a background pipeline. Its own events come when it ends, before the one that says so.
const (
	BackgroundStarted = "started"
	BackgroundOK      = "ok"
	BackgroundFailed  = "failed"
	// BackgroundStale means that the caller had changed what it looked up, so its results were dropped.
	BackgroundStale = "stale"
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
	// Recorded means that the result is an earlier call's, and nothing was sent.
	Recorded bool `json:"recorded,omitempty"`
	// Sent is set for a write that may have reached its backend.
	Sent Sent `json:"sent,omitzero"`
	// Branch is the one that the result took, as "PIPELINE/STEP/KEY", with steps from 0.
	Branch string `json:"branch,omitempty"`

	Kind    string          `json:"kind,omitempty"`
	Name    string          `json:"name,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`

	Component string  `json:"component,omitempty"`
	Detail    string  `json:"detail,omitempty"`
	Outcome   Outcome `json:"outcome,omitempty"`
}

// Sent is how to find a write in its backend's records.
type Sent struct {
	// Key is its Idempotency-Key, unless the tool sets that header itself.
	Key string `json:"idempotency_key,omitempty"`
	// At is zero if the worker was lost before it could say.
	At time.Time `json:"at,omitzero"`
}
