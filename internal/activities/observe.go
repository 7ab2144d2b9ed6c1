package activities

import (
	"context"
	"log/slog"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/internal/send"
)

type (
	playbookKey struct{}
	secretsKey  struct{}
)

// WithPlaybook names the playbook that an activity works for, in its logs and metrics.
func WithPlaybook(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, playbookKey{}, name)
}

func playbookOf(ctx context.Context) string {
	name, _ := ctx.Value(playbookKey{}).(string)
	return name
}

// observeTool counts and logs a call.
func (a *Activities) observeTool(ctx context.Context, call tool.Call, r tool.Result) {
	book, id := playbookOf(ctx), call.Tool.ID
	// A request that was sent ahead has the context of the activity before its own.
	metrics := activity.GetMetricsHandler(ctx).WithTags(map[string]string{"activity_type": id, "playbook": book, "tool": id, "outcome": r.Outcome()})
	metrics.Counter("offstage_tool_calls").Inc(1)
	metrics.Timer("offstage_tool_latency").Record(time.Duration(r.MS) * time.Millisecond)

	attrs := []slog.Attr{
		slog.String("session", call.Session), slog.String("playbook", book), slog.String("tool", id),
		slog.String("outcome", r.Outcome()), slog.Int("status", r.Status), slog.Int64("ms", r.MS),
	}
	if r.OK {
		a.CallLogger.LogAttrs(ctx, slog.LevelDebug, "A tool succeeded", attrs...)
	} else {
		a.CallLogger.LogAttrs(ctx, slog.LevelWarn, "A tool failed", append(attrs, slog.String("error", r.Brief()))...)
	}
}

// observeModel counts and logs a try at a model, unless the worker's stopping cut it short.
func (a *Activities) observeModel(ctx context.Context, role string, try send.ModelTry) {
	if ctx.Err() != nil {
		return
	}
	book := playbookOf(ctx)
	metrics := activity.GetMetricsHandler(ctx).WithTags(map[string]string{"playbook": book, "role": role, "model": try.Model, "outcome": try.Outcome()})
	metrics.Counter("offstage_model_calls").Inc(1)
	metrics.Timer("offstage_model_latency").Record(try.Took)
	if try.Err != nil {
		secrets, _ := ctx.Value(secretsKey{}).([]string)
		a.CallLogger.Warn("A model failed", "session", activity.GetInfo(ctx).WorkflowExecution.ID, "playbook", book, "role", role,
			"model", try.Model, "outcome", try.Outcome(), "ms", try.Took.Milliseconds(), "error", errorText(try.Err, secret.NewSet(secrets...)))
	}
}
