package activities

import (
	"context"

	"go.temporal.io/sdk/activity"

	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/send"
)

// askAgent is NameModel. It observes each model apart, so that a fallback does not hide an outage.
func (a *Activities) askAgent(ctx context.Context, q plugin.Question) (plugin.Answer, error) {
	info := activity.GetInfo(ctx)
	if info.Attempt > 1 {
		q.Stream = "" // an earlier attempt may have begun another answer
	}
	return a.Models.AskAloud(ctx, q, func(try send.ModelTry) { a.observeModel(ctx, "agent", try) }, func(ctx context.Context, words plugin.Words) error {
		return a.Client.SignalWorkflow(ctx, info.WorkflowExecution.ID, info.WorkflowExecution.RunID, plugin.WordsSignal, seal.Seal(a.Keys, words))
	})
}
