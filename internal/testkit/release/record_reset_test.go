package release_test

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

func (r *recorder) failAt(path string, status int) {
	r.backend.failNext(path, status)
	r.open("till", order("1"))
	r.send(advances("till.pay", nil))
	r.closesAs(client.Failed)
}

// paid ends a call of till.yaml that has been mended.
func (r *recorder) paid(charges int) {
	r.t.Helper()
	r.send(advances("till.bye", nil))
	r.closesAs(client.Completed)
	require.Len(r.t, r.backend.keys("/charges/1"), charges)
	r.shows(`"reset":true`)
}

func failedAfterCharge(r *recorder) { r.failAt("/confirmations/1", http.StatusInternalServerError) }

func resetCLI(r *recorder) {
	failedAfterCharge(r)
	r.command("session", "reset", r.id)
	r.paid(1)
}

func resetCLIFromStart(r *recorder) {
	failedAfterCharge(r)
	r.command("session", "reset", r.id, "--from-start")
	r.paid(1)
}

func resetCLIResend(r *recorder) {
	r.failAt("/charges/1", http.StatusBadGateway)
	r.command("session", "reset", r.id, "--resend", "charge")
	r.paid(2)
}

func resetUI(r *recorder) {
	r.backend.failNext("/confirmations/1", http.StatusInternalServerError)
	r.open("till", order("1"))
	r.signal(wire.Input{Kind: wire.KindNote, Text: "A signal, to be applied again."})
	r.send(wire.Input{Kind: wire.KindSlots, Slots: wire.Values{"pin": "9753"}}, advances("till.pay", nil))
	r.closesAs(client.Failed)
	resetFromUI(r.t, r.temporal, r.id, firstTask(r.t, r.temporal, r.id))
	r.paid(1)
}

// resetUIOrphan never comes back to the charge.
func resetUIOrphan(r *recorder) {
	failedAfterCharge(r)
	resetFromUI(r.t, r.temporal, r.id, firstTask(r.t, r.temporal, r.id), enumspb.RESET_REAPPLY_EXCLUDE_TYPE_UPDATE)
	r.send(wire.Input{Kind: wire.KindEnd})
	r.closesAs(client.Failed)
	r.shows(`succeeded before a reset`)
}

// resetUIPastDeadline goes back to the task that found the session idle.
func resetUIPastDeadline(r *recorder) {
	r.workOn(`
policies: {idle_timeout: 2}
journeys: {j: {checkpoints: [{id: a, advance_when: [{when: They are done, to: j.b}]}, {id: b, terminal: true}]}}
`)
	r.start("book", nil)
	r.closesAs(client.Completed)
	events := history(r.t, r.temporal, r.id, "")
	slices.Reverse(events)
	resetFromUI(r.t, r.temporal, r.id, events[slices.IndexFunc(events, isTaskCompleted)].GetEventId())
	await(r.t, "the grace", func() bool { return r.count(r.id, enumspb.EVENT_TYPE_TIMER_STARTED) == 2 })
	r.send(wire.Input{Kind: wire.KindNote, Text: "In time."})
	r.closesAs(client.Completed)
	r.shows(`In time.*"reset":true.*"outcome":"idle"`)
}

// claims keeps copies of a real claim that start at once, as it would sleep for a day.
func claims(r *recorder) {
	failedAfterCharge(r)
	info, err := r.session().Describe(patient(r.t))
	require.NoError(r.t, err)
	taken := history(r.t, r.temporal, "offstage-claim:"+info.FirstRunID+":charge:0", "")
	started := taken[0].GetWorkflowExecutionStartedEventAttributes()
	outcome := taken[1].GetWorkflowExecutionSignaledEventAttributes()
	holder := decode[map[string]any](r.t, started.GetInput().GetPayloads()[0].GetData())
	wake := func(id, session string) temporal.WorkflowRun {
		holder["session"] = session
		run, err := r.temporal.SignalWithStartWorkflow(patient(r.t), id, outcome.GetSignalName(), json.RawMessage(outcome.GetInput().GetPayloads()[0].GetData()),
			temporal.StartWorkflowOptions{TaskQueue: r.queue}, started.GetWorkflowType().GetName(), holder)
		require.NoError(r.t, err)
		r.others = append(r.others, id)
		return run
	}
	require.NoError(r.t, wake("claim-of-no-session", "gone").Get(patient(r.t), nil))

	kept := wake("claim-of-a-session", r.id).GetID()
	await(r.t, "the claim to rest", func() bool { return r.count(kept, enumspb.EVENT_TYPE_TIMER_STARTED) == 1 })
	tasks := r.count(kept, enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED)
	require.NoError(r.t, r.temporal.CancelWorkflow(patient(r.t), kept, ""))
	await(r.t, "the cancellation", func() bool { return r.count(kept, enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED) > tasks })
	require.NoError(r.t, r.temporal.SignalWorkflow(patient(r.t), kept, "", "lifted", nil))
	await(r.t, "the signal", func() bool { return r.count(kept, enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED) > tasks+1 })
}
