package workflows

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/dispatch"
	"github.com/offstage/offstage/internal/engine"
	"github.com/offstage/offstage/internal/engine/snapshot"
	"github.com/offstage/offstage/internal/secret/seal"
)

// A run is kept short, so that a worker that has never seen the session can
// replay it between two words. Temporal allows 2,000 updates and 51,200 events.
const (
	runInputs = 500
	runEvents = 4000
	runBytes  = 4 << 20
	// At overdueFactor times those, a run stops waiting for its inbox to empty.
	overdueFactor = 3

	carryFormat     = 1
	maxCarryBytes   = 1500 << 10
	maxContinueArgs = 1900 << 10
	maxCarriedInbox = 256 << 10
)

// carry is what one run hands to the next. Its JSON names are permanent.
type carry struct {
	Format   int               `json:"format"`
	Snapshot snapshot.Snapshot `json:"snapshot"`
	engine.State
	dispatched
	privacy
	StartedWith string     `json:"started_with,omitempty"`
	Plain       bool       `json:"plain,omitempty"`
	Attributes  attributes `json:"attributes"`
	Began       time.Time  `json:"began"`

	Opening  *wire.Turn       `json:"opening"`
	Finished []carriedTurn    `json:"settled"`
	Waiting  []carriedWaiting `json:"waiting"`
	Unnamed  int              `json:"unnamed"`
	Recent   []wire.Received  `json:"recent,omitempty"`
	Unknowns []unknownCall    `json:"unknowns,omitempty"`
	Told     string           `json:"told,omitempty"`
	Tally    wire.Tally       `json:"tally,omitzero"`
}

type dispatched = dispatch.State

type carriedTurn struct {
	ID   string     `json:"id"`
	Turn *wire.Turn `json:"turn,omitempty"`
}

type carriedWaiting struct {
	Input     wire.Input `json:"input"`
	Malformed string     `json:"malformed,omitempty"`
	Received  time.Time  `json:"received"`
	Bytes     int        `json:"bytes"`
}

func outgrown(info *workflow.Info, handled, factor int) bool {
	return handled >= runInputs*factor || info.GetCurrentHistoryLength() >= runEvents*factor || info.GetCurrentHistorySize() >= runBytes*factor
}

func (s *session) overdue() bool { return outgrown(workflow.GetInfo(s.ctx), s.handled, overdueFactor) }

// shouldContinue reports whether it is time for a new run. The inbox is drained
// first, unless signals keep it from emptying; then they are carried over.
func (s *session) shouldContinue() bool {
	if s.cancelled() || s.isRetracing() || s.ended() && !s.clock.Now().Before(s.engine.Deadline()) {
		return false
	}
	if len(s.inbox.waiting) == 0 {
		return s.clock.RunIsOver(s.handled)
	}
	return s.handled > 0 && s.overdue() && s.inbox.awaited == 0 && s.inbox.bytes <= maxCarriedInbox
}

func (s *session) continueAsNew() error {
	book := s.book.Snapshot.Sealed
	budget := min(maxCarryBytes, maxContinueArgs-len(book))
	state := seal.Seal(s.Keys, s.carry(true))
	for len(state) > budget && s.engine.Shed(len(state)-budget) {
		state = seal.Seal(s.Keys, s.carry(true))
	}
	if len(state) > budget {
		state = seal.Seal(s.Keys, s.carry(false))
	}
	// As bytes, these are stored without the cost of base64.
	return workflow.NewContinueAsNewError(s.ctx, wire.WorkflowType, wire.Start{Playbook: s.name}, []byte(state), []byte(book))
}

func (s *session) carry(withTurns bool) carry {
	c := carry{
		Format: carryFormat, Snapshot: s.book.Snapshot, State: s.engine.Carry(), dispatched: s.dispatch.State, privacy: s.privacy, Plain: s.plain, StartedWith: s.startedWith,
		Attributes: s.attributes, Began: s.began, Opening: s.inbox.opening.turn, Unnamed: s.inbox.unnamed, Recent: s.inbox.recent,
	}
	c.Snapshot.Sealed, c.Unknowns, c.Told, c.Tally = nil, s.unknowns, s.told, s.tally
	for _, id := range s.inbox.finished {
		switch t := s.inbox.byID[id]; {
		case !s.inbox.repeats(id):
		case t == nil || !withTurns:
			c.Finished = append(c.Finished, carriedTurn{ID: id})
		case t.turn != nil:
			c.Finished = append(c.Finished, carriedTurn{ID: id, Turn: t.turn})
		}
	}
	for _, t := range s.inbox.waiting {
		w := carriedWaiting{Input: t.input, Received: t.received, Bytes: t.bytes}
		if t.malformed != nil {
			w.Malformed = t.malformed.Error()
		}
		c.Waiting = append(c.Waiting, w)
	}
	return c
}

// resume picks up where the last run left off.
func (s *session) resume(state, book []byte) {
	c := mustOpen(s.Keys, seal.Box[carry](state))
	if c.Format > carryFormat {
		waitForAnotherWorker(fmt.Errorf("the session's state is in format %d, and this build reads up to %d; upgrade this worker", c.Format, carryFormat))
	}
	c.Snapshot.Sealed = book
	s.openBook(c.Snapshot)
	s.resumeEngine(c.State, nil, nil)
	s.dispatch.State, s.plain, s.attributes, s.began, s.startedWith = c.dispatched, c.Plain, c.Attributes, c.Began, c.StartedWith

	s.inbox = &inbox{opening: &ticket{turn: c.Opening}, byID: map[string]*ticket{}, unnamed: c.Unnamed}
	for _, old := range c.Finished {
		s.inbox.finished = append(s.inbox.finished, old.ID)
		if s.inbox.byID[old.ID] = nil; old.Turn != nil {
			s.inbox.byID[old.ID] = &ticket{turn: old.Turn}
		}
	}
	for _, w := range c.Waiting {
		t := &ticket{input: w.Input, received: w.Received, bytes: w.Bytes}
		if w.Malformed != "" {
			t.malformed = errors.New(w.Malformed)
		}
		s.inbox.add(t)
	}
	s.inbox.recent, s.unknowns, s.told, s.privacy, s.tally = c.Recent, c.Unknowns, c.Told, c.privacy, c.Tally
}
