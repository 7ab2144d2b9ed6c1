package workflows_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/dispatch"
	"github.com/offstage/offstage/worker"
)

// chain has a checkpoint for each order of calls. Later steps read earlier answers.
const chain = `
env: {BASE: "${BASE}"}
journeys:
  j:
    checkpoints:
      - id: ask
        advance_when: [{when: a, to: j.get}, {when: b, to: j.post}, {when: c, to: j.all}, {when: d, to: j.post_get}, {when: e, to: j.fail},
          {when: f, to: j.put}, {when: g, to: j.get_put}, {when: h, to: j.once}]
      - {id: get, pipeline: get, advance_when: &back [{when: pipeline.ok, judge: expr, to: j.ask}], on_failure: j.ask}
      - {id: post, pipeline: post, advance_when: *back, on_failure: j.ask}
      - {id: all, pipeline: all, advance_when: *back, on_failure: j.ask}
      - {id: post_get, pipeline: post_get, advance_when: *back, on_failure: j.ask}
      - {id: fail, pipeline: fail, advance_when: *back, on_failure: j.ask}
      - {id: put, pipeline: put, advance_when: *back, on_failure: j.ask}
      - {id: get_put, pipeline: get_put, advance_when: *back, on_failure: j.ask}
      - {id: once, pipeline: once, advance_when: *back, on_failure: j.ask}
tools:
  - {id: find, url: "{{ env.BASE }}/find", store_response_as: found}
  - {id: price, url: "{{ env.BASE }}/price?of={{ results.found.data.id }}", store_response_as: priced}
  - {id: order, method: POST, url: "{{ env.BASE }}/order", body: {at: "{{ results.priced.data.price if results.priced is defined else 0 }}"}}
  - {id: mend, url: "{{ env.BASE }}/mend"}
  - {id: set, method: PUT, idempotent: true, url: "{{ env.BASE }}/set", body: {to: "{{ results.found.data.id if results.found is defined else 0 }}"}}
  - {id: charge, method: POST, run_once: true, url: "{{ env.BASE }}/charge"}
pipelines:
  - {id: put, steps: [{tool: set}]}
  - {id: get_put, steps: [{tool: find}, {tool: set}]}
  - {id: once, steps: [{tool: charge}]}
  - {id: get, steps: [{tool: find}]}
  - {id: post, steps: [{tool: order}]}
  - {id: all, steps: [{tool: find}, {tool: price}, {tool: order}]}
  - {id: post_get, steps: [{tool: order}, {tool: find}]}
  - {id: fail, steps: [{tool: mend}]}
`

func goTo(checkpoint, id string) wire.Input {
	return wire.Input{ID: id, Kind: wire.KindUtterance, Verdict: &wire.Verdict{Advance: "j." + checkpoint}}
}

// dispatched lists the activities in the history; a local one is in brackets.
func (r *rig) dispatched() []string {
	var names []string
	for _, event := range r.history(r.id, "") {
		if marker := event.GetMarkerRecordedEventAttributes(); marker.GetMarkerName() == "LocalActivity" {
			var data struct{ ActivityType string }
			require.NoError(r, json.Unmarshal(marker.GetDetails()["data"].GetPayloads()[0].GetData(), &data))
			names = append(names, "["+data.ActivityType+"]")
		}
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			names = append(names, scheduled.GetActivityType().GetName())
		}
	}
	return names
}

// quickly repeats a turn until the named tools have answered in the short lane,
// whatever else the machine is doing, and returns how that turn was dispatched.
func (r *rig) quickly(checkpoint string, names ...string) []string {
	for {
		before := len(r.dispatched())
		turn := r.send(goTo(checkpoint, ""))
		r.requireAllOK(turn, toolNames(turn)...)
		dispatched := r.dispatched()[before:]
		if !slices.ContainsFunc(turn.Tools, func(use wire.ToolUse) bool {
			return slices.Contains(names, use.Name) && (slices.Contains(dispatched, use.Name) || use.MS >= dispatch.Quick.Milliseconds())
		}) {
			return dispatched
		}
	}
}

func (r *rig) requireAllOK(turn wire.Turn, names ...string) {
	r.Helper()
	require.Equal(r, names, toolNames(turn))
	for _, use := range turn.Tools {
		require.True(r, use.OK && !use.Recorded, use)
	}
}

func TestHowEachKindOfCallIsDispatched(t *testing.T) {
	r := newRig(t, chain)
	r.start()
	r.send(goTo("get", ""))
	r.send(goTo("post", ""))
	require.Equal(t, []string{"[offstage.LoadPlaybook]", "[offstage.SendAhead]", "find", "order"}, r.dispatched(), "nothing is known of them yet")
	require.Equal(t, []string{"[find]", "[price]", "offstage.Commit", "[order]"}, r.quickly("all", "find", "price", "order"))
	// A POST's answer is stored before the next call, which a slow commit leaves no time for in the lane.
	require.Regexp(t, `^offstage.Commit \[order\] (offstage.Commit \[find\]|find)`, strings.Join(r.quickly("post_get", "order"), " "))
}

func TestQuickToolThatTurnsSlowIsHandedOver(t *testing.T) {
	for checkpoint, name := range map[string]string{"get": "find", "post": "order"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, chain)
			r.start()
			r.quickly(checkpoint, name)
			before, calls, release := len(r.dispatched()), len(r.seen("/"+name)), r.hold("/"+name)
			r.signal(goTo(checkpoint, "slow"))
			r.eventually("a regular activity takes over", func() bool { return slices.Contains(r.dispatched()[before:], name) })
			require.Contains(t, r.dispatched()[before:], "["+name+"]")
			require.True(t, r.state().Busy)
			release()
			r.requireAllOK(r.await("slow"), name)
			require.Len(t, r.seen("/"+name), calls+1)
		})
	}
}

func TestOnlyALookUpLeavesBeforeTheLastAnswerIsStored(t *testing.T) {
	t.Parallel()
	var answers gate[*workflowservice.RespondActivityTaskCompletedByIdRequest]
	r := newRig(t, chain, func(r *rig) { r.workerClient = r.through(answers.see) })
	r.start()
	releaseFind, releasePrice := r.holdThen("/find", `{"id": "a b"}`), r.holdThen("/price", `{"price": 40}`)
	r.signal(goTo("all", "1"))
	answerUnstored := func(name string, release func()) {
		r.eventually("the activity "+name, func() bool { return slices.Contains(r.dispatched(), name) })
		answers.shut.Store(true)
		release()
		r.eventually("its answer", func() bool { return answers.waiting.Load() > 0 })
	}

	answerUnstored("find", releaseFind)
	r.awaitRequest("/price")
	require.NotContains(t, r.state().Results, "found")
	answers.shut.Store(false)

	answerUnstored("price", releasePrice)
	require.NotContains(t, r.state().Results, "priced")
	require.Empty(t, r.seen("/order"))
	answers.shut.Store(false)

	r.requireAllOK(r.await("1"), "find", "price", "order")
	require.Len(t, r.seen("/price"), 1)
	require.Len(t, r.seen("/order"), 1)
	require.JSONEq(t, `{"at": "40"}`, r.seen("/order")[0].body)
}

// beforeTheOrder returns once the POST has its permit, in an answer that is held up.
func beforeTheOrder(t *testing.T) (_ *rig, letThrough func()) {
	var answers gate[*workflowservice.RespondActivityTaskCompletedByIdRequest]
	r := newRig(t, chain, func(r *rig) { r.workerClient = r.through(answers.see) })
	r.start()
	release := r.hold("/price")
	r.signal(goTo("all", "1"))
	r.eventually("the activity before", func() bool { return slices.Contains(r.dispatched(), "price") })
	answers.shut.Store(true)
	release()
	r.eventually("its answer", func() bool { return answers.waiting.Load() > 0 })
	return r, func() { answers.shut.Store(false) }
}

func TestStoppingWorkerDeliversACallThatItSendsAhead(t *testing.T) {
	r, letThrough := beforeTheOrder(t)
	time.AfterFunc(100*time.Millisecond, letThrough) // by when a worker that did not wait would have stopped polling
	r.restartWorker()
	r.requireAllOK(r.await("1"), "find", "price", "order")
	require.Len(t, r.seen("/order"), 1)
}

func TestTerminatedSessionSendsNoWriteAhead(t *testing.T) {
	t.Parallel()
	r, letThrough := beforeTheOrder(t)
	require.NoError(t, r.temporal.TerminateWorkflow(r.ctx, r.id, "", "by an operator"))
	letThrough()
	r.worker.Stop()
	require.Empty(t, r.seen("/order"))
}

func TestQuickPostIsSentOnceThoughItsTaskIsRunAgain(t *testing.T) {
	for name, replace := range map[string]bool{"by its worker": false, "by another": true} {
		t.Run(name, func(t *testing.T) {
			var losing, lost atomic.Bool
			r := newRig(t, chain, func(r *rig) {
				r.workerClient = r.through(func(_ context.Context, request any) error {
					task, ok := request.(*workflowservice.RespondWorkflowTaskCompletedRequest)
					if ok && strings.Contains(task.String(), "LocalActivity") && losing.CompareAndSwap(true, false) {
						lost.Store(true)
						return status.Error(codes.InvalidArgument, "lost on the way")
					}
					return nil
				})
			})
			r.start()
			r.quickly("post", "order")
			calls := len(r.seen("/order"))
			losing.Store(true)
			r.signal(goTo("post", "1"))
			r.eventually("the task is lost", lost.Load)
			if replace {
				r.restartWorker()
			}
			use := r.await("1").Tools[0]
			require.Equal(t, []bool{!replace, replace}, []bool{use.OK, use.Unknown}, use)
			require.Len(t, r.seen("/order"), calls+1)
		})
	}
}

func TestResettingAnInputLeavesTheQuickPostBeforeIt(t *testing.T) {
	var tasks gate[*workflowservice.RespondWorkflowTaskCompletedRequest]
	r := newRig(t, chain, func(r *rig) { r.workerClient = r.through(tasks.see) })
	r.start()
	r.quickly("post", "order")
	r.on("/mend", reply(http.StatusInternalServerError, "{}"))
	tasks.shut.Store(true) // so that the second input is waiting when the POST is answered
	r.signal(goTo("post", "1"))
	r.signal(goTo("fail", "2"))
	tasks.shut.Store(false)
	require.False(t, r.await("2").Tools[0].OK)

	calls := len(r.seen("/order"))
	r.on("/mend", reply(http.StatusOK, "{}"))
	_, err := r.session.Reset(r.ctx, client.ResetOptions{})
	require.NoError(t, err)
	r.requireAllOK(r.await("2"), "mend")
	require.True(t, r.await("1").Tools[0].OK)
	require.Len(t, r.seen("/order"), calls)
}

func TestQuickChargeIsClaimedLikeAnyOther(t *testing.T) {
	r := newRig(t, shop)
	r.on("/ship", reply(http.StatusServiceUnavailable, "{}")) // so that the session stays open
	for queue, n := r.id, 0; n == 0 || slices.Contains(r.dispatched(), "charge"); n++ {
		r.id = fmt.Sprint(queue, "-", n)
		r.session = r.client.Session(r.id)
		r.start()
		r.send(pay("pay", 5))
	}
	require.Contains(t, r.dispatched(), "[charge]")
	charges := len(r.seen("/charge"))

	info, err := r.session.Describe(r.ctx)
	require.NoError(t, err)
	held, err := r.temporal.DescribeWorkflowExecution(r.ctx, claim.ID{FirstRun: info.FirstRunID, Name: "charge"}.String(), "")
	require.NoError(t, err)
	require.Equal(t, r.options.TaskQueue, held.GetWorkflowExecutionInfo().GetTaskQueue())

	r.resetAsTheUIDoes()
	require.True(t, r.await("pay").Tools[1].Recorded)
	require.Len(t, r.seen("/charge"), charges)
}

func TestIdempotentWriteIsNotBuiltTwice(t *testing.T) {
	t.Parallel()
	var losing atomic.Bool
	r := newRig(t, chain, func(r *rig) {
		r.workerClient = r.through(func(_ context.Context, request any) error {
			task, ok := request.(*workflowservice.RespondWorkflowTaskCompletedRequest)
			if ok && strings.Contains(task.String(), "LocalActivity") && losing.CompareAndSwap(true, false) {
				return status.Error(codes.InvalidArgument, "lost on the way")
			}
			return nil
		})
	})
	r.on("/find", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"id": %d}`, len(r.seen("/find"))) })
	r.start()
	require.Equal(t, []string{"[find]", "offstage.Commit", "[set]"}, r.quickly("get_put", "find", "set"))
	writes := len(r.seen("/set"))
	losing.Store(true)
	r.signal(goTo("get_put", "1"))
	r.requireAllOK(r.await("1"), "find", "set")
	require.Len(t, r.seen("/set"), writes+1)
}

func TestFunctionRunsInItsOwnActivity(t *testing.T) {
	t.Parallel()
	r := newRig(t, strings.Replace(chain, `{id: price, url: "{{ env.BASE }}/price?of={{ results.found.data.id }}",`, "{id: price, type: function,", 1))
	worker.Func(r.worker, "price", func(ctx context.Context, _ worker.Call, _ struct{}) (map[string]string, error) {
		return map[string]string{"price": activity.GetInfo(ctx).ActivityType.Name}, nil
	})
	r.start()
	r.requireAllOK(r.send(goTo("all", "1")), "find", "price", "order")
	require.JSONEq(t, `{"at": "price"}`, r.seen("/order")[0].body)
}
