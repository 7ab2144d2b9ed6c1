package worker_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

// obeyed gives all of a rig's agents a real client of a model that does as the caller says.
func (r *rig) obeyed() *fakemodel.Server {
	fake := fakemodel.New(r.T, fakemodel.Obey)
	r.options.AgentModel = fake.Model(model.OpenAI)
	return fake
}

func (s session) say(text string) wire.Turn {
	s.r.Helper()
	return s.send(wire.Input{Kind: wire.KindUtterance, Text: text})
}

func (s session) decide(asked wire.Turn, decision wire.Decision) wire.Turn {
	s.r.Helper()
	require.NotNil(s.r, asked.Approval, "%+v", asked)
	return s.send(wire.Input{Kind: wire.KindApproval, Name: asked.Approval.ID, Text: string(decision)})
}

// accounts is an MCP server whose one tool answers with the Authorization that it got.
func accounts(t *testing.T) *httptest.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "accounts"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "get_accounts"}, func(_ context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		text := "Checking: 12.50" + strings.TrimPrefix(req.Extra.Header.Get("Authorization"), "Bearer")
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	})
	backend := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(backend.Close)
	return backend
}

func TestExtrasStarterRuns(t *testing.T) {
	const starter = "../../shared/corpus/extra/starter/agents.yaml"
	if _, err := os.Stat(starter); err != nil {
		t.Skip("Extra's starter is not beside the checkout")
	}
	t.Parallel()
	p, found := playbook.Load(starter)
	require.Empty(t, found.String())
	p.MCPs[0].URL = accounts(t).URL // the file's fixed port may be in use
	r := newRig(t, nil)
	fake := r.obeyed()
	w, err := worker.New(testserver.Client(t), r.options)
	require.NoError(t, err)
	require.NoError(t, w.Load("book", p))
	var blocked atomic.Int32
	worker.Func(w, p.Tools[0].ID, func(_ context.Context, _ worker.Call, card struct {
		Digits string `json:"digits"`
	}) (string, error) {
		blocked.Add(1)
		return "Blocked " + card.Digits, nil
	})
	for _, id := range []string{"customer_name", "bank_name", "today"} {
		w.Resolver(id, func(context.Context, worker.Entry) (string, error) { return "<" + id + ">", nil })
	}
	for _, h := range p.Agents.Hooks {
		w.Hook(h.Name, func(context.Context, *worker.Event) error { return nil })
	}
	r.run(w)

	s := r.start(nil)
	turn := s.say("accounts_router>balance_agent>get_accounts {}")
	assert.Equal(t, []string{"Checking: 12.50"}, turn.Say)
	assert.Equal(t, "bank_core", only(t, turn).Server)
	assert.Contains(t, fake.Requests()[2].System, "<customer_name>")

	turn = s.say(`support_router>card_agent>block_card {"digits": "4821"}`)
	assert.Zero(t, blocked.Load())
	assert.Equal(t, []string{"Blocked 4821"}, s.decide(turn, wire.AllowOnce).Say)
	assert.Equal(t, []string{"Unknown tool: block_card"}, s.say(`accounts_router>balance_agent>block_card {"digits": "4821"}`).Say)
	assert.EqualValues(t, 1, blocked.Load())
}

const teller = `
system: {name: Bank}
mcps: {core: {url: "${CORE}", auth: true}}
tools: {close: null, unused: null}
resolvers: {bank: {scope: shared}, greeting: null}
agents:
  teller: {description: "{{greeting}}", resolvers: [bank, greeting], tools: [close], mcps: [core], auto: true, protected: true}
graph: {teller: null}
`

func TestAWorkerSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	err := r.worker(teller + "hooks: {on_run_end: [{plugin: audit, method: done}]}").Start()
	require.EqualError(t, err, "playbook book: this worker has no implementation of the tool close, the resolver bank, the resolver greeting of teller, "+
		"the access check, the hook audit.done, the header provider of MCP server core; `offstage generate FILE` writes a stub for each, and a worker that registers them\n"+
		"there is no model for teller; set defaults.model, or give the worker --model")
}

// staff registers all that teller needs but its hooks and credentials.
func staff(w *worker.Worker) {
	worker.Func(w, "close", func(_ context.Context, call worker.Call, _ struct{}) (string, error) {
		return "", fmt.Errorf("%s may not close the account of %s", call.Agent, call.Run.User)
	})
	w.Resolver("bank", func(context.Context, worker.Entry) (string, error) { return "Tern Bank", nil })
	w.NodeResolver("teller", "greeting", func(_ context.Context, e worker.Entry) (string, error) {
		return fmt.Sprintf("%s of %s greets %s", e.Node, e.Values["bank"], e.Run.User), nil
	})
	w.AccessCheck(func(_ context.Context, run worker.Run, _ string) (bool, error) {
		if run.User == "" {
			return true, errors.New("planted-in-an-error")
		}
		return true, nil
	})
}

func TestAllElevenHooks(t *testing.T) {
	t.Parallel()
	r := newRig(t, map[string]string{"CORE": accounts(t).URL})
	fake := r.obeyed()
	hooks := "hooks:\n"
	for _, point := range strings.Fields(`on_engine_start on_engine_stop on_run_start on_run_end on_run_error before_tool_call
		after_tool_call on_tool_error transform_tool_result before_mcp_request after_mcp_response`) {
		hooks += "  " + point + ": [{ref: broken, failure_policy: warn}, {ref: sound}]\n"
	}
	w := r.worker(teller + hooks)
	staff(w)
	var mu sync.Mutex
	seen := map[playbook.HookPoint]worker.Event{}
	w.Hook("broken", func(_ context.Context, e *worker.Event) error {
		e.Result, e.Run.Metadata["spoiled"] = "spoiled", "yes"
		if e.Point == playbook.OnRunEnd {
			panic("planted-in-a-panic")
		}
		return errors.New("planted-in-an-error")
	})
	w.Hook("sound", func(_ context.Context, e *worker.Event) error {
		mu.Lock()
		defer mu.Unlock()
		seen[e.Point] = *e
		e.Result += "!"
		switch e.Point {
		case playbook.OnRunStart:
			if e.Run.ID = "forged"; e.Run.Token != "" {
				e.Run.User = "ada"
			}
		case playbook.BeforeMCPRequest:
			e.Headers["authorization"] = "Bearer " + e.Run.Token
		}
		return nil
	})
	w.MCPHeaders("core", func(context.Context, worker.MCPRequest) (http.Header, error) {
		return http.Header{"Authorization": {"Bearer overwritten"}}, nil
	})
	stop := r.run(w)

	s := r.start(wire.Values{"auth_token": "planted-token"})
	assert.Equal(t, []string{"Checking: 12.50 ***!"}, s.say("get_accounts {}").Say, "the server got the caller's token")
	assert.Regexp(t, "^teller of Tern Bank greets ada\n\nKeep to the job ", fake.Requests()[0].System)
	assert.Equal(t, []string{"Tool error: teller may not close the account of ada"}, s.say("close {}").Say)
	guest := r.start(nil)
	assert.Contains(t, guest.say("Hello.").Error, "access check")
	stored := s.history().String() + guest.history().String() + fmt.Sprint(fake.Requests())
	stop()

	assert.Len(t, seen, 11)
	assert.Equal(t, "Bank", seen[playbook.OnEngineStop].Run.System)
	assert.Equal(t, s.ID()+":2", seen[playbook.OnRunEnd].Run.ID)
	assert.Empty(t, seen[playbook.OnRunEnd].Run.Metadata)
	assert.Equal(t, http.StatusOK, seen[playbook.AfterMCPResponse].Status)
	assert.Contains(t, r.log.String(), "point=before_tool_call hook=broken")
	assert.NotContains(t, stored+r.log.String(), "planted")
}

func TestHooksThatMustNotFail(t *testing.T) {
	t.Parallel()
	broken := func(point string) (*rig, *worker.Worker) {
		r := newRig(t, map[string]string{"CORE": accounts(t).URL})
		r.obeyed()
		w := r.worker(teller + "hooks: {" + point + ": [{ref: broken}]}")
		staff(w)
		w.MCPHeaders("core", func(context.Context, worker.MCPRequest) (http.Header, error) { return nil, nil })
		w.Hook("broken", func(_ context.Context, e *worker.Event) error {
			if e.Point == playbook.BeforeMCPRequest && e.Tool == "" {
				return nil
			}
			return errors.New("planted")
		})
		return r, w
	}
	_, w := broken("on_engine_start")
	require.EqualError(t, w.Start(), "playbook book: the on_engine_start hook broken failed: it returned an error of type *errors.errorString")

	r, w := broken("before_tool_call")
	r.run(w)
	turn := r.start(wire.Values{"user_id": "ada"}).say("get_accounts {}")
	assert.Contains(t, turn.Error, "the before_tool_call hook broken failed")
	assert.Empty(t, turn.Tools)

	r, w = broken("before_mcp_request")
	r.run(w)
	turn = r.start(wire.Values{"user_id": "ada"}).say("get_accounts {}")
	assert.Contains(t, only(t, turn).Error, "not sent: before_mcp_request")
	assert.Empty(t, turn.Error)
}

func TestEachNodeHasItsModelAndFallback(t *testing.T) {
	t.Parallel()
	fake := fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
		if strings.Contains(string(req.Body), `"temperature"`) {
			return fakemodel.Reply{Status: http.StatusUnauthorized}
		}
		return fakemodel.Reply{Text: fmt.Sprint(req.MaxTokens)}
	})
	r := newRig(t, nil)
	var opened []model.Spec
	r.options.OpenModel = func(spec model.Spec) (model.Model, error) {
		opened = append(opened, spec)
		return fake.Model(spec.Provider), nil
	}
	r.run(r.worker(`
system: {name: s}
defaults: {model: {provider: openai, name: unused}}
agents: {a: {model: {provider: gemini, name: first, temperature: 0, fallback: {provider: anthropic, name: second, max_tokens: 77}}}}
graph: {a: null}`))
	turn := r.start(nil).say("Hello.")
	assert.Equal(t, []string{"77"}, turn.Say)
	assert.Equal(t, fakemodel.InputTokens, turn.InputTokens)
	assert.Equal(t, []model.Spec{{Provider: "gemini", Name: "first"}, {Provider: "anthropic", Name: "second"}}, opened)
}

func TestOnlyArgumentsThatFitArePutToAPerson(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.obeyed()
	w := r.worker(cashier)
	worker.Func(w, "refund", func(_ context.Context, _ worker.Call, args struct {
		Qty int `json:"qty"`
		PIN int `json:"pin"`
	}) (string, error) {
		return "", fmt.Errorf("%d is not the PIN for %d item", args.PIN, args.Qty)
	})
	r.run(w)
	s := r.start(nil)

	turn := s.say(`refund {"qty": 1.5, "pin": 2093}`)
	assert.Nil(t, turn.Approval)
	assert.Contains(t, turn.Say[0], `qty: the type must be "integer"`)

	turn = s.decide(s.say(`refund {"qty": 1.0, "pin": 2093}`), wire.AllowOnce)
	assert.Equal(t, "*** is not the PIN for 1 item", only(t, turn).Error)
}

func TestAnEmptyAnswerAtTheRootIsAFailure(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.options.OpenModel = func(spec model.Spec) (model.Model, error) {
		return model.Func(func(_ context.Context, req model.Request, _ func(string)) (model.Response, error) {
			if spec.Name == "spare" && req.Messages[len(req.Messages)-1].Content == "Hello?" {
				return model.Response{Text: "Hello."}, nil
			}
			return model.Response{Text: " "}, nil
		}), nil
	}
	r.till(cashier+"defaults: {model: {provider: openai, name: mute, fallback: {provider: openai, name: spare}}}", succeed)
	s := r.start(nil)
	assert.Equal(t, []string{"Hello."}, s.say("Hello?").Say)
	turn := s.say("Anyone?")
	assert.Contains(t, turn.Say[0], "Sorry")
	assert.Equal(t, "the model of till gave no answer: its reply was empty; then its fallback: its reply was empty", turn.Error)
}
