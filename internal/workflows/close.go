package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/engine/tool"
)

// readyToLeave waits until every finished update has its answer. It reports
// false if it had to wait, as more inputs may have come.
func (s *session) readyToLeave() bool {
	if s.dispatch.BeforeClosing() {
		return false
	}
	if workflow.AllHandlersFinished(s.ctx) {
		return true
	}
	waiting := len(s.inbox.waiting)
	s.await(func() bool { return workflow.AllHandlersFinished(s.ctx) || len(s.inbox.waiting) > waiting })
	return false
}

// tryClose closes an ended session, unless something first had to be waited for.
func (s *session) tryClose() (result wire.Result, closed bool, err error) {
	if !s.audit() {
		return result, false, nil
	}
	result = s.engine.Result()
	result.Failures = s.failures()
	if len(result.Failures) > 0 && !s.listAsFailed(s.brief(result.Failures)) || !s.readyToLeave() {
		return wire.Result{}, false, nil
	}
	s.publish(result.Failures)
	s.publishTally()

	status := "completed"
	switch {
	case len(result.Failures) > 0:
		status, err = "failed", s.failedWith(result)
	case s.cancelled():
		status, err = "cancelled", temporal.NewCanceledError(s.stored(result))
	}
	workflow.GetMetricsHandler(s.ctx).WithTags(map[string]string{"playbook": s.name, "status": status}).Counter("offstage_sessions_closed").Inc(1)
	return s.stored(result), true, err
}

// audit asks the claims about the run_once tools that this history never
// called. It reports true if that has been done already.
func (s *session) audit() bool {
	in := activities.AuditInput{FirstRun: workflow.GetInfo(s.ctx).FirstRunID, Tools: s.engine.Uncalled()}
	if s.audited || len(in.Tools) == 0 {
		return true
	}
	if err := s.execute(activities.NameAudit, activityOptions("", time.Minute), in, &s.orphans); err != nil {
		s.orphans = []wire.Failure{{Tool: in.Tools[0], Message: "the session's claims could not be read: " + err.Error()}}
	}
	s.audited = true
	return false
}

func (s *session) failures() []wire.Failure {
	failures := s.engine.Failures()
	for i, f := range failures {
		failures[i] = s.withLate(f)
	}
	failures = append(failures, s.dispatch.Unasked...)
	for _, f := range s.orphans {
		if slices.Contains(s.engine.Uncalled(), f.Tool) {
			failures = append(failures, f)
		}
	}
	return failures
}

// attributes are the search attributes that the namespace has, and their values.
type attributes struct {
	Available []string          `json:"available"`
	Values    map[string]string `json:"values"`
}

// publish brings the search attributes up to date, so that a call in trouble
// can be found before it closes.
func (s *session) publish(failures []wire.Failure) {
	outcome, _ := s.engine.Outcome()
	want := map[string]string{wire.AttrPlaybook: s.name, wire.AttrOutcome: string(outcome)}
	if len(failures) > 0 {
		want[wire.AttrFailedTool] = failures[0].Tool
	}
	s.addPlace(want)
	var updates []temporal.SearchAttributeUpdate
	for _, name := range s.attributes.Available {
		switch key := temporal.NewSearchAttributeKeyKeyword(name); want[name] {
		case s.attributes.Values[name]:
		case "":
			updates = append(updates, key.ValueUnset())
		default:
			updates = append(updates, key.ValueSet(tool.Clip(want[name], 200)))
		}
	}
	had := s.attributes.Values
	s.attributes.Values = want
	if len(updates) > 0 {
		waitForAnotherWorker(workflow.UpsertTypedSearchAttributes(s.ctx, updates...))
	}
	if want[wire.AttrCheckpoint] != had[wire.AttrCheckpoint] || want[wire.AttrOutcome] != had[wire.AttrOutcome] {
		s.publishTally()
	}
}
