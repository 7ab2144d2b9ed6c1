package worker_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/worker"
)

type quoteArgs struct {
	Fault  string `json:"fault" jsonschema:"What is wrong with the bike."`
	Wheels int    `json:"wheels,omitempty"`
}

const quoting = `
journeys:
  j:
    checkpoints:
      - {id: a, on_enter: [greet, quote], tools: [quote, later]}
tools:
  - {id: greet, type: function, store_response_as: greeting}
  - {id: quote, type: python, name: price, store_response_as: quote}
  - {id: later, type: function}
`

func TestFunctionTakesItsArgumentsFromItsType(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	prompts := make(chan string, 2)
	r.options.Director = model.Func(func(_ context.Context, req model.Request, _ func(string)) (model.Response, error) {
		prompts <- req.System
		return model.Response{Text: "{}"}, nil
	})
	w := r.worker(quoting)
	shared := r.parse(quoting)
	require.NoError(t, w.Load("book", shared))
	calls := make(chan worker.Call, 3)
	worker.Func(w, "greet", func(context.Context, worker.Call, struct{}) ([]int, error) { return []int{7}, nil })
	worker.Func(w, "price", func(_ context.Context, call worker.Call, args quoteArgs) (map[string]any, error) {
		calls <- call
		return map[string]any{"for": args.Fault, "price": 20 * args.Wheels}, nil
	})
	r.run(w)
	require.Empty(t, shared.Tool("quote").Args, "the loaded playbook is not changed")
	require.Contains(t, r.log.String(), "offstage generate")
	require.Contains(t, r.log.String(), "function=later")
	require.NotContains(t, r.log.String(), "function=price")

	s := r.start(wire.Values{"fault": "flat", "wheels": "2"})
	require.Equal(t, wire.ProviderLocal, s.opening.Tools[1].Provider)
	require.JSONEq(t, `{"for": "flat", "price": 40}`, s.data("quote"))
	call := <-calls
	require.Len(t, call.Key, 32)
	require.Equal(t, worker.Call{
		Session: s.ID(), Tool: "quote", Key: call.Key, Slots: map[string]any{"fault": "flat", "wheels": "2"},
		Results: map[string]worker.Result{"greeting": {OK: true, Data: []any{int64(7)}}},
	}, call)

	require.True(t, only(t, s.call("quote", wire.Values{"fault": "bent", "wheels": 1})).OK)
	require.Equal(t, "not sent: the arguments do not fit the tool's schema: wheels: the type must be \"integer\"",
		only(t, s.call("quote", wire.Values{"fault": "bent", "wheels": "a few"})).Error)
	require.Len(t, calls, 1)

	require.Empty(t, s.call("later", nil).Tools, "it has no implementation")
	s.send(wire.Input{Kind: wire.KindUtterance, Text: "How much?"})
	prompt := <-prompts
	require.Contains(t, prompt, "What is wrong with the bike.")
	require.NotContains(t, prompt, "later")

	worker.Func(w, "later", func(context.Context, worker.Call, map[string]any) (bool, error) { return true, nil })
	require.True(t, only(t, r.start(wire.Values{"fault": "flat"}).call("later", wire.Values{"any": 1})).OK)
}

func TestHowAFunctionFails(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	w := r.worker(`
journeys: {j: {checkpoints: [{id: a, tools: [try]}]}}
tools: [{id: try, type: function, timeout: 0.5}]`)
	worker.Func(w, "try", func(ctx context.Context, _ worker.Call, args struct {
		How   string `json:"how"`
		Small int8   `json:"small,omitempty"`
	}) (any, error) {
		switch args.How {
		case "panic":
			panic("no chain")
		case "exit":
			runtime.Goexit()
		case "status":
			return nil, fmt.Errorf("book: %w", &worker.StatusError{Status: 409})
		case "unknown":
			return nil, fmt.Errorf("%w: the bank hung up", worker.ErrUnknown)
		case "slow":
			<-ctx.Done()
			return nil, ctx.Err()
		case "stuck":
			<-t.Context().Done()
		case "channel":
			return make(chan int), nil
		}
		return nil, errors.New("out of stock")
	})
	r.run(w)
	s := r.start(nil)
	for how, want := range map[string]wire.ToolUse{
		"error":   {Error: "out of stock"},
		"panic":   {Error: "panic: no chain"},
		"exit":    {Error: "the function exited its goroutine"},
		"status":  {Error: "book: HTTP 409 Conflict", Status: 409},
		"unknown": {Error: "outcome unknown: the bank hung up", Unknown: true},
		"slow":    {Error: "outcome unknown: no answer within 500ms", Unknown: true},
		"stuck":   {Error: "outcome unknown: no answer within 500ms", Unknown: true},
		"channel": {Error: "outcome unknown: the function's answer is not JSON: json: unsupported type: chan int", Unknown: true},
	} {
		got := only(t, s.call("try", wire.Values{"how": how}))
		want.Name, want.Provider, want.MS = "try", wire.ProviderLocal, got.MS
		require.Equal(t, want, got, how)
	}
	require.Contains(t, r.log.String(), "function_test.go", "a panic's stack is logged")
}

func TestMiddlewareAndRunOnceCoverFunctions(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	w := r.worker(`
journeys: {j: {checkpoints: [{id: a, tools: [charge]}]}}
tools:
  - {id: charge, type: function, run_once: true}
  - {id: renew, type: function, store_response_as: login}
middleware: {on_status: 401, refresh_with: renew}`)
	var tries, charges atomic.Int32
	worker.Func(w, "renew", func(context.Context, worker.Call, struct{}) (map[string]string, error) {
		return map[string]string{"token": "planted-function-token"}, nil
	})
	worker.Func(w, "charge", func(_ context.Context, call worker.Call, _ struct{}) (string, error) {
		login, _ := call.Results["login"].Data.(map[string]any)
		switch {
		case tries.Add(1) == 1:
			return "", worker.ErrUnsent
		case login["token"] != "planted-function-token":
			return "", &worker.StatusError{Status: 401}
		}
		charges.Add(1)
		return "paid with planted-function-token", nil
	})
	r.run(w)
	s := r.start(nil)
	require.Equal(t, "not sent", only(t, s.call("charge", nil)).Error)
	require.Regexp(t, `charge \[local\] failed: HTTP 401.*\n.*renew \[local\] succeeded.*\n.*charge \[local\] succeeded`, s.call("charge", nil).ToolsUsed())
	require.True(t, only(t, s.call("charge", nil)).Recorded)
	require.EqualValues(t, 1, charges.Load())
	require.Equal(t, `"paid with ***"`, s.data("charge"))
	require.NotContains(t, s.history().String(), "planted-function-token")
}

func TestMisuseOfFuncPanics(t *testing.T) {
	w := newRig(t, nil).worker(quoting)
	fn := func(context.Context, worker.Call, struct{}) (int, error) { return 0, nil }
	worker.Func(w, "greet", fn)
	require.PanicsWithValue(t, "worker.Func greet: a function with that name is registered already; "+
		"if `offstage generate` wrote a stub for it beside your own code, delete the stub", func() { worker.Func(w, "greet", fn) })
	require.PanicsWithValue(t, "worker.Func n: its arguments must be a struct or a map; use struct{} for none", func() {
		worker.Func(w, "n", func(context.Context, worker.Call, int) (int, error) { return 0, nil })
	})
}
