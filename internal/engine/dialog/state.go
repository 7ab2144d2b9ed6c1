package dialog

import (
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/transcript"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// State is all that a session remembers. Nothing in it but the journal grows
// with the number of turns. It is carried from run to run as sealed JSON, so
// its field names are permanent. Maps are only ever looked up, never ranged
// over where order could show.
type State struct {
	Journal   journal.Journal `json:"journal"`
	StartedAt time.Time       `json:"started_at"`
	// Dictated holds the numbers that were said while a secret was asked for.
	Dictated []string `json:"dictated,omitempty"`
	// Question is the latest fixed line that asked something.
	Question string `json:"question,omitempty"`
	// Salt is tool.Call's.
	Salt string `json:"salt,omitempty"`
	// Now is when the latest turn began. It is zero in a run whose clock stands still.
	Now     time.Time    `json:"now,omitzero"`
	Ended   bool         `json:"ended"`
	Outcome wire.Outcome `json:"outcome"`

	// Action is set at a terminal checkpoint.
	Action  *wire.Action `json:"action,omitempty"`
	Session wire.Session `json:"session,omitzero"`

	Entry     entry                 `json:"entry"`
	Path      []string              `json:"path"`
	Completed map[playbook.Ref]bool `json:"completed"`
	// Runs counts the entries of each checkpoint and the runs of each handler.
	Runs map[string]int `json:"runs"`
	// Detour is the entry to go back to.
	Detour *entry `json:"detour"`

	Env *lang.Dict `json:"env"`
	// EnvWritten marks the env values that a result has replaced, and says
	// whether each came from a secret.
	EnvWritten map[string]bool     `json:"env_written"`
	Slots      *lang.Dict          `json:"slots"`
	SlotInfo   map[string]slotInfo `json:"slot_info"`
	SlotBytes  int                 `json:"slot_bytes"`
	// Results holds the real results, oldest first, and Masked the same masked.
	Results *lang.Dict    `json:"results"`
	Masked  *lang.Dict    `json:"masked"`
	Secrets secret.Recent `json:"secrets"`
	// Numerals are the latest lang.Numerals that answers held.
	Numerals []string `json:"numerals,omitempty"`

	// Calls counts the attempts at each tool, if the playbook reads "calls".
	Calls *lang.Dict `json:"calls,omitempty"`

	Once     map[string]onceCall         `json:"once"`
	Expiries []expiry                    `json:"expiries"`
	Listings map[string][]*playbook.Tool `json:"listings"`
	Failures journal.Failures            `json:"failures"`

	Jobs []*Job `json:"jobs,omitempty"`
	// Awaited is the id of waiting words that interrupt. No move is made until they have had their turn.
	Awaited string `json:"awaited,omitempty"`

	transcript.Transcript
	// EarlierWords is the text of what Messages no longer holds, if the playbook reads session.transcript.
	EarlierWords string `json:"earlier_words,omitempty"`

	Summary  string   `json:"summary"`
	Language string   `json:"language"`
	Turns    int      `json:"turns"`
	LastTurn lastTurn `json:"last_turn"`
	// Reports is true from the first utterance of a host that reports its replies,
	// until that host hangs up.
	Reports bool `json:"reports,omitempty"`
	Debt    debt `json:"debt,omitzero"`
	// News is kept until the caller speaks after hearing it.
	News *news `json:"news,omitempty"`
}

func newState() *State {
	return &State{
		Path:       []string{},
		Completed:  map[playbook.Ref]bool{},
		Runs:       map[string]int{},
		Env:        lang.NewDict(),
		EnvWritten: map[string]bool{},
		Slots:      lang.NewDict(),
		SlotInfo:   map[string]slotInfo{},
		Results:    lang.NewDict(),
		Masked:     lang.NewDict(),
		Once:       map[string]onceCall{},
		Listings:   map[string][]*playbook.Tool{},
	}
}

// entry is one stay at a checkpoint.
type entry struct {
	At playbook.Ref `json:"at"`
	// ID names this entry among all of the session's.
	ID       string `json:"site"`
	Turns    int    `json:"turns"`
	Silences int    `json:"silences"`
	// Entering is true while the on_enter tools run.
	Entering bool          `json:"entering"`
	Pipeline pipelineState `json:"pipeline"`
	// Job is the id of the one that runs the pipeline, and Progress is where an interrupt stopped it.
	Job      string   `json:"job,omitempty"`
	Progress progress `json:"progress,omitzero"`
	// Route is where a pipeline has led, until the call is free to go there.
	Route playbook.Ref `json:"route,omitempty"`
	// Said holds the renderings of say_verbatim that have been spoken.
	Said []string `json:"said"`
	// SaidAt is the time of the turn in which the first was, if the playbook reads "session".
	SaidAt time.Time `json:"said_at,omitzero"`
	Note   note      `json:"note"`
	// Picked lists the results of tools that the Director picked, for the Talker.
	Picked []string `json:"picked"`
	// Held lists the places in on_enter of the tools that wait for their slots.
	Held []int `json:"held,omitempty"`
	// Lead is the then_say of the checkpoints that led here.
	Lead string `json:"lead,omitempty"`
	// PutOff means that the end of the call has been put off, to ask for required slots.
	PutOff bool `json:"put_off,omitempty"`
	// Stays is the latest of Turns after which a detour was not to end.
	Stays int `json:"stays,omitempty"`
	// Detour is State.Detour as it was, in an entry that was left for another.
	Detour *entry `json:"detour,omitempty"`
}

type pipelineState string

const (
	pipelineNotRun     pipelineState = ""
	pipelineOK         pipelineState = "ok"
	pipelineFailed     pipelineState = "failed"
	pipelineBackground pipelineState = "background"
)

// note steers the Talker.
type note struct {
	Kind noteKind `json:"kind"`
	Text string   `json:"text"`
	// Spent marks a repair note that has already kept the call from ending once.
	Spent bool `json:"spent"`
}

type noteKind string

const (
	steer  noteKind = "steer"
	repair noteKind = "repair"
)

type slotInfo struct {
	Status wire.SlotStatus `json:"status"`
	// Version is that of the write which gave the value its status.
	Version int `json:"version"`
	Bytes   int `json:"bytes"`
	// Secret marks a value that is a secret though its name is not shaped like one.
	Secret bool `json:"secret"`
	// Heard marks a secret that was taken from the caller's words.
	Heard bool `json:"heard,omitempty"`
}

// onceCall is how a run_once call ended.
type onceCall struct {
	// Tool is set where the key is not the tool's id, for a once_per value.
	Tool   string      `json:"tool,omitempty"`
	Result tool.Result `json:"result"`
	Undone bool        `json:"undone"`
	Point  wire.Point  `json:"point"`
}

// lastTurn is what is needed to recognise a late revision of an utterance.
type lastTurn struct {
	Position int    `json:"position"`
	Text     string `json:"text"`
	// Version is the session's before it, and Acted whether it moved or called a tool.
	Version int  `json:"version"`
	Acted   bool `json:"acted"`
}

// Carry returns the state for the next run. It shares memory with the Engine.
func (e *Engine) Carry() *State {
	s := *e.s
	s.Journal = s.Journal.Tail()
	return &s
}

// UseSalt gives the session its tool.Call.Salt, before Start.
func (e *Engine) UseSalt(salt string) { e.s.Salt = salt }
