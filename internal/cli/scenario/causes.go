package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/replay"
)

// causes lists what the call passed over or did without. w.mu is held.
func (s *Scenario) causes(w *world, turns []replay.Turn) (causes []string) {
	add := func(format string, args ...any) {
		if cause := fmt.Sprintf(format, args...); !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
	}
	for _, step := range s.file.Steps {
		if step.unknown != nil {
			for unknown := range strings.SplitSeq(step.unknown.Error(), "\n") {
				add("%s: %s", step.input.ID, unknown)
			}
		}
	}
	for _, t := range turns {
		id := cmp.Or(t.Input.ID, "as time passed")
		for _, why := range t.Turn.Ignored {
			add("%s: ignored: %s", id, why)
		}
		for _, e := range t.Events {
			if e.Type == wire.EventDegraded {
				add("%s: %s: %s", id, e.Component, e.Detail)
			}
		}
	}
	for _, route := range w.unanswered {
		add(`%s got a 404, since "backend" has no answer for it`, route)
	}
	return causes
}
