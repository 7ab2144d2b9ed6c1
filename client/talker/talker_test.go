package talker_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

func TestMain(m *testing.M) { testserver.Main(m) }

const book = `
guidelines: {talker_model: openai/small}
policies: {hold_timeout: 0.1, hold_line: Bear with me.}
journeys:
  j:
    checkpoints:
      - id: ask
        gate: soft
        slots: {day: {}}
        advance_when: [{when: They agree, to: j.confirm}]
      - {id: confirm, advance_when: [{when: They agree, to: j.pay}]}
      - {id: pay, pipeline: pay, advance_when: [{when: pipeline.ok, judge: expr, to: j.done}]}
      - {id: done, terminal: true, say_verbatim: Paid.}
tools: [{id: pay, type: python}]
pipelines: [{id: pay, steps: [{tool: pay}]}]
`

// start opens a session whose tool waits for paid to be closed.
func start(t *testing.T, paid chan struct{}) *client.Session {
	t.Parallel()
	id, key := testserver.TaskQueue(t), worker.NewKey()
	w, err := worker.New(testserver.Client(t), worker.Options{TaskQueue: id, Key: key, StopTimeout: time.Second})
	require.NoError(t, err)
	worker.Func(w, "pay", func(ctx context.Context, _ worker.Call, _ struct{}) (bool, error) {
		select {
		case <-paid:
		case <-ctx.Done():
		}
		return true, nil
	})
	p, diagnostics := playbook.Parse("book.yaml", []byte(book))
	require.NoError(t, diagnostics.Err())
	require.NoError(t, w.Load("book", p))
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	c, err := client.New(testserver.Client(t), client.Options{TaskQueue: id, Key: key})
	require.NoError(t, err)
	_, err = c.Start(t.Context(), id, "book", nil)
	require.NoError(t, err)
	return c.Session(id)
}

var asksTheDay = model.Func(func(_ context.Context, _ model.Request, onText func(string)) (model.Response, error) {
	onText("Which ")
	onText("day?")
	return model.Response{Text: "Which day?"}, nil
})

func ignore(talker.Piece) error { return nil }

// settled returns the view once every input so far has been applied.
func settled(t *testing.T, s *client.Session) wire.Speech {
	_, err := s.Send(t.Context(), wire.Input{Kind: wire.KindSummary})
	require.NoError(t, err)
	view, err := s.Speech(t.Context())
	require.NoError(t, err)
	return view
}

func TestSpeakSaysWhatAHeldTurnLedTo(t *testing.T) {
	paid := make(chan struct{})
	s, talk := start(t, paid), talker.New(talker.Options{Settle: -1})
	_, err := s.Send(t.Context(), wire.Input{Kind: wire.KindUtterance, Verdict: &wire.Verdict{Advance: "j.confirm"}})
	require.NoError(t, err)

	var last talker.Piece
	result, err := talk.Reply(t.Context(), s, wire.Input{ID: "yes", Text: "yes", Verdict: &wire.Verdict{Advance: "j.pay"}}, func(p talker.Piece) error {
		last = p
		return nil
	})
	require.NoError(t, err)
	require.Equal(t, talker.Result{Input: "yes", Held: true}, result)
	require.Equal(t, talker.Piece{Kind: talker.Hold, Text: "Bear with me."}, last)

	close(paid)
	for result.Held {
		result, err = talk.Speak(t.Context(), s, ignore)
		require.NoError(t, err)
	}
	require.Equal(t, talker.Result{Text: "Paid.", Ended: true, Action: &wire.Action{Kind: wire.ActionHangup}}, result)
}

func TestAskingForWhatWasJustGivenIsRepaired(t *testing.T) {
	s := start(t, nil)
	var opened model.Spec
	talk := talker.New(talker.Options{Open: func(spec model.Spec) (model.Model, error) {
		opened = spec
		return asksTheDay, nil
	}})
	result, err := talk.Reply(t.Context(), s, wire.Input{Text: "Monday", Verdict: &wire.Verdict{Slots: wire.Values{"day": "Monday"}}}, ignore)
	require.NoError(t, err)
	require.Equal(t, "Which day?", result.Text)
	require.Equal(t, "openai/small", opened.String())
	require.Contains(t, settled(t, s).System, "You already know day")
}

func TestACutReportsOnlyWhatWasSaid(t *testing.T) {
	s, cutIn := start(t, nil), errors.New("the caller cut in")
	in := wire.Input{Text: "hello", Verdict: &wire.Verdict{}}
	_, err := talker.New(talker.Options{Model: asksTheDay}).Reply(t.Context(), s, in, func(p talker.Piece) error {
		if p.Text == "day?" {
			return cutIn
		}
		return nil
	})
	require.ErrorIs(t, err, cutIn)
	require.Equal(t, []wire.Message{{Role: wire.RoleUser, Content: "hello"}, {Role: wire.RoleAssistant, Content: "Which"}}, settled(t, s).Messages)
}

func TestWordsThatAreCutInOnStillReachTheSession(t *testing.T) {
	s := start(t, nil)
	ctx, cutIn := context.WithCancel(t.Context())
	cutIn()
	_, err := talker.New(talker.Options{Model: asksTheDay}).Reply(ctx, s, wire.Input{Text: "hello", Verdict: &wire.Verdict{}}, ignore)
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, []wire.Message{{Role: wire.RoleUser, Content: "hello"}}, settled(t, s).Messages)
}
