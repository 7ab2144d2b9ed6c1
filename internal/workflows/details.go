package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/internal/engine/story"
)

// narrate keeps the call in Temporal's Current Details, which a query reads and
// history does not hold. The SDK answers that query itself, from a string, so the
// string is brought up to date whenever the workflow comes to rest.
func (s *session) narrate() {
	var told story.Story
	workflow.Go(s.ctx, func(ctx workflow.Context) {
		_ = workflow.Await(ctx, func() bool { // ctx is never cancelled
			if s.engine != nil {
				workflow.SetCurrentDetails(ctx, told.Tell(story.Call{
					Playbook: s.name, Version: s.playbookVersion(), Journal: s.engine.Journal(),
					Failures: s.failures(), Secrets: s.engine.Secrets(), Mask: s.engine.Mask,
				}))
			}
			return false
		})
	})
}
