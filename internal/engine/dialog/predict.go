package dialog

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret"
)

var errPredicting = errors.New("the copy sends nothing")

// predict lets a worker send a step's request while Temporal is still recording
// the last one's answer. A copy of the engine takes the same
// steps with that answer, so what it asks for is what this engine will.
func (e *Engine) predict(onward func(*Engine)) tool.Prediction {
	copied := &Engine{
		book: e.book, version: e.version, zone: e.zone, secretEnv: e.secretEnv, event: e.event, session: e.sessionScope(),
		// This is all that a step's request can depend on.
		s: &State{
			Entry:     entry{At: e.s.Entry.At},
			StartedAt: e.s.StartedAt, Salt: e.s.Salt, Now: e.s.Now, Session: e.s.Session, Language: e.s.Language, Secrets: e.s.Secrets, Once: maps.Clone(e.s.Once),
			Env: e.s.Env.Clone(), EnvWritten: maps.Clone(e.s.EnvWritten),
			Slots: e.s.Slots.Clone(), SlotInfo: maps.Clone(e.s.SlotInfo), SlotBytes: e.s.SlotBytes,
			Results: e.s.Results.Clone(), Masked: e.s.Masked.Clone(), Calls: e.s.Calls,
		},
	}
	copied.memory = secret.NewMemory(e.book.Masking, &copied.s.Secrets, copied.heldSecrets)
	name := e.fx.Playbook()
	return func(answer tool.Result) (tool.Call, bool) {
		fx := &predicting{copied: copied, playbook: name, answer: answer}
		copied.fx = fx
		onward(copied)
		return fx.next, fx.next.Tool != nil
	}
}

// predicting is the copy's Effects. It answers the first call and keeps the second.
type predicting struct {
	Effects  // a step neither judges nor waits for a revision
	copied   *Engine
	playbook string
	answer   tool.Result
	next     tool.Call

	answered, over bool
}

func (fx *predicting) CallTool(call tool.Call) tool.Result {
	if !fx.answered {
		fx.answered = true
		return fx.answer
	}
	// Whether a recorded answer still stands depends on the time, which the copy lacks, as it does the conversation.
	if !fx.over && !readsRecap(call.Scope) && !slices.ContainsFunc(fx.copied.turn.Tools, func(use wire.ToolUse) bool { return use.Recorded }) {
		fx.next = call
	}
	fx.over = true
	return tool.Unsent(errPredicting)
}

// Sleep ends the predicting: a call that follows a wait is not the next thing to do.
func (fx *predicting) Sleep(time.Duration) { fx.over = true }

func (fx *predicting) Playbook() string { return fx.playbook }
func (*predicting) Now() time.Time      { return time.Time{} }
func (*predicting) Point() wire.Point   { return wire.Point{} }
