package workflows_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities/attempt"
)

// newPair is a cluster with no eager activities at its worst: one worker, which
// connects by the relay, runs the session, and another gets every activity.
func newPair(t *testing.T, by relay) *rig {
	r := newRig(t, chain, func(r *rig) { r.workerClient = r.dial(sessionsOnly(by)) })
	t.Cleanup(r.startWorkerOn(r.dial(activitiesOnly(directly))).Stop)
	r.start()
	return r
}

func directly(_ context.Context, _ any, send func() error) error { return send() }

func sessionsOnly(by relay) relay {
	return func(ctx context.Context, request any, send func() error) error {
		switch request := request.(type) {
		case *workflowservice.PollActivityTaskQueueRequest:
			return noTask(ctx)
		case *workflowservice.RespondWorkflowTaskCompletedRequest:
			for _, command := range request.GetCommands() {
				if schedule := command.GetScheduleActivityTaskCommandAttributes(); schedule != nil {
					schedule.RequestEagerExecution = false
				}
			}
		}
		return by(ctx, request, send)
	}
}

func activitiesOnly(by relay) relay {
	return func(ctx context.Context, request any, send func() error) error {
		if _, ok := request.(*workflowservice.PollWorkflowTaskQueueRequest); ok {
			return noTask(ctx)
		}
		return by(ctx, request, send)
	}
}

// noTask stands in for a poll that gets nothing.
func noTask(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-time.After(100 * time.Millisecond):
	}
	return status.Error(codes.DeadlineExceeded, "no task")
}

func (r *rig) requireEachSentOnce(turn wire.Turn) {
	r.Helper()
	r.requireAllOK(turn, "find", "price", "order")
	for _, path := range []string{"/find", "/price", "/order"} {
		require.Len(r, r.seen(path), 1, path)
	}
}

func TestAnotherWorkerWaitsForThePermitsHolder(t *testing.T) {
	t.Parallel()
	var beats atomic.Int32
	r := newPair(t, func(_ context.Context, request any, send func() error) error {
		if _, ok := request.(*workflowservice.RecordActivityTaskHeartbeatByIdRequest); ok {
			beats.Add(1)
		}
		return send()
	})
	release := r.hold("/order")
	r.signal(goTo("all", "1"))
	r.eventually("the POST outlasts a heartbeat timeout", func() bool {
		return time.Duration(beats.Load()-1)*attempt.HeartbeatInterval >= attempt.HeartbeatTimeout
	})
	release()
	r.requireEachSentOnce(r.await("1"))
}

func TestHolderSendsThoughWordOfItsPermitWasLost(t *testing.T) {
	t.Parallel()
	var answers atomic.Int32
	r := newPair(t, func(_ context.Context, request any, send func() error) error {
		err := send()
		if _, ok := request.(*workflowservice.RespondActivityTaskCompletedByIdRequest); ok && answers.Add(1) == 2 {
			return status.Error(codes.Unavailable, "the response was lost")
		}
		return err
	})
	r.requireEachSentOnce(r.send(goTo("all", "1")))
}

func TestHolderDeliversThoughItMayNotDescribeTheSession(t *testing.T) {
	t.Parallel()
	r := newPair(t, func(_ context.Context, request any, send func() error) error {
		if _, ok := request.(*workflowservice.DescribeWorkflowExecutionRequest); ok {
			return status.Error(codes.ResourceExhausted, "namespace rate limit exceeded")
		}
		return send()
	})
	r.requireEachSentOnce(r.send(goTo("all", "1")))
}

func TestStoppingWorkerOutwaitsLostTasksToDeliver(t *testing.T) {
	var losing atomic.Bool
	r := newRig(t, chain, func(r *rig) {
		r.workerClient = r.through(func(_ context.Context, request any) error {
			if _, ok := request.(*workflowservice.RespondWorkflowTaskCompletedRequest); ok && losing.Load() {
				return status.Error(codes.InvalidArgument, "lost on the way")
			}
			return nil
		})
	})
	r.start()
	release := r.hold("/price")
	r.signal(goTo("all", "1"))
	r.eventually("the activity before", func() bool { return slices.Contains(r.dispatched(), "price") })
	losing.Store(true)
	release()
	r.awaitRequest("/order")
	time.AfterFunc(attempt.HeartbeatTimeout+time.Second, func() { losing.Store(false) })
	r.restartWorker()
	r.requireEachSentOnce(r.await("1"))
}

// boundCodec ties an activity's payloads to its type, as associated data would.
type boundCodec struct{ activity string }

func (boundCodec) WithSerializationContext(c converter.SerializationContext) converter.PayloadCodec {
	a, _ := c.(converter.ActivitySerializationContext)
	return boundCodec{a.ActivityType}
}

func (c boundCodec) Encode(in []*commonpb.Payload) (out []*commonpb.Payload, _ error) {
	for _, p := range in {
		p = proto.CloneOf(p)
		p.Metadata["activity"] = []byte(c.activity)
		out = append(out, p)
	}
	return out, nil
}

func (c boundCodec) Decode(in []*commonpb.Payload) ([]*commonpb.Payload, error) {
	for _, p := range in {
		if got := string(p.GetMetadata()["activity"]); got != c.activity {
			return nil, fmt.Errorf("encoded for %q, and decoded for %q", got, c.activity)
		}
	}
	return in, nil
}

func TestDeliveryGivesACodecItsContext(t *testing.T) {
	t.Parallel()
	r := newRig(t, chain, func(r *rig) {
		r.workerClient = r.dial(func(_ context.Context, _ any, send func() error) error { return send() }, boundCodec{})
	})
	r.start()
	r.requireEachSentOnce(r.send(goTo("all", "1")))
}

func TestCallSentAheadInVainFailsTheSession(t *testing.T) {
	for name, c := range map[string]struct{ permit, altered, want string }{
		"another tool":    {`"tool":"order"`, `"tool":"refund"`, "refund was sent ahead"},
		"another request": {`"fingerprint":"`, `"fingerprint":"other`, "order was sent ahead"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, chain, func(r *rig) {
				r.options.StopTimeout = time.Second // that call's answer has nowhere to go
				r.workerClient = r.through(func(_ context.Context, request any) error {
					if answer, ok := request.(*workflowservice.RespondActivityTaskCompletedByIdRequest); ok {
						result := answer.GetResult().GetPayloads()[0]
						result.Data = bytes.Replace(result.GetData(), []byte(c.permit), []byte(c.altered), 1)
					}
					return nil
				})
			})
			r.start()
			r.send(goTo("all", "1"))
			r.signal(wire.Input{Kind: wire.KindEnd})
			_, err := r.session.Result(r.ctx)
			require.ErrorIs(t, err, client.ErrFailed)
			require.ErrorContains(t, err, c.want)
		})
	}
}

// The worker that takes the task over lacks the permit.
func TestHolderSpeaksUpWhenItsWorkflowTaskIsLost(t *testing.T) {
	for name, c := range map[string]struct {
		holds  string
		stored bool
	}{
		"with the answer":        {"LocalActivity", false},
		"after storing a permit": {"offstage.Commit", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var losing, lost atomic.Bool
			r := newRig(t, chain, func(r *rig) {
				r.workerClient = r.dial(func(ctx context.Context, request any, send func() error) error {
					switch request := request.(type) {
					case *workflowservice.PollWorkflowTaskQueueRequest, *workflowservice.PollActivityTaskQueueRequest:
						if lost.Load() {
							return noTask(ctx)
						}
					case *workflowservice.RespondWorkflowTaskCompletedRequest:
						if strings.Contains(request.String(), c.holds) && losing.CompareAndSwap(true, false) {
							if lost.Store(true); c.stored {
								_ = send()
							}
							return status.Error(codes.InvalidArgument, "lost on the way")
						}
					}
					return send()
				})
			})
			r.start()
			r.quickly("post", "order")
			calls := len(r.seen("/order"))
			losing.Store(true)
			r.signal(goTo("post", "1"))
			r.eventually("the task is lost", lost.Load)
			t.Cleanup(r.startWorkerOn(r.temporal).Stop)
			r.requireAllOK(r.await("1"), "order")
			require.Len(t, r.seen("/order"), calls+1)
		})
	}
}
