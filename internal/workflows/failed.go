package workflows

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/engine/tool"
)

const (
	nextStep        = ". For the next step, run `offstage session show` with the call's id"
	maxMessageBytes = 2 << 10
	rememberedFlags = 20
)

// flag says that a call failed, by its name and status alone.
type flag struct{ input, tool, text string }

// brief describes failures with no value in it, by the calls that failed in their turns.
func (s *session) brief(failures []wire.Failure) string {
	var parts []string
	add := func(text string) {
		if !slices.Contains(parts, text) {
			parts = append(parts, text)
		}
	}
	for _, f := range failures {
		named := false
		for _, flag := range s.flags {
			if flag.input == f.Input && f.Tool != "" {
				add(flag.text)
				named = named || flag.tool == f.Tool
			}
		}
		if !named {
			add(cmp.Or(f.Tool, "the call") + " did not finish")
		}
	}
	return tool.Clip(strings.Join(parts, "; "), maxMessageBytes) + nextStep
}

// listAsFailed puts a session that is about to close as Failed on the list of those
// that need attention. It reports true if there was nothing to do.
func (s *session) listAsFailed(why string) bool {
	if s.listed || !s.version.ListsFailedCalls() || s.version.CheckSessionID(s.id()) != nil {
		return true
	}
	s.listed = true
	ctx := workflow.WithLocalActivityOptions(s.ctx, workflow.LocalActivityOptions{
		Summary: "lists the call as needing attention", StartToCloseTimeout: 2 * time.Second, ScheduleToCloseTimeout: time.Minute,
	})
	if err := workflow.ExecuteLocalActivity(ctx, activities.NameListFailed, why).Get(ctx, nil); err != nil {
		workflow.GetLogger(ctx).Error("The UI's list of failed calls will lack this one; `offstage session list --failed` has it", "Error", err)
	}
	return false
}

// keepFailedCall stands for a session in Temporal's lists while its latest run is Failed.
// A reset ends it at once; it asks only in case that was missed, or retention has removed the session.
func keepFailedCall(ctx workflow.Context, session string) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: time.Minute, RetryPolicy: &temporal.RetryPolicy{MaximumInterval: time.Hour},
	})
	for rest := activities.FailedCallRest; ; rest = min(4*rest, 24*time.Hour) {
		var failed bool
		if err := workflow.ExecuteActivity(ctx, activities.NameStillFailed, session).Get(ctx, &failed); err != nil || !failed {
			return err
		}
		if err := workflow.Sleep(ctx, rest); err != nil {
			return err
		}
	}
}
