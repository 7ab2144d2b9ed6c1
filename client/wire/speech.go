package wire

import (
	"time"
)

// Speech answers the speech query: all that the Talker needs for one reply.
type Speech struct {
	Version  int       `json:"version"`
	System   string    `json:"system"`
	Messages []Message `json:"messages"`
	// Stable is how many leading bytes of System stay the same from turn to turn.
	Stable int `json:"stable,omitempty"`
	// Brief sums up what a reply to the last turn depends on. It is empty unless that turn did only what its verdict said.
	Brief string `json:"brief,omitempty"`
	// Verbatim, if not empty, is spoken in place of a model's reply.
	Verbatim string `json:"verbatim"`
	// Unsaid holds the recent lines that no spoke input has acknowledged. The
	// next reply opens with them.
	Unsaid []string `json:"unsaid"`
	// Partial is the start of an agent's answer that is still being written. It
	// only grows, and the next line to join Unsaid begins with it.
	Partial string `json:"partial,omitempty"`

	// Phase is what the session is doing, and Owed what the caller is waiting to hear.
	Phase Phase `json:"phase"`
	Owed  Owed  `json:"owed,omitempty"`
	// Hard means that a reply to the caller's next words must wait for their turn.
	Hard bool `json:"hard,omitempty"`
	// News is the version of the latest thing to tell. A reply from an older view does not tell it.
	News int `json:"news,omitempty"`
	// Begun is the start of the owed reply, if that was reported as cut short.
	Begun string `json:"begun,omitempty"`
	// Recent lists the latest utterance, approval, note and spoke inputs, oldest
	// first. With it a speech loop that keeps no state tells a retry from a new turn.
	Recent []Received `json:"recent,omitempty"`
	// Salt is for an input id that is made from the caller's words. Ids are stored in the clear, and this is not.
	Salt string `json:"salt,omitempty"`

	Ended   bool    `json:"ended"`
	Outcome Outcome `json:"outcome,omitempty"`
	// Action follows the last words.
	Action *Action `json:"action"`
	// CannotStart says why the session never began, if it did not.
	CannotStart string `json:"cannot_start,omitempty"`
	// Agents is true for an agent file, whose answers are Turn.Say: it has no Talker.
	Agents bool `json:"agents,omitempty"`
	// Approval is the decision that an agent is waiting for.
	Approval *Approval `json:"approval,omitempty"`

	// These are what the playbook asks of the speech loop. A line is empty if the
	// playbook has none, and a space if it has one that says nothing.
	Model       string  `json:"model,omitempty"`
	HoldTimeout float64 `json:"hold_timeout,omitempty"`
	Filler      string  `json:"filler,omitempty"`
	HoldLine    string  `json:"hold_line,omitempty"`
	Apology     string  `json:"apology,omitempty"`
	Goodbye     string  `json:"goodbye,omitempty"`
	// NeverSay holds phrases. A sentence of the model's that has one is not to be said.
	NeverSay []string `json:"never_say,omitempty"`
	// Pronunciations are for a speech engine.
	Pronunciations []Pronunciation `json:"pronunciations,omitempty"`
	// Greeting, and the Question that asks for Approval, are an agent file's.
	Greeting string `json:"greeting,omitempty"`
	Question string `json:"question,omitempty"`
	// Language chooses the built-in lines, and the words for yes and no. It is empty if no one has said.
	Language string `json:"language,omitempty"`
	// SayWhile is set if any tool has such a line.
	SayWhile *SayWhile `json:"say_while,omitempty"`

	// These restate the above. Barrier is Hard once the caller has spoken, Busy and
	// Working give the Phase, and Untold is true if anything is Owed.
	Barrier bool `json:"barrier"`
	Busy    bool `json:"busy"`
	Working bool `json:"working,omitempty"`
	Untold  bool `json:"untold,omitempty"`
}

// SayWhile tells a speech loop that the Filler can change while it waits.
type SayWhile struct {
	// Line is that of the tool that is running, if it has one. It is then the Filler, in place of Usual.
	Line  string `json:"line,omitempty"`
	Usual string `json:"usual,omitempty"`
}

// Pronunciation says how a word sounds. Provider, if set, is the speech provider that it is for.
type Pronunciation struct {
	Word       string `json:"word"`
	Language   string `json:"language"`
	Respelling string `json:"respelling,omitempty"`
	IPA        string `json:"ipa,omitempty"`
	Provider   string `json:"provider,omitempty"`
}

// Owes reports whether the session has something that the caller has yet to be told.
func (s Speech) Owes() bool { return s.Owed != "" }

// Phase is what a session is doing.
type Phase string

// The phases.
const (
	PhaseIdle Phase = "idle"
	// PhaseJudging means that an input waits or is being judged, and has set off no tool.
	PhaseJudging Phase = "judging"
	// PhaseWorking means that an input has set off tools, which are still running.
	PhaseWorking Phase = "working"
)

// Owed is the kind of reply that the caller is waiting for. Each opens with the unsaid lines.
type Owed string

// The kinds of reply. The empty one means that none is owed.
const (
	// OwedLines needs nothing more.
	OwedLines Owed = "lines"
	// OwedReply goes on with Verbatim, or else a model's words.
	OwedReply Owed = "reply"
	// OwedAnswer needs a model's words even before Verbatim or the call's last words:
	// for what the caller said while a tool ran, or what a tool that the Director picked found.
	OwedAnswer Owed = "answer"
	// OwedApology asks the caller to repeat words that could not be judged.
	OwedApology Owed = "apology"
)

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
