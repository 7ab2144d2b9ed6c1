package workflows

import (
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/send"
)

func (fx effects) Session() string { return workflow.GetInfo(fx.ctx).WorkflowExecution.ID }

func (fx effects) Ask(q plugin.Question, secrets []string) (plugin.Answer, error) {
	released := fx.releaseWords(q.Stream)
	answer, err := step[plugin.Answer](fx.session, activities.NameModel, q.Node, 3*send.ModelTimeout, q, secrets)
	if answer.Released = released(); err == nil {
		// A reset to here keeps this answer, where asking again might get another.
		fx.mark(fx.inbox.next())
	}
	return answer, err
}

func (fx effects) Resolve(r plugin.Resolving, secrets []string) (map[string]string, error) {
	return step[map[string]string](fx.session, activities.NameResolvers, r.Entry.Node, pluginTime(len(r.Resolvers)), r, secrets)
}

func (fx effects) Allow(a plugin.Access) ([]string, error) {
	return step[[]string](fx.session, activities.NameAccess, strings.Join(a.Nodes, ", "), pluginTime(len(a.Nodes)), a, nil)
}

func (fx effects) Fire(f plugin.Firing) (plugin.Changes, error) {
	return step[plugin.Changes](fx.session, activities.NameHooks, string(f.Event.Point), pluginTime(len(f.Hooks)), f, nil)
}

func pluginTime(calls int) time.Duration { return time.Duration(calls) * send.PluginTimeout }

// step runs one of an agent's activities. An answer may come with an error.
func step[Out, In any](s *session, name, about string, timeout time.Duration, asked In, secrets []string) (answer Out, err error) {
	in := activities.StepInput[In]{About: about, Sealed: seal.Seal(s.Keys, activities.Step[In]{Asked: asked, Secrets: secrets})}
	if len(in.Sealed) > tool.MaxPayloadBytes {
		return answer, fmt.Errorf("%s for %s: its input is over %d KiB compressed", name, about, tool.MaxPayloadBytes>>10)
	}
	var out activities.StepOutput[Out]
	if err := s.execute(name, activityOptions(tool.Clip(about, 150), timeout), in, &out); err != nil {
		return answer, fmt.Errorf("%s for %s: %w", name, about, err)
	}
	return mustOpen(s.Keys, out.Sealed), s.fault(out.Fault)
}
