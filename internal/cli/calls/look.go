package calls

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/engine/tool"
)

// Look describes a session, and gives its State if it has a worker.
func (s Store) Look(ctx context.Context, id string) (info client.Info, state wire.State, err error) {
	if info, err = s.Client.Session(id).Describe(ctx); err == nil {
		err = s.RequireWorker(ctx, info.TaskQueue)
	}
	if err == nil {
		state, err = s.State(ctx, info)
	}
	return info, state, err
}

// State asks a worker for a session's state, with its late answers.
func (s Store) State(ctx context.Context, info client.Info) (wire.State, error) {
	state, err := s.Client.Session(info.ID).State(ctx)
	if err == nil {
		err = s.addLateAnswers(ctx, info, state)
	}
	return state, err
}

// addLateAnswers gives state's failures what their claims have learned since they
// were given up, which a session that has closed cannot know.
func (s Store) addLateAnswers(ctx context.Context, info client.Info, state wire.State) error {
	store := claim.Store{Service: s.Temporal.WorkflowService(), Namespace: s.Namespace}
	for i, f := range state.Failures {
		name := cmp.Or(f.Claim, f.Tool)
		if _, claimed := state.RunOnce[name]; !claimed || f.Late != nil {
			continue
		}
		held, err := store.Last(ctx, info.FirstRunID, name)
		if err != nil {
			return err
		}
		var out tool.Output
		if held != nil && held.Abandoned && !held.Lifted && json.Unmarshal(held.Outcome, &out) == nil && !out.Result.Unknown {
			state.Failures[i].Late = new(out.Result.Late())
		}
	}
	return nil
}
