package workflows

import (
	"strconv"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/agent"
	"github.com/offstage/offstage/internal/secret"
)

// TurnRef names a turn to those that observe sessions. Every worker that runs
// or replays the turn gives it the same one.
type TurnRef struct {
	Session  string `json:"session"`
	Playbook string `json:"playbook"`
	// FirstRun is the session's first run id, which resets and continue-as-new keep.
	FirstRun string `json:"first_run"`
	// Turn is unique within the session, across resets too.
	Turn string `json:"turn"`
	// User is the slot user_id of a session of agents. It is left out of what is stored.
	User string `json:"-"`
}

// Finished describes a turn to Workflows.OnTurn.
type Finished struct {
	Info     *workflow.Info
	Playbook string
	// Input is zero for an expiry, which no input prompts.
	Input wire.Input
	Turn  wire.Turn
	// Events are the turn's own, with their secrets masked.
	Events []wire.Event
	// Replaying is true when the turn has finished before.
	Replaying bool
	// Restarted marks the first turn after a reset has taken the run back to its start. Concludes marks
	// the one, with no input, that says what the reset came to.
	Restarted, Concludes bool
	Ref                  TurnRef
	// Verdict is the first that a playbook's turn went by, with its secrets.
	Verdict *wire.Verdict
	// At is when the input came, or else the present.
	At time.Time
	// Lands marks the end of a background pipeline. Void marks an input that is malformed, or that a reset has left without its meaning.
	Lands, Void bool
	// Judged is set if the input's sender asked the Director.
	Judged *wire.Judged
	// Began is when the workflow task that took up the input did.
	Began time.Time
	// Mask masks the secrets that the session knows, which Secrets gives. Call them only during OnTurn.
	Mask    func(text string) string
	Secrets func() *secret.Set
}

// Closed describes a session's end to Workflows.OnClose.
type Closed struct {
	Ref TurnRef
	// Began is when the first run did.
	Began   time.Time
	Outcome wire.Outcome
	// Failure is set if the workflow closes as Failed. It holds no value.
	Failure   string
	Replaying bool
}

type sessionKey struct{}

// CurrentTurn tells a workflow interceptor which turn is asking for an activity.
func CurrentTurn(ctx workflow.Context) (TurnRef, bool) {
	s, ok := ctx.Value(sessionKey{}).(*session)
	if !ok {
		return TurnRef{}, false
	}
	return s.turnRef(), true
}

func (s *session) turnRef() TurnRef {
	info := workflow.GetInfo(s.ctx)
	ref := TurnRef{
		Session: info.WorkflowExecution.ID, Playbook: s.name, FirstRun: info.FirstRunID,
		Turn: info.WorkflowExecution.RunID + ":" + strconv.Itoa(s.turns),
	}
	if s.engine != nil {
		if agents, ok := s.engine.Engine.(*agent.Engine); ok {
			ref.User = agents.User()
		}
	}
	return ref
}

// closing tells the UI and OnClose, unless the session goes on in another run.
func (s *session) closing(err error) {
	s.pointTheWay(err)
	if s.OnClose == nil || workflow.IsContinueAsNewError(err) {
		return
	}
	closed := Closed{Ref: s.turnRef(), Began: s.began, Replaying: workflow.IsReplaying(s.ctx)}
	if s.engine != nil {
		closed.Outcome, _ = s.engine.Outcome()
	}
	switch {
	case err == nil, temporal.IsCanceledError(err):
	case s.engine == nil:
		closed.Failure = err.Error()
	default:
		closed.Failure = s.brief(s.failures())
	}
	s.OnClose(closed)
}
