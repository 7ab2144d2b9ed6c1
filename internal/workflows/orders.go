package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/engine/agent"
	"github.com/offstage/offstage/internal/secret/seal"
)

func (s *session) openOrders(o wire.Orders) wire.Orders {
	if len(o.Sealed) == 0 {
		return o
	}
	o, err := seal.Box[wire.Orders](o.Sealed).OpenFromClient(s.Keys)
	waitForAnotherWorker(err)
	return o
}

// hasOrders reports whether the session is an agent file's, and has not learned why the
// reset that made its run was ordered. A query cannot use currentRun.
func (s *session) hasOrders(run func() string) bool {
	return s.version.RetracesAfterReset() && s.engine != nil && s.dialog() == nil && run() != s.obeyedRun
}

// obey does what an operator asked of an agent file's session, which goes on from the reset point.
func (s *session) obey() {
	var orders wire.Orders
	run := s.currentRun()
	err := s.execute(activities.NameOrders, activityOptions("reads why the call was reset", time.Minute), nil, &orders)
	if s.obeyedRun, s.listed = run, false; err != nil {
		workflow.GetLogger(s.ctx).Error("The reason for a reset was not read", "Error", err)
		return
	}
	orders = s.openOrders(orders)
	s.engine.Engine.(*agent.Engine).Obey(orders, describeReset(orders, s.clock.Now()))
	if orders.Dismiss || orders.WentThrough != "" {
		s.knownRun = s.obeyedRun // no input will follow
	}
	if orders.Dismiss {
		s.orphans, s.audited = nil, true
	}
	s.publish(s.failures())
}
