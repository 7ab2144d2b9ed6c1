package dialog

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/internal/tool"
)

var errScouting = errors.New("a scout sends nothing")

// foresee lets a worker send a step's request while Temporal is still recording
// the last one's answer. A scout, which is a copy of the engine, takes the same
// steps with that answer, so what it asks for is what this engine will.
func (e *Engine) foresee(onward func(*Engine)) tool.Foresight {
	scout := &Engine{
		book: e.book, zone: e.zone, secretEnv: e.secretEnv, event: e.event,
		// This is all that a step's request can depend on.
		s: &State{
			StartedAt: e.s.StartedAt, Secrets: e.s.Secrets, Once: maps.Clone(e.s.Once),
			Env: e.s.Env.Clone(), EnvWritten: maps.Clone(e.s.EnvWritten),
			Slots: e.s.Slots.Clone(), SlotInfo: maps.Clone(e.s.SlotInfo), SlotBytes: e.s.SlotBytes,
			Results: e.s.Results.Clone(), Masked: e.s.Masked.Clone(),
		},
	}
	scout.memory = secret.NewMemory(&scout.s.Secrets, scout.heldSecrets)
	return func(answer tool.Result) (tool.Call, bool) {
		fx := &scouting{scout: scout, answer: answer}
		scout.fx = fx
		onward(scout)
		return fx.next, fx.next.Tool != nil
	}
}

// scouting is a scout's Effects. It answers the first call and keeps the second.
type scouting struct {
	Effects // a step neither judges nor waits for a revision
	scout   *Engine
	answer  tool.Result
	next    tool.Call

	answered, over bool
}

func (fx *scouting) CallTool(call tool.Call) tool.Result {
	if !fx.answered {
		fx.answered = true
		return fx.answer
	}
	// Whether a recorded answer still stands depends on the time, which a scout lacks.
	if !fx.over && !slices.ContainsFunc(fx.scout.turn.Tools, func(use wire.ToolUse) bool { return use.Recorded }) {
		fx.next = call
	}
	fx.over = true
	return tool.Unsent(errScouting)
}

// Sleep ends the scouting: a call that follows a wait is not the next thing to do.
func (fx *scouting) Sleep(time.Duration) { fx.over = true }

func (*scouting) Now() time.Time    { return time.Time{} }
func (*scouting) Point() wire.Point { return wire.Point{} }
