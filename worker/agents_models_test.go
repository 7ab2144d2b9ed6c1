package worker_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

func TestAnAgentRefundsOnModelsThatReason(t *testing.T) {
	for _, spec := range []model.Spec{{Provider: model.Anthropic, Name: "claude-opus-5-5"}, {Provider: model.OpenAI, Name: "gpt-6-astra"}} {
		t.Run(spec.Name, func(t *testing.T) {
			t.Parallel()
			r, fake := newRig(t, nil), fakemodel.New(t, fakemodel.Obey)
			r.options.AgentModel = fake.Named(spec.Provider, spec.Name)
			calls := r.till(cashier, succeed)
			s := r.start(nil)
			require.Equal(t, []string{"Refunded A & B"}, s.decide(s.say(`refund {"order": "A & B"}`), wire.AllowOnce).Say)
			require.EqualValues(t, 1, calls.Load())
			require.Equal(t, 1, fake.Requests()[len(fake.Requests())-1].Reasoning)
		})
	}
}

func TestTheRootsAnswerIsHeardAsItIsWritten(t *testing.T) {
	const start = "Your ferry sails at nine. The code is hunter2222. "
	refund := []model.Call{{Name: "refund", Arguments: json.RawMessage(`{"order": 1}`)}}
	for name, test := range map[string]struct {
		first fakemodel.Reply
		rest  string
		calls int32
	}{
		"whole":      {fakemodel.Reply{Text: start + "Be early."}, "Be early.", 0},
		"broken off": {fakemodel.Reply{Text: start + "Be ear", Break: true}, "Bring a coat.", 0},
		"refused":    {fakemodel.Reply{Text: start + "Be ear", Calls: refund, Stop: fakemodel.Refused}, "Bring a coat.", 0},
		"a call":     {fakemodel.Reply{Text: start + "Let me see.", Calls: refund}, "Let me see. Bring a coat.", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, begun := newRig(t, nil), make(chan struct{})
			var asked atomic.Int32
			test.first.Midway = func() {
				select {
				case <-begun:
				case <-r.ctx.Done():
				}
			}
			r.options.AgentModel = fakemodel.New(t, func(fakemodel.Request) fakemodel.Reply {
				if asked.Add(1) == 1 {
					return test.first
				}
				return fakemodel.Reply{Text: "Bring a coat."}
			}).Model(model.OpenAI)
			calls := r.till(strings.Replace(cashier, "[refund]", "[refund], auto: true", 1), succeed)
			s := r.start(wire.Values{"password": "hunter2222"})

			const early = "Your ferry sails at nine. The code is. "
			heard, letGo := "", sync.OnceFunc(func() { close(begun) })
			result, err := talker.New(talker.Options{}).Reply(r.ctx, s.Session, wire.Input{Text: "When?"}, func(p talker.Piece) error {
				if p.Kind != talker.Filler {
					heard += p.Text
				}
				if heard == early {
					letGo()
				}
				return nil
			})
			require.NoError(t, err)
			require.Equal(t, early+test.rest, heard)
			require.Equal(t, strings.Fields(heard), strings.Fields(result.Text))
			require.Equal(t, test.calls, calls.Load())

			view, err := s.Speech(r.ctx)
			require.NoError(t, err)
			require.Empty(t, view.Unsaid)
			require.Empty(t, view.Partial)
			signals := 0
			for _, event := range s.history().Events {
				if signal := event.GetWorkflowExecutionSignaledEventAttributes(); signal.GetSignalName() == "offstage.Words" {
					stored, _ := proto.Marshal(signal)
					require.NotContains(t, string(stored), "ferry")
					signals++
				}
			}
			require.NotZero(t, signals)
		})
	}
}

func TestAnotherWorkerGoesOnFromTheWordsThatWereReleased(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.options.StopTimeout = time.Millisecond
	r.options.AgentModel = model.Func(func(ctx context.Context, _ model.Request, onText func(string)) (model.Response, error) {
		onText("It sails at nine. Be")
		<-ctx.Done()
		return model.Response{}, ctx.Err()
	})
	file := strings.Replace(cashier, "[refund]", "[]", 1)
	stop := r.run(r.worker(file))
	s := r.start(nil)
	id, err := s.Signal(r.ctx, wire.Input{Kind: wire.KindUtterance, Text: "When?"})
	require.NoError(t, err)
	for _, err := range s.Changes(r.ctx) {
		require.NoError(t, err)
		if view, _ := s.Speech(r.ctx); view.Partial == "It sails at nine. " {
			break
		}
	}
	stop()

	r.options.AgentModel = model.Func(func(_ context.Context, req model.Request, _ func(string)) (model.Response, error) {
		if len(req.Messages) == 1 {
			return model.Response{Text: "It sails at ten."}, nil
		}
		return model.Response{Text: "Be early."}, nil
	})
	r.run(r.worker(file))
	turn, err := s.Await(r.ctx, id)
	require.NoError(t, err)
	require.Equal(t, []string{"It sails at nine.", "Be early."}, turn.Say)
}

func TestAPlaybooksModelsFallBackAndReasonLeast(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	fake := fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
		switch {
		case req.Model == "down":
			return fakemodel.Reply{Status: http.StatusUnauthorized}
		case req.Schema != nil:
			return fakemodel.Reply{Text: `<think>They are leaving.</think> So: {"advance": "j.bye"}`}
		}
		return fakemodel.Reply{Text: "<think>I should stall.</think>\nOf course."}
	})
	r.options.OpenModel = func(spec model.Spec) (model.Model, error) { return fake.Named(spec.Provider, spec.Name), nil }
	r.run(r.worker(`
llm: {provider: groq, model: down, fallback: {provider: cerebras, model: up}}
journeys:
  j:
    checkpoints:
      - {id: ask, advance_when: [{when: The caller says goodbye, to: j.bye}]}
      - {id: bye, terminal: true, say_verbatim: Goodbye.}
`))
	s := r.start(nil)
	result, err := talker.New(talker.Options{Open: r.options.OpenModel}).Speak(r.ctx, s.Session, func(talker.Piece) error { return nil })
	require.NoError(t, err)
	require.Equal(t, "Of course.", result.Text)
	require.Equal(t, "j.bye", s.say("Bye.").Checkpoint)
	require.Len(t, fake.Requests(), 4)
	for _, req := range fake.Requests() {
		require.Equal(t, model.EffortNone, req.Effort)
	}
}
