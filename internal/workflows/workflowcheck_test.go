package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/agent"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/tool"
)

var _ = behindInterfaces

// behindInterfaces is never run. workflowcheck cannot see through an interface,
// so this shows it the code that a session reaches through Engine and Effects.
func behindInterfaces(_ workflow.Context, d *dialog.Engine, a *agent.Engine, fx effects) {
	d.Start(nil, wire.Start{})
	d.Apply(wire.Input{})
	d.Expire()
	d.Work(nil, fx)
	d.Shed(0)
	d.Result()
	a.Start(nil, wire.Start{})
	a.Apply(wire.Input{})
	a.Shed(0)
	a.Result()
	fx.CallTool(tool.Call{})
	fx.Revised(0)
	_, _ = fx.Judge("", model.Request{})
	_, _ = fx.Ask(plugin.Question{}, nil)
	_, _ = fx.Fire(plugin.Firing{})
}
