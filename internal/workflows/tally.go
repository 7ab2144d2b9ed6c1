package workflows

import (
	"encoding/json"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
)

// countCall counts an attempt, unless it gave way or its answer is an earlier one's.
// A token that had expired and was then refreshed is no failure.
func (s *session) countCall(call tool.Call, r tool.Result) {
	switch m := s.book.Playbook.Middleware; {
	case m == nil:
	case call.Tool.ID == m.RefreshWith:
		if refused := s.tally.Tools[s.refusedTool]; r.OK && refused.Failed > 0 {
			refused.Failed--
			s.tally.Tools[s.refusedTool] = refused
		}
		s.refusedTool = ""
	case r.Status == m.OnStatus && !r.Unknown && !r.Recorded:
		s.refusedTool = call.Tool.ID
	case r.Tokenless:
		s.refusedTool = ""
	}
	// A claim also answers for this session's own attempt, if its worker died.
	earlier := r.Recorded && (r.Elsewhere || s.again != nil && s.tally.Tools[call.Tool.ID].Attempts > 0)
	if !earlier && !r.Dropped && !r.Tokenless && call.Tool.ID != tool.ListID {
		s.tally.Count(call.Use(r), !r.Unsent && !r.Recorded)
	}
}

func (s *session) countMoves(events []wire.Event) {
	for _, e := range events {
		if e.Type == wire.EventAdvance {
			s.tally.Enter(e.ToCheckpoint)
		}
	}
}

// publishTally puts the tally in the memo, if it has changed. That is done only where the call's
// place in Temporal's lists changes anyway: when it fails, when it ends and when it closes.
func (s *session) publishTally() {
	if !s.version.Tallies() {
		return
	}
	s.tally.Playbook, s.tally.Version, s.tally.Checkpoint = s.name, s.playbookVersion(), s.engine.Result().Checkpoint
	s.tally.Began = s.began.UTC()
	s.tally.Outcome, _ = s.engine.Outcome()
	if data, _ := json.Marshal(s.tally); string(data) != s.tallied { // names and numbers
		s.tallied = string(data)
		waitForAnotherWorker(workflow.UpsertMemo(s.ctx, map[string]any{wire.MemoTally: s.tally}))
	}
}
