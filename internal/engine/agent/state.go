package agent

import (
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/transcript"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// How much of each list a session keeps.
const (
	maxPath   = 200
	maxLedger = 50
	maxClaims = 100
)

// State is all that a session remembers. It is carried from run to run of the
// workflow as sealed JSON, so its field names are permanent. Maps are only ever
// looked up.
type State struct {
	// Salt is tool.Call's.
	Salt     string           `json:"salt,omitempty"`
	Journal  journal.Journal  `json:"journal"`
	Failures journal.Failures `json:"failures"`
	Ended    bool             `json:"ended"`
	Outcome  wire.Outcome     `json:"outcome"`

	Session wire.Session `json:"session,omitzero"`
	// Language is that of the latest utterance that gave one.
	Language string `json:"language,omitempty"`

	transcript.Transcript
	Summary string         `json:"summary"`
	Turns   int            `json:"turns"`
	Path    []string       `json:"path"`
	Slots   *lang.Dict     `json:"slots"`
	Secrets secret.Recent  `json:"secrets"`
	Handles secret.Handles `json:"handles,omitzero"`

	// Run is nil between runs. Between inputs, it is set only while an approval waits.
	Run  *run `json:"run"`
	Runs int  `json:"runs"`
	// Held is what the caller has said while an approval waited. It is the next run's message.
	Held []wire.Input `json:"held"`

	// Listings holds each MCP server's tools as this session first saw them.
	Listings map[string][]*playbook.Tool `json:"listings"`
	// Ledger lists the last calls, for the models.
	Ledger []string        `json:"ledger"`
	Grants map[string]bool `json:"grants"`
	claims
}

func newState() *State {
	return &State{
		Path: []string{}, Slots: lang.NewDict(), Listings: map[string][]*playbook.Tool{}, Grants: map[string]bool{},
		claims: claims{Tallies: map[string]tally{}},
	}
}

// run is the work on one message of the caller's.
type run struct {
	Context plugin.Run `json:"context"`
	// Stack holds the root, and each node that the one before is waiting for.
	Stack []*frame `json:"stack"`
	Route []string `json:"route"`
	// Approval is set while the first pending call of the last frame waits for a decision.
	Approval *wire.Approval `json:"approval"`
	// BrokeOff means that an answer failed after its start was released. No other is streamed.
	BrokeOff bool `json:"broke_off,omitempty"`

	// Rounds counts by path, and ByAgent by id.
	Rounds      map[string]int `json:"rounds"`
	Calls       int            `json:"calls"`
	ByAgent     map[string]int `json:"by_agent"`
	Delegations int            `json:"delegations"`
	// Asked holds the key of each call that the run has counted, with the answer
	// that a repeat gets in place of a second call, if there is one.
	Asked map[string]*reply `json:"asked"`
}

func (r *run) top() *frame { return r.Stack[len(r.Stack)-1] }

// frame is one entry into a node.
type frame struct {
	Node   string `json:"node"`
	Path   string `json:"path"`
	System string `json:"system"`
	// Recap follows System: the summary and the ledger, as the model was last shown them.
	Recap string `json:"recap,omitempty"`
	// Children are those that this run may see.
	Children []string        `json:"children"`
	Messages []model.Message `json:"messages"`
	// Pending holds the calls of the last assistant message that have no answer
	// yet. The model is asked only when it is empty.
	Pending []model.Call `json:"pending"`
	// Misfits says, by id, why the arguments of some of those do not fit their schemas.
	Misfits map[string]string `json:"misfits,omitempty"`
}

// reply is what a model is told of a call.
type reply struct {
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
}

// Carry returns the state for the workflow's next run. It shares memory with the Engine.
func (e *Engine) Carry() *State {
	s := *e.s
	s.Journal = s.Journal.Tail()
	return &s
}

// Shed forgets the tallies, which are all that grows with a session's calls, and
// reports whether there were any.
func (e *Engine) Shed(int) bool {
	if len(e.s.Tallies) == 0 {
		return false
	}
	e.s.forget()
	e.degrade("state", "the counts of earlier calls were dropped: the session's state is too large to carry")
	return true
}

// UseSalt gives the session its tool.Call.Salt, before Start.
func (e *Engine) UseSalt(salt string) { e.s.Salt = salt }
