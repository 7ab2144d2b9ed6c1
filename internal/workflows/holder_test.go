package workflows_test

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/pause"
	"github.com/offstage/offstage/worker"
)

// outpost is a rig whose activities go to one worker, the holder, which can be cut off.
type outpost struct {
	*rig
	holder *worker.Worker
	// cut holds up the holder's requests and their responses. The first response
	// to a request for which cutsAt is true sets it.
	cut, wasCut atomic.Bool
	log         syncLog
}

type syncLog struct{ last atomic.Pointer[string] }

func (l *syncLog) Write(line []byte) (int, error) {
	l.last.Store(new(string(line)))
	return len(line), nil
}

// inEachMode runs a test with each kind of dispatch. Its sessions spend most of
// their time waiting, so they are not held to the limit on parallel tests.
func inEachMode(t *testing.T, names []string, test func(t *testing.T, mode worker.Dispatch, name string)) {
	t.Parallel()
	done := make(chan struct{})
	for _, mode := range []worker.Dispatch{worker.Fast, worker.Plain} {
		for _, name := range names {
			go func() {
				defer func() { done <- struct{}{} }()
				t.Run(string(mode)+"/"+name, func(t *testing.T) { test(t, mode, name) })
			}()
		}
	}
	for range 2 * len(names) {
		<-done
	}
}

func newOutpost(t *testing.T, book string, mode worker.Dispatch, cutsAt func(request any) bool) *outpost {
	o := &outpost{}
	o.rig = newRig(t, book, func(r *rig) {
		r.options.Dispatch, r.options.Logger = mode, slog.New(slog.NewTextHandler(&o.log, nil))
		r.options.Temporal.MaxConcurrentActivityTaskPollers = 1
		r.workerClient = r.dial(sessionsOnly(directly))
	})
	waitOut := func() {
		for o.cut.Load() {
			time.Sleep(time.Millisecond)
		}
	}
	var polled atomic.Bool
	o.holder = o.startWorkerOn(o.dial(activitiesOnly(func(ctx context.Context, request any, send func() error) error {
		if is[*workflowservice.PollActivityTaskQueueRequest](request) && polled.Swap(true) {
			return noTask(ctx) // later attempts are for another worker
		}
		waitOut()
		err := send()
		if cutsAt != nil && cutsAt(request) && !o.wasCut.Swap(true) {
			o.cut.Store(true)
		}
		waitOut()
		return err
	})))
	t.Cleanup(o.rejoin)
	o.start()
	return o
}

func is[Request any](request any) bool {
	_, ok := request.(Request)
	return ok
}

// relieve starts a worker for the later attempts.
func (o *outpost) relieve() *worker.Worker {
	w := o.startWorkerOn(o.dial(activitiesOnly(directly)))
	o.Cleanup(w.Stop)
	return w
}

// rejoin mends the holder's link, and returns once it has done all that it will.
func (o *outpost) rejoin() {
	o.cut.Store(false)
	o.holder.Stop()
}

// writeOf gives the tool of each of chain's checkpoints that makes one write.
var writeOf = map[string]string{"post": "order", "put": "set", "once": "charge"}

func (r *rig) lateAnswer() wire.LateAnswer {
	r.Helper()
	r.eventually("a late answer", func() bool { return r.state().Failures[0].Late != nil })
	return *r.state().Failures[0].Late
}

// A stopping worker's last poll can lose a task in the same way.
func TestTaskThatArrivesLateIsSentByAnotherWorkerOnly(t *testing.T) {
	inEachMode(t, []string{"post", "put", "once"}, func(t *testing.T, mode worker.Dispatch, name string) {
		o := newOutpost(t, chain, mode, is[*workflowservice.PollActivityTaskQueueRequest])
		o.signal(goTo(name, "1"))
		o.eventually("the task is on its way", o.cut.Load)
		o.relieve()
		o.requireAllOK(o.await("1"), writeOf[name])
		o.rejoin()
		require.Len(t, o.seen("/"+writeOf[name]), 1)
	})
}

func TestNothingLeavesAfterItWasGivenUp(t *testing.T) {
	cutsAt := map[string]func(any) bool{
		"post": is[*workflowservice.RecordActivityTaskHeartbeatRequest],
		"once": is[*workflowservice.StartWorkflowExecutionRequest],
	}
	inEachMode(t, []string{"post", "once"}, func(t *testing.T, mode worker.Dispatch, name string) {
		o, path := newOutpost(t, chain, mode, cutsAt[name]), "/"+writeOf[name]
		o.signal(goTo(name, "1"))
		o.eventually("the holder is about to send", o.cut.Load)
		o.relieve()
		require.True(t, o.await("1").Tools[0].Unknown)
		o.rejoin()
		require.Empty(t, o.seen(path))
		if name == "post" {
			require.True(t, o.lateAnswer().Unsent)
		}

		turn, err := o.session.Reset(o.ctx, client.ResetOptions{})
		require.NoError(t, err)
		o.requireAllOK(turn, writeOf[name])
		require.Len(t, o.seen(path), 1)
	})
}

func TestWritesLeaveThoughTemporalIsSlow(t *testing.T) {
	inEachMode(t, []string{"post", "put", "once"}, func(t *testing.T, mode worker.Dispatch, name string) {
		r := newRig(t, chain, func(r *rig) { r.options.Dispatch, r.workerClient = mode, r.dial(sessionsOnly(directly)) })
		var slow atomic.Bool
		t.Cleanup(r.startWorkerOn(r.dial(activitiesOnly(func(ctx context.Context, _ any, send func() error) error {
			err := send()
			if slow.Load() {
				pause.For(ctx, attempt.WatchTime)
			}
			return err
		}))).Stop)
		r.start()
		slow.Store(true)
		defer slow.Store(false)
		r.requireAllOK(r.send(goTo(name, "1")), writeOf[name])
		require.Len(t, r.seen("/"+writeOf[name]), 1)
	})
}

func (o *outpost) awaitSecondAttempt() {
	o.eventually("Temporal gives the attempt up", func() bool {
		run, err := o.temporal.DescribeWorkflowExecution(o.ctx, o.id, "")
		return err == nil && len(run.GetPendingActivities()) > 0 && run.GetPendingActivities()[0].GetAttempt() > 1
	})
}

func TestWriteThatLapsesInAStallIsDispatchedAfresh(t *testing.T) {
	cutsAt := map[string]func(any) bool{
		"post": is[*workflowservice.RecordActivityTaskHeartbeatRequest],
		"once": is[*workflowservice.StartWorkflowExecutionRequest],
	}
	inEachMode(t, []string{"post", "once"}, func(t *testing.T, mode worker.Dispatch, name string) {
		o := newOutpost(t, chain, mode, cutsAt[name])
		o.signal(goTo(name, "1"))
		o.awaitSecondAttempt()
		time.Sleep(attempt.WatchTime) // the rest of the lease, which nothing marks
		o.rejoin()
		require.Empty(t, o.seen("/"+writeOf[name]))
		o.relieve()
		o.requireAllOK(o.await("1"), writeOf[name])
		require.Len(t, o.seen("/"+writeOf[name]), 1)
	})
}

func TestHolderKeepsItsCallThroughAStall(t *testing.T) {
	inEachMode(t, []string{"post", "put", "once"}, func(t *testing.T, mode worker.Dispatch, name string) {
		var beats atomic.Int32
		o := newOutpost(t, chain, mode, func(request any) bool {
			if is[*workflowservice.RecordActivityTaskHeartbeatByIdRequest](request) {
				beats.Add(1)
			}
			return false
		})
		path := "/" + writeOf[name]
		release := o.hold(path)
		o.signal(goTo(name, "1"))
		o.awaitRequest(path)
		o.cut.Store(true)
		o.awaitSecondAttempt()
		o.cut.Store(false)
		o.relieve()
		due := beats.Load() + 5
		o.eventually("the call outlasts a watch", func() bool { return beats.Load() >= due || !o.state().Busy })
		release()
		o.requireAllOK(o.await("1"), writeOf[name])
		require.Len(t, o.seen(path), 1)
	})
}

func TestLateAnswerIsRecordedAndShown(t *testing.T) {
	inEachMode(t, []string{"post", "once"}, func(t *testing.T, mode worker.Dispatch, name string) {
		o, tool := newOutpost(t, chain, mode, nil), writeOf[name]
		o.on("/"+tool, func(w http.ResponseWriter, _ *http.Request) {
			o.cut.Store(true)
			w.WriteHeader(http.StatusCreated)
		})
		o.signal(goTo(name, "1"))
		o.awaitRequest("/" + tool)
		o.relieve()
		require.True(t, o.await("1").Tools[0].Unknown)
		o.rejoin()

		require.Equal(t, wire.LateAnswer{OK: true, Status: http.StatusCreated}, o.lateAnswer())
		degraded := o.events(wire.EventDegraded)
		require.Equal(t, tool+" was given up as unknown, but it succeeded (201)", degraded[len(degraded)-1].Detail)
		require.Contains(t, *o.log.last.Load(), "tool="+tool+" outcome=ok status=201")
		o.signal(wire.Input{Kind: wire.KindEnd})
		_, err := o.session.Result(o.ctx)
		require.ErrorContains(t, err, "a late answer says that it succeeded (201)")
		if name == "once" {
			turn, err := o.session.Reset(o.ctx, client.ResetOptions{})
			require.NoError(t, err)
			require.True(t, turn.Tools[0].OK && turn.Tools[0].Recorded, turn.Tools)
		}
		require.Len(t, o.seen("/"+tool), 1)
	})
}

func TestFunctionsOwnHeartbeatDoesNotHideThatItRan(t *testing.T) {
	t.Parallel()
	book := strings.Replace(chain, `{id: mend, url: "{{ env.BASE }}/mend"}`, "{id: mend, type: function}", 1)
	o := newOutpost(t, book, worker.Fast, nil)
	var calls atomic.Int32
	mend := func(ctx context.Context, _ worker.Call, _ struct{}) (struct{}, error) {
		activity.RecordHeartbeat(ctx)
		o.cut.Store(true)
		calls.Add(1)
		return struct{}{}, nil
	}
	worker.Func(o.holder, "mend", mend)
	o.signal(goTo("fail", "1"))
	o.eventually("the function runs", o.cut.Load)
	worker.Func(o.relieve(), "mend", mend)
	require.True(t, o.await("1").Tools[0].Unknown)
	require.EqualValues(t, 1, calls.Load())
}
