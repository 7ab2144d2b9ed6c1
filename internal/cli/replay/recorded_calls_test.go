package replay_test

import (
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/internal/cli/skip"
	"github.com/offstage/offstage/internal/engine/snapshot"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/workflows"
)

const keysWouldChange = "this build would send a recorded call under another Idempotency-Key or claim, so after an upgrade a retry or a reset could act twice"

// identity is what a call's Idempotency-Key and claim derive from, by its stored names.
type identity struct {
	FirstRun    string
	Tool        struct{ ID string } `json:"tool"`
	Site        string              `json:"site"`
	Fingerprint string              `json:"fingerprint"`
	Once        struct {
		Tool string `json:"tool"`
		Undo bool   `json:"undo"`
	} `json:"once"`
}

func identify(t *testing.T, input []byte) identity {
	var in struct {
		FirstRun string             `json:"first_run"`
		Sealed   seal.Box[identity] `json:"sealed"`
	}
	require.NoError(t, json.Unmarshal(input, &in))
	id, err := in.Sealed.Open(recordingKeys(t))
	require.NoError(t, err)
	require.NotEmpty(t, id.Site)
	id.FirstRun = in.FirstRun
	return id
}

func isTool(activity string) bool {
	return activity == tool.ListID || !strings.HasPrefix(activity, "offstage.")
}

// requireSameCalls compares the inputs of the tools' activities, which a replay does not.
// History keeps none for a local activity, so its key is looked for among those that the backend got.
func requireSameCalls(t *testing.T, folder string, runs []*historypb.History) {
	var want, got []identity
	var asked watcher
	for _, run := range runs {
		for _, event := range run.GetEvents() {
			if a := event.GetActivityTaskScheduledEventAttributes(); a != nil && isTool(a.GetActivityType().GetName()) {
				want = append(want, identify(t, a.GetInput().GetPayloads()[0].GetData()))
			}
		}
		rerun(t, run, &skip.Interceptor{Keys: recordingKeys(t)}, &asked)
	}
	identifyArg := func(arg any) identity {
		input, err := json.Marshal(arg)
		require.NoError(t, err)
		return identify(t, input)
	}
	for _, arg := range asked.ordinary {
		got = append(got, identifyArg(arg))
	}
	require.Equal(t, want, got, keysWouldChange)

	for _, data := range readAll(t, folder, "keys.json") {
		var received []string
		require.NoError(t, json.Unmarshal(data, &received))
		for _, arg := range asked.local {
			call, err := arg.(tool.Input).Sealed.Open(recordingKeys(t))
			require.NoError(t, err)
			if id := identifyArg(arg); !call.ReadOnly() && id.Tool.ID != tool.ListID {
				require.Contains(t, received, tool.Digest(id.FirstRun, id.Site, id.Tool.ID, id.Fingerprint), "%s: %+v", keysWouldChange, id)
			}
		}
	}
}

// requireSameResult replays a claim or a task.
func requireSameResult(t *testing.T, run *historypb.History) {
	var asked watcher
	rerun(t, run, &asked)
	var scheduled []json.RawMessage
	for _, event := range run.GetEvents() {
		if a := event.GetActivityTaskScheduledEventAttributes(); a != nil {
			scheduled = append(scheduled, a.GetInput().GetPayloads()[0].GetData())
		}
	}
	require.NotEmpty(t, scheduled)
	require.JSONEq(t, asJSON(t, scheduled), asJSON(t, asked.all))

	closed := run.GetEvents()[len(run.GetEvents())-1].GetWorkflowExecutionCompletedEventAttributes()
	require.Equal(t, closed != nil, asked.completed)
	for _, result := range closed.GetResult().GetPayloads() {
		require.JSONEq(t, string(result.GetData()), asJSON(t, asked.result))
	}
}

func asJSON(t *testing.T, v any) string {
	data, err := json.Marshal(v)
	require.NoError(t, err)
	return string(data)
}

func rerun(t *testing.T, run *historypb.History, interceptors ...interceptor.WorkerInterceptor) {
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true, Interceptors: interceptors})
	require.NoError(t, err)
	keys := recordingKeys(t)
	(&workflows.Workflows{Keys: keys, Snapshots: snapshot.NewCache(keys)}).Register(replayer)
	require.NoError(t, replayer.ReplayWorkflowHistoryWithOptions(slog.New(slog.DiscardHandler), run, worker.ReplayWorkflowHistoryOptions{
		OriginalExecution: workflow.Execution{ID: run.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowId()},
	}))
}

// watcher notes what a workflow gives its activities, and what it returns.
type watcher struct {
	interceptor.WorkerInterceptorBase
	// all holds the argument of each ordinary activity, and the others those of tools.
	all, ordinary, local []any
	result               any
	completed            bool
}

func (w *watcher) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &watchedIn{interceptor.WorkflowInboundInterceptorBase{Next: next}, w}
}

type watchedIn struct {
	interceptor.WorkflowInboundInterceptorBase
	w *watcher
}

func (i *watchedIn) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return i.Next.Init(&watchedOut{interceptor.WorkflowOutboundInterceptorBase{Next: next}, i.w})
}

func (i *watchedIn) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	result, err := i.Next.ExecuteWorkflow(ctx, in)
	i.w.result, i.w.completed = result, err == nil
	return result, err
}

type watchedOut struct {
	interceptor.WorkflowOutboundInterceptorBase
	w *watcher
}

func (o *watchedOut) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	if o.w.all = append(o.w.all, args...); isTool(name) {
		o.w.ordinary = append(o.w.ordinary, args...)
	}
	return o.Next.ExecuteActivity(ctx, name, args...)
}

func (o *watchedOut) ExecuteLocalActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	if isTool(name) {
		o.w.local = append(o.w.local, args...)
	}
	return o.Next.ExecuteLocalActivity(ctx, name, args...)
}
