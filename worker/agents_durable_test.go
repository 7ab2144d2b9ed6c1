package worker_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/worker"
)

const cashier = `
system: {name: Till}
tools: {refund: null}
agents: {till: {tools: [refund]}}
graph: {till: null}
`

// till runs a file whose refund tool does as refund says, and counts its calls.
func (r *rig) till(file string, refund func(nth int32) error) (calls *atomic.Int32) {
	calls = new(atomic.Int32)
	w := r.worker(file)
	worker.Func(w, "refund", func(_ context.Context, _ worker.Call, args map[string]any) (string, error) {
		return fmt.Sprint("Refunded ", args["order"]), refund(calls.Add(1))
	})
	r.run(w)
	return calls
}

func succeed(int32) error { return nil }

var hangUp = wire.Input{Kind: wire.KindEnd}

// resetToTheStart resets as the Temporal UI does, applying every input again unless told not to.
func (s session) resetToTheStart(exclude ...enumspb.ResetReapplyExcludeType) {
	s.r.Helper()
	for _, event := range s.history().Events {
		if event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			_, err := testserver.Client(s.r).ResetWorkflowExecution(s.r.ctx, &workflowservice.ResetWorkflowExecutionRequest{
				Namespace: "default", WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: s.ID()}, RequestId: uuid.NewString(),
				WorkflowTaskFinishEventId: event.GetEventId(), ResetReapplyExcludeTypes: exclude,
			})
			require.NoError(s.r, err)
			return
		}
	}
}

func TestAResetNeverResendsACall(t *testing.T) {
	for name, file := range map[string]string{"granted": cashier, "auto": strings.Replace(cashier, "[refund]", "[refund], auto: true", 1)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, nil)
			r.obeyed()
			calls := r.till(file, succeed)
			s := r.start(nil)
			if turn := s.say(`refund {"order": 1}`); name == "granted" {
				s.decide(turn, wire.AllowForSession)
			}
			last := s.say(`refund {"order": 1}`)
			require.EqualValues(t, 2, calls.Load())

			s.resetToTheStart()
			again, err := s.Await(r.ctx, last.ID)
			require.NoError(t, err)
			assert.True(t, only(t, again).Recorded)
			assert.Contains(t, again.Say[0], "Refunded 1")
			assert.EqualValues(t, 2, calls.Load())
			s.send(hangUp)
			_, err = s.Result(r.ctx)
			require.NoError(t, err)
		})
	}
}

func TestADecisionThatAResetBringsBackApprovesNoOtherCall(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	var order atomic.Int32
	r.options.AgentModel = fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
		if last := &req.Messages[len(req.Messages)-1]; last.Role == model.RoleUser {
			last.Content = fmt.Sprintf(`refund {"order": %d}`, order.Add(1))
		}
		return fakemodel.Obey(req)
	}).Model(model.Anthropic)
	calls := r.till(cashier, succeed)
	s := r.start(nil)
	asked := s.say("Refund it.")
	decided := s.decide(asked, wire.AllowOnce)

	s.resetToTheStart()
	turn, err := s.Await(r.ctx, decided.ID)
	require.NoError(t, err)
	assert.JSONEq(t, `{"order": 2}`, string(turn.Approval.Arguments))
	assert.EqualValues(t, 1, calls.Load())
	s.send(hangUp)
	_, err = s.Result(r.ctx)
	require.ErrorIs(t, err, client.ErrFailed)
	require.ErrorContains(t, err, asked.Approval.ID+" succeeded before a reset")
}

func TestAnUnknownOutcomeFailsTheSessionUntilItIsResent(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	fake := r.obeyed()
	calls := r.till(cashier, func(nth int32) error {
		if nth == 1 {
			return worker.ErrUnknown
		}
		return nil
	})
	s := r.start(nil)
	asked := s.say(`refund {"order": 1}`)
	assert.Contains(t, s.decide(asked, wire.AllowOnce).Say[0], "may have been carried out")
	s.send(hangUp)
	_, err := s.Result(r.ctx)
	require.ErrorIs(t, err, client.ErrFailed)
	require.ErrorContains(t, err, "--resend "+asked.Approval.ID)

	turn, err := s.Reset(r.ctx, client.ResetOptions{})
	require.NoError(t, err)
	assert.True(t, only(t, turn).Unknown && only(t, turn).Recorded)
	assert.EqualValues(t, 1, calls.Load())

	turn, err = s.Reset(r.ctx, client.ResetOptions{Resend: []string{asked.Approval.ID}})
	require.NoError(t, err)
	assert.Equal(t, []string{"Refunded 1"}, turn.Say)
	assert.Len(t, fake.Requests(), 4, "the model chose the call once, and was told three results")
	s.send(hangUp)
	_, err = s.Result(r.ctx)
	require.NoError(t, err)
}

// The fake model fails the test if any request holds a call with no answer.
func TestSpeakingDuringASlowToolOrModel(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	slow, release := make(chan struct{}), make(chan struct{})
	stall := func() {
		slow <- struct{}{}
		<-release
	}
	fake := fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
		if req.LastUser() == "Think." {
			stall()
		}
		return fakemodel.Obey(req)
	})
	r.options.AgentModel = fake.Model(model.OpenAI)
	r.till(strings.Replace(cashier, "[refund]", "[refund], auto: true", 1), func(int32) error { stall(); return nil })
	s := r.start(nil)

	for _, text := range []string{`refund {"order": 1}`, "Think."} {
		_, err := s.Signal(r.ctx, wire.Input{Kind: wire.KindUtterance, Text: text})
		require.NoError(t, err)
		<-slow
		asked := len(fake.Requests())
		id, err := s.Signal(r.ctx, wire.Input{Kind: wire.KindUtterance, Text: "Hello?"})
		require.NoError(t, err)
		speech, err := s.Speech(r.ctx)
		require.NoError(t, err)
		assert.True(t, speech.Busy && speech.Agents)
		assert.Equal(t, []wire.Message{{Role: wire.RoleUser, Content: text}, {Role: wire.RoleUser, Content: "Hello?"}}, speech.Messages[len(speech.Messages)-2:])
		state, err := s.State(r.ctx)
		require.NoError(t, err)
		assert.True(t, state.Busy)
		assert.Len(t, fake.Requests(), asked)

		release <- struct{}{}
		turn, err := s.Await(r.ctx, id)
		require.NoError(t, err)
		assert.Equal(t, []string{"Hello?"}, turn.Say)
	}
}

func TestAnAgentsHistoryGrowsLinearly(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	// Random words, so that compression cannot hide a conversation that is stored again.
	words := func() string { return rand.Text() + " " + rand.Text() + " " + rand.Text() }
	r.options.AgentModel = model.Func(func(context.Context, model.Request, func(string)) (model.Response, error) {
		return model.Response{Text: words()}, nil
	})
	r.till(cashier, succeed)
	s := r.start(nil)
	first, err := s.Describe(r.ctx)
	require.NoError(t, err)
	for range 200 {
		s.say(words())
	}

	var quarters [4]int
	turns := -1 // the first update is the start
	for it := testserver.Client(t).GetWorkflowHistory(r.ctx, s.ID(), first.FirstRunID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); it.HasNext() && turns < 200; {
		event, err := it.Next()
		require.NoError(t, err)
		quarters[max(turns, 0)/50] += proto.Size(event)
		if event.GetWorkflowExecutionUpdateCompletedEventAttributes() != nil {
			turns++
		}
	}
	require.Equal(t, 200, turns)
	t.Logf("bytes of history in each 50 turns: %v", quarters)
	assert.InEpsilon(t, quarters[1], quarters[3], 0.02)
}

func TestAResetThatCouldRepeatAnAgentsWriteIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.options.AgentModel = fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
		if last := req.Messages[len(req.Messages)-1]; last.IsError || strings.HasPrefix(last.Content, "Tool error") {
			return fakemodel.Reply{Calls: []model.Call{{Name: "refund", Arguments: []byte(`{"order": 2}`)}}}
		}
		return fakemodel.Obey(req)
	}).Model(model.OpenAI)
	calls := r.till(strings.Replace(cashier, "[refund]", "[refund], auto: true", 1), func(nth int32) error {
		if nth == 1 {
			return worker.ErrUnknown
		}
		return nil
	})
	s := r.start(nil)
	s.say("Hello.")
	_, err := s.Reset(r.ctx, client.ResetOptions{FromStart: true})
	require.NoError(t, err, "nothing has been sent")

	require.Equal(t, []string{"Refunded 2"}, s.say(`refund {"order": 1}`).Say)
	state, err := s.State(r.ctx)
	require.NoError(t, err)
	for _, resend := range [][]string{nil, {state.Failures[0].Claim}} {
		_, err = s.Reset(r.ctx, client.ResetOptions{FromStart: true, Resend: resend})
		require.ErrorIs(t, err, client.ErrWouldRepeat)
		_, err = s.Reset(r.ctx, client.ResetOptions{Resend: resend})
		require.ErrorIs(t, err, client.ErrWouldForget)
	}
	assert.EqualValues(t, 2, calls.Load())
}

func TestAnAgentsUnknownOutcomeIsResolvedOrDismissed(t *testing.T) {
	operator := client.Operator{By: "ops", Reason: "seen in the ledger"}
	resolve := func(wentThrough bool) func(session) error {
		return func(s session) error {
			_, err := s.Resolve(s.r.ctx, "refund", client.Resolution{WentThrough: wentThrough, Operator: operator})
			return err
		}
	}
	for name, c := range map[string]struct {
		settle func(session) error
		closed bool
		calls  int
	}{
		"went through":     {resolve(true), true, 1},
		"did not":          {resolve(false), true, 2},
		"dismissed":        {func(s session) error { return s.Dismiss(s.r.ctx, operator) }, true, 1},
		"while it is open": {func(s session) error { return s.Dismiss(s.r.ctx, operator) }, false, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, nil)
			r.obeyed()
			calls := r.till(strings.Replace(cashier, "[refund]", "[refund], auto: true", 1), func(nth int32) error {
				if nth == 1 {
					return worker.ErrUnknown
				}
				return nil
			})
			s := r.start(nil)
			s.say(`refund {"order": 1}`)
			if c.closed {
				s.send(hangUp)
				_, err := s.Result(r.ctx)
				require.ErrorIs(t, err, client.ErrFailed)
			}
			require.NoError(t, c.settle(s))
			_, err := s.Settled(r.ctx)
			require.NoError(t, err)
			events, err := s.Events(r.ctx, 0)
			require.NoError(t, err)
			assert.Regexp(t, "by ops.*: seen in the ledger", fmt.Sprint(events.Events))
			if !c.closed || c.calls == 2 {
				s.send(hangUp)
			}
			_, err = s.Result(r.ctx)
			require.NoError(t, err)
			assert.EqualValues(t, c.calls, calls.Load())
		})
	}
}
