package worker_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/metricstest"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/worker"
)

// monitored runs book on a worker whose metrics can be read, and which logs at debug level.
func (r *rig) monitored(book string) *metricstest.Page {
	page := metricstest.New(r)
	c, err := temporal.Dial(temporal.Options{HostPort: testserver.Address(r), Logger: slog.New(slog.DiscardHandler), MetricsHandler: page.Handler})
	require.NoError(r, err)
	r.Cleanup(c.Close)
	r.options.Logger = slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	w, err := worker.New(c, r.options)
	require.NoError(r, err)
	require.NoError(r, w.Load("book", r.parse(book)))
	r.run(w)
	return page
}

func answering(text string, err error) model.Model {
	return model.Func(func(context.Context, model.Request, func(string)) (model.Response, error) {
		return model.Response{Text: text}, err
	})
}

const (
	listens = `journeys: {j: {checkpoints: [{id: ask, advance_when: [{when: done, to: j.end}]}, {id: end, terminal: true}]}}`
	till    = `system: {name: Till}
defaults: {model: {provider: openai, name: first, fallback: {provider: openai, name: second}}}
agents: {till: {description: Help.}}
graph: {till: null}`
)

var hello = wire.Input{Kind: wire.KindUtterance, Text: "my own words"}

func TestToolsAreLoggedAndCountedByPlaybook(t *testing.T) {
	for _, dispatch := range []worker.Dispatch{worker.Fast, worker.Plain} {
		t.Run(string(dispatch), func(t *testing.T) {
			t.Parallel()
			backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if req.Method == http.MethodPost {
					w.WriteHeader(http.StatusConflict)
				}
				_, _ = io.WriteString(w, `{"message": "seen `+req.Header.Get("Authorization")+`"}`)
			}))
			t.Cleanup(backend.Close)
			r := newRig(t, map[string]string{"API": backend.URL})
			r.options.Dispatch = dispatch
			page := r.monitored(`env: {API: "${API}", TOKEN: planted-token}
journeys: {j: {checkpoints: [{id: ask, on_enter: [look, look_again, hold]}]}}
tools:
  - {id: look, url: "{{ env.API }}/a"}
  - {id: look_again, url: "{{ env.API }}/b"}
  - {id: hold, method: POST, url: "{{ env.API }}/c", headers: {Authorization: "Bearer {{ env.TOKEN }}"}}`)
			s := r.start(nil)

			page.Await(2, "offstage_tool_calls_total", "playbook=book", "outcome=ok")
			page.Await(1, "offstage_tool_latency_seconds_count", "playbook=book", "tool=hold", "outcome=failed")
			page.Await(1, "offstage_turns_total", "playbook=book")
			log := r.log.String()
			require.Regexp(t, `level=DEBUG msg="A tool succeeded" session=`+s.ID()+` playbook=book tool=look_again outcome=ok status=200 ms=\d+\n`, log)
			require.Regexp(t, `level=WARN msg="A tool failed" session=`+s.ID()+` playbook=book tool=hold outcome=failed status=409 ms=\d+ error=`, log)
			require.NotContains(t, log, "planted-token")
			require.NotContains(t, page.Text(), `="`+s.ID()+`"`)
		})
	}
}

func TestADirectorsOutageIsLoggedAndCounted(t *testing.T) {
	for name, c := range map[string]struct {
		director model.Model
		outcome  string
	}{
		"up":       {answering("{}", nil), "ok"},
		"down":     {answering("", errors.New("overloaded")), "failed"},
		"rambling": {answering("Well.", nil), "failed"},
		"none":     {nil, "no_model"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, nil)
			r.options.Director = c.director
			page := r.monitored(listens)
			s := r.start(nil)
			s.send(hello)
			page.Await(1, "offstage_model_calls_total", "playbook=book", "role=director", "outcome="+c.outcome)
			if c.outcome == "ok" {
				require.NotContains(t, r.log.String(), "A model failed")
			} else {
				require.Regexp(t, `level=WARN msg="A model failed" session=`+s.ID()+` playbook=book role=director .*outcome=`+c.outcome, r.log.String())
			}
			require.NotContains(t, r.log.String(), hello.Text)
		})
	}
}

func TestAFallbackDoesNotHideAnOutage(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.options.OpenModel = func(spec model.Spec) (model.Model, error) {
		if spec.Name == "first" {
			return answering("", errors.New("refused planted-token")), nil
		}
		return answering("Hello.", nil), nil
	}
	page := r.monitored(till)
	require.Equal(t, []string{"Hello."}, r.start(wire.Values{"auth_token": "planted-token"}).send(hello).Say)
	for _, outcome := range []string{"failed", "ok"} {
		page.Await(1, "offstage_model_calls_total", "playbook=book", "role=agent", "outcome="+outcome)
	}
	require.Regexp(t, `msg="A model failed" .*role=agent .*error="refused \*\*\*"`, r.log.String())
}

func TestMissingModel(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.options.OpenModel = func(spec model.Spec) (model.Model, error) {
		if spec.Name == "first" {
			return answering("", errors.New("it must not be called")), nil
		}
		return nil, errors.New("set the key")
	}
	missing := func(book string) error { return r.worker(book).MissingModel("book") }
	require.ErrorContains(t, missing(listens), "no Director is named")
	require.ErrorContains(t, missing(listens+"\nllm: {provider: openai, model: second}"), "set the key")
	require.ErrorContains(t, missing(till), "till: set the key")
	require.NoError(t, missing(listens+"\nllm: {provider: openai, model: first}"))
	require.NoError(t, missing(`journeys: {j: {checkpoints: [{id: a, auto: true, advance_when: [{when: said, to: j.b}]}, {id: b, terminal: true}]}}`))

	r.options.Director, r.options.AgentModel = answering("", nil), answering("", nil)
	require.NoError(t, missing(listens))
	require.NoError(t, missing(till))
}
