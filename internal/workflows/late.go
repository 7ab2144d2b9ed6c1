package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/tool"
)

const rememberedUnknowns = 100

// unknownCall is a call that was given up, and whose holder may yet be heard from.
// Its JSON names are permanent.
type unknownCall struct {
	Activity string           `json:"activity"`
	Tool     string           `json:"tool"`
	Point    wire.Point       `json:"point"`
	Answer   *wire.LateAnswer `json:"answer,omitempty"`
}

func (fx effects) expectLate(call tool.Call, out tool.Output) {
	if out.Result.Unknown {
		fx.unknowns = journal.AppendRecent(fx.unknowns, unknownCall{Activity: out.Awaits, Tool: call.Tool.ID, Point: fx.point}, rememberedUnknowns)
	}
}

func (s *session) lateWaiting() bool {
	return s.version.HearsFromHolders() && workflow.GetSignalChannel(s.ctx, tool.SignalLate).Len() > 0
}

// recordLate notes the answers that have come for calls that were given up. They change
// neither the result nor the path, on which the caller has been answered already.
func (s *session) recordLate() {
	for s.lateWaiting() {
		var late tool.Late
		workflow.GetSignalChannel(s.ctx, tool.SignalLate).ReceiveAsync(&late)
		for i, call := range s.unknowns {
			if call.Activity != late.Activity || call.Activity == "" || call.Answer != nil {
				continue
			}
			late.Answer.Error = s.engine.Mask(late.Answer.Error)
			s.unknowns[i].Answer = &late.Answer
			detail := fmt.Sprintf("%s was given up as unknown, but %s", call.Tool, late.Answer)
			s.engine.Journal().Add(wire.Event{Type: wire.EventDegraded, Component: "tool", Detail: detail})
		}
	}
}

// withLate adds to a failure the late answer of its call. A turn that gave one
// tool up twice gets none, since either call could be meant.
func (s *session) withLate(f wire.Failure) wire.Failure {
	var matches []unknownCall
	for _, call := range s.unknowns {
		if call.Tool == f.Tool && call.Point == f.Point {
			matches = append(matches, call)
		}
	}
	if len(matches) == 1 {
		f.Late = matches[0].Answer
	}
	return f
}
