// Package wire is the JSON that a voice loop and a session exchange. Any
// Temporal SDK, or the temporal CLI, can send the same objects.
package wire

import (
	"encoding/json"
	"strings"
	"time"
)

// Names that Temporal records. They never change.
const (
	WorkflowType     = "DialogSession"
	DefaultTaskQueue = "offstage"

	// FailedCallType is that of the workflow which is open while a session's latest run is Failed.
	FailedCallType = "OffstageFailedCall"

	// These begin the ids of such workflows, of claims and of task_queue calls.
	FailedCallIDPrefix = "offstage-failed:"
	ClaimIDPrefix      = "offstage-claim:"
	TaskIDPrefix       = "offstage-task:"

	// InputName is both the signal and the update.
	InputName = "input"

	QueryTurn   = "turn"
	QueryState  = "state"
	QuerySpeech = "speech"
	QueryEvents = "events"

	AttrPlaybook        = "OffstagePlaybook"
	AttrOutcome         = "OffstageOutcome"
	AttrFailedTool      = "OffstageFailedTool"
	AttrPlaybookVersion = "OffstagePlaybookVersion"
	AttrCheckpoint      = "OffstageCheckpoint"
	// AttrCaller holds a keyed hash of the caller's number.
	AttrCaller = "OffstageCaller"
)

// Attributes lists the search attributes that a session sets. Each is a Keyword.
func Attributes() []string {
	return []string{AttrPlaybook, AttrOutcome, AttrFailedTool, AttrPlaybookVersion, AttrCheckpoint, AttrCaller}
}

// Types of the application errors that a session returns.
const (
	// ErrorBadInput rejects a malformed update.
	ErrorBadInput = "BadInput"
	// ErrorInboxFull rejects an update while MaxWaiting inputs wait.
	ErrorInboxFull = "InboxFull"
	// ErrorEnded rejects a start input that names a playbook, once the session has ended.
	ErrorEnded = "Ended"
	// ErrorResend rejects an update that the session will take in a moment.
	ErrorResend = "Resend"
	// ErrorCannotStart closes a session whose Start names no playbook that the
	// worker has, or is malformed.
	ErrorCannotStart = "CannotStart"
	// ErrorSessionFailed closes a session that let its caller down. Its
	// details are a Result.
	ErrorSessionFailed = "SessionFailed"
)

// Limits on what a session takes.
const (
	MaxInputBytes = 256 << 10
	MaxIDBytes    = 256
	MaxWaiting    = 256
)

// TaskTimeout is the workflow task timeout to start a session with. It is how
// long a worker that dies while it has the session keeps it.
const TaskTimeout = 4 * time.Second

// OpeningID is the id of a session's first Turn.
const OpeningID = "start"

// Start is the workflow's argument.
type Start struct {
	Playbook string `json:"playbook"`
	// Slots are written, confirmed, before the first move.
	Slots Values `json:"slots,omitempty"`
	// Sealed holds the real Slots, if a client has a key.
	Sealed  []byte  `json:"sealed,omitempty"`
	Session Session `json:"session,omitzero"`
}

// Input returns the input that gives s to a session which may be running already.
func (s Start) Input() Input {
	in := Input{ID: OpeningID, Kind: KindStart, Name: s.Playbook, Slots: s.Slots}
	if !s.Session.IsZero() {
		in.Session, _ = json.Marshal(s.Session) // ParseStart reports what cannot be encoded
	}
	return in
}

// Session is what the host knows of a call. Templates read it as "session".
type Session struct {
	Caller   string `json:"caller,omitempty"`
	Callee   string `json:"callee,omitempty"`
	Language string `json:"language,omitempty"`
	// Timezone is an IANA name.
	Timezone string `json:"timezone,omitempty"`
	Metadata Values `json:"metadata,omitzero"`
	// Sealed holds the real Session, if a client has a key.
	Sealed []byte `json:"sealed,omitempty"`
}

// Dialled is a number without the marks that people write it with.
func Dialled(number string) string { return marks.Replace(number) }

var marks = strings.NewReplacer(" ", "", "-", "", "(", "", ")", "", ".", "", "+", "")

// IsZero reports whether s says nothing.
func (s Session) IsZero() bool {
	return s.Caller+s.Callee+s.Language+s.Timezone == "" && len(s.Metadata)+len(s.Sealed) == 0
}

// Result is the workflow's result, and the details of its failure.
type Result struct {
	Outcome    string `json:"outcome"`
	Checkpoint string `json:"checkpoint"`
	// Slots holds each slot's value by storage key, with secrets masked.
	Slots map[string]any `json:"slots"`
	// Turns counts the caller's utterances.
	Turns    int       `json:"turns"`
	Failures []Failure `json:"failures,omitempty"`
	// Sealed holds the whole Result, as it is stored for a session whose start was sealed.
	Sealed []byte `json:"sealed,omitempty"`
}

// Failure is a way in which the caller was let down and that nothing has mended.
type Failure struct {
	Tool    string `json:"tool"`
	Message string `json:"message"`
	Point
	// Unknown means that a playbook's write may or may not have happened.
	// NeedsData means that the playbook keeps its answer, so that must be given to resolve it.
	Unknown   bool `json:"unknown,omitempty"`
	NeedsData bool `json:"needs_data,omitempty"`
	// Needs lists the paths in that answer, such as "charge.id", whose values other tools send.
	Needs []string `json:"needs,omitempty"`
	// Final means that a reset has found that it cannot finish the call.
	Final bool `json:"final,omitempty"`
	// Claim names an agent's call whose outcome is unknown, for a reset to resend.
	Claim string `json:"claim,omitempty"`
	// Late is set if the call's outcome was unknown, and has since been learned.
	Late *LateAnswer `json:"late,omitempty"`
}

// InDoubt reports whether f is of a write, a playbook's or an agent's, that may or may not have happened.
func (f Failure) InDoubt() bool { return f.Unknown || f.Claim != "" }

// DescribeFailures puts their messages on one line.
func DescribeFailures(failures []Failure) string {
	messages := make([]string, len(failures))
	for i, f := range failures {
		if messages[i] = f.Message; f.Late != nil {
			messages[i] += " (a late answer says that " + f.Late.String() + ")"
		}
	}
	return strings.Join(messages, "; ")
}

// Point is where work on an input began: the place that a reset goes back to.
type Point struct {
	Input string `json:"input,omitempty"`
	// Update is Temporal's id for the update that brought the input, if one did.
	Update string `json:"update,omitempty"`
	// Version is the session's, and so orders Points.
	Version int `json:"version,omitempty"`
	// TaskStarted is the id of a WorkflowTaskStarted event in that run.
	RunID       string `json:"run_id,omitempty"`
	TaskStarted int64  `json:"task_started,omitempty"`
}
