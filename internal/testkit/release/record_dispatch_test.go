package release_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	sdk "go.temporal.io/sdk/temporal"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

// dispatch is a pipeline's steps, and the activities that its history must show.
// "local:" marks a local activity, and "permit:" a regular one for a call that had left.
type dispatch struct{ steps, want string }

var dispatches = map[string]dispatch{
	"quick-safe":            {"get put", "local:get local:put"},
	"quick-unsafe":          {"post get", "Commit local:post Commit local:get"},
	"quick-run-once":        {"once", "Commit local:once Commit"},
	"slow-look-up":          {"slow_get", "local:SendAhead permit:slow_get"},
	"look-up-after-slow":    {"slow_put slow_get get", "slow_put permit:slow_get local:get"},
	"write-after-slow":      {"slow_get slow_post post", "local:SendAhead permit:slow_get permit:slow_post local:post"},
	"regular":               {"slow_post", "slow_post"},
	"hand-over-safe":        {"late_get", "local:late_get permit:late_get"},
	"hand-over-unsafe":      {"late_post", "Commit local:late_post permit:late_post"},
	"look-up-after-a-write": {"post slow_get", "Commit local:post slow_get"},
}

const dispatchBook = `
env: {API: "${API}"}
journeys:
  j:
    checkpoints:
      - {id: ask, slots: {wait: {from_host: true}}, advance_when: [{when: They agree, to: j.work}]}
      - {id: work, pipeline: p, on_failure: j.ask, advance_when: [{when: pipeline.ok, judge: expr, to: j.done}]}
      - {id: done, terminal: true, outcome: done}
tools:
  - {id: get, url: "{{ env.API }}/a"}
  - {id: put, method: PUT, url: "{{ env.API }}/b", idempotent: true}
  - {id: post, method: POST, url: "{{ env.API }}/c", body: {n: 1}}
  - {id: once, method: POST, url: "{{ env.API }}/d", run_once: true}
  - {id: slow_get, url: "{{ env.API }}/e?wait=80ms"}
  - {id: slow_put, method: PUT, url: "{{ env.API }}/f?wait=80ms", idempotent: true}
  - {id: slow_post, method: POST, url: "{{ env.API }}/g?wait=80ms"}
  - {id: late_get, url: "{{ env.API }}/h?wait={{ slots.wait }}"}
  - {id: late_post, method: POST, url: "{{ env.API }}/i?wait={{ slots.wait }}"}
pipelines:
  - {id: p, steps: [{tool: %s}]}
`

// record makes calls until one takes the path, which depends on how quick the machine is.
// Most of them only teach the worker which tools are quick.
func (d dispatch) record(r *recorder) {
	r.workOn(fmt.Sprintf(dispatchBook, strings.ReplaceAll(d.steps, " ", "}, {tool: ")))
	var took string
	for i := 1; i <= 60 && took != d.want; i++ {
		r.backend.mu.Lock()
		r.backend.ledger = nil
		r.backend.mu.Unlock()
		r.id = fmt.Sprint(r.queue, "-", i)
		wait := "0s"
		if i%4 == 0 {
			wait = "80ms"
		}
		r.start("book", wire.Values{"wait": wait})
		r.send(advances("j.work", nil))
		r.closesAs(client.Completed)
		if i%4 == 0 {
			took = r.activities()
		}
	}
	require.Equal(r.t, d.want, took)
}

func (r *recorder) activities() string {
	var names []string
	for _, e := range history(r.t, r.temporal, r.id, "") {
		if a := e.GetActivityTaskScheduledEventAttributes(); a != nil {
			name := a.GetActivityType().GetName()
			if _, err := strconv.Atoi(a.GetActivityId()); err != nil {
				name = "permit:" + name
			}
			names = append(names, name)
		}
		if m := e.GetMarkerRecordedEventAttributes(); m.GetMarkerName() == "LocalActivity" {
			names = append(names, "local:"+decode[struct{ ActivityType string }](r.t, m.GetDetails()["data"].GetPayloads()[0].GetData()).ActivityType)
		}
	}
	return strings.NewReplacer("local:offstage.LoadPlaybook ", "", " offstage.AuditClaims", "", "offstage.", "").Replace(strings.Join(names, " "))
}

func tasks(r *recorder) {
	couriers := sdkworker.New(r.temporal, "couriers", sdkworker.Options{})
	for name, err := range map[string]error{
		"works":   nil,
		"refuses": sdk.NewApplicationError("that time is taken", "http_409"),
		"unsent":  sdk.NewApplicationError("the van is away", "unsent"),
		"unknown": sdk.NewApplicationError("the line dropped", "unknown"),
	} {
		couriers.RegisterActivityWithOptions(func(context.Context, any) (any, error) { return map[string]any{"van": 3}, err }, activity.RegisterOptions{Name: name})
	}
	require.NoError(r.t, couriers.Start())
	defer couriers.Stop()
	r.workOn(`
journeys:
  j:
    checkpoints:
      - {id: ask, advance_when: [{when: They agree, to: j.work}]}
      - {id: work, on_enter: [works, refuses, unsent, unknown, untaken], terminal: true, outcome: done}
tools:
  - {id: works, type: function, task_queue: couriers, args: {postcode: {required: true}}, run_once: true}
  - {id: refuses, type: function, task_queue: couriers}
  - {id: unsent, type: function, task_queue: couriers}
  - {id: unknown, type: function, task_queue: couriers}
  - {id: untaken, type: function, task_queue: nobody, timeout: 4}
`)
	r.start("book", wire.Values{"postcode": "10115"})
	r.send(advances("j.work", nil))
	r.closesAs(client.Failed)
	r.shows(`"name":"works"[^}]*"ok":true`, `"status":409`, `van is away`, `line dropped`, `no worker took it`)
	await(r.t, "the tasks to be listed", func() bool {
		list, err := r.temporal.ListWorkflow(patient(r.t), &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowType = 'OffstageTask'"})
		require.NoError(r.t, err)
		r.others = nil
		for _, task := range list.GetExecutions() {
			r.others = append(r.others, task.GetExecution().GetWorkflowId())
		}
		return len(r.others) == 5
	})
}
