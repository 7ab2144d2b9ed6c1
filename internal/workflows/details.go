package workflows

import (
	"errors"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/story"
	"github.com/offstage/offstage/internal/engine/tool"
)

// narrate keeps the call in Temporal's Current Details, which a query reads and
// history does not hold. The SDK answers that query itself, from a string, so the
// string is brought up to date whenever the workflow comes to rest.
func (s *session) narrate(told *story.Story) {
	if s.engine != nil {
		workflow.SetCurrentDetails(s.ctx, told.Tell(story.Call{
			Playbook: s.name, Version: s.playbookVersion(), Journal: s.engine.Journal(),
			Failures: s.failures(), Secrets: s.engine.Secrets().Values(), Mask: s.engine.Mask,
		}))
	}
}

// flagFailed puts a row after a call that failed. Its activity is green, as it has an
// answer: an activity that fails means a worker was lost, and its call may have left.
func (s *session) flagFailed(call tool.Call, r tool.Result) {
	if !r.OK && !r.Tokenless {
		text := story.Flag(call.Tool.ID, r)
		s.label(text)
		s.flags = journal.AppendRecent(s.flags, flag{s.point.Input, call.Tool.ID, text}, rememberedFlags)
	}
}

// signpost tells whoever opens a session which tab has its story.
const signpost = "👉 Read this call in the User Metadata tab"

// pointTheWay repeats it in the last row of a failed session, which the UI shows first.
func (s *session) pointTheWay(err error) {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && failure.Type() == wire.ErrorSessionFailed {
		s.label(signpost)
	}
}

// label adds a row to the UI's timeline. It is stored, in the clear, by the write that ends this workflow task.
func (s *session) label(summary string) {
	if s.version.LabelsFailures() {
		workflow.SideEffectWithOptions(s.ctx, workflow.SideEffectOptions{Summary: summary}, func(workflow.Context) any { return true })
	}
}
