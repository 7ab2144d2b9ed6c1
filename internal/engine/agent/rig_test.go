package agent_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/agent"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/version"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

const shop = `
system: {name: Shop}
mcps: {stock: {url: "http://stock.example"}}
tools: {refund: {description: Refunds an order.}, hours: {idempotent: true}, order: null}
resolvers: {name: {scope: shared}, mood: null}
orchestrators:
  desk: {description: "Front desk for {{name}}.", resolvers: [name], prompts: {orchestrator: routing.md}}
agents:
  till: {description: Refunds., tools: [refund]}
  floor: {description: "{{name}} is {{mood}}.", prompts: {extra_default: false}, resolvers: [name, mood], tools: [hours, order], mcps: [stock], auto: true}
  safe: {protected: true}
graph: {desk: {till: null, floor: null, safe: null}}
`

// rig is a session with scripted effects. Its state goes through JSON before every input.
type rig struct {
	t      require.TestingT
	book   *playbook.Playbook
	engine *agent.Engine

	// script holds each node's next answers. With none left, a node repeats its last message.
	script map[string][]model.Response
	// results holds each tool's next results, and listing the MCP server's.
	results map[string][]tool.Result
	listing tool.Result
	allowed []string
	// fail names the nodes whose model fails, and the hook points, "resolve" or "access".
	fail    map[string]bool
	changes func(plugin.Event) plugin.Changes
	revised func(hold time.Duration) bool
	// release is what the caller is given of the next answer that is streamed, and streamed lists who was asked for one.
	release  string
	streamed []string

	asked map[string][]model.Request
	calls []tool.Call
	fired []plugin.Event
}

func newRig(t require.TestingT, file string, slots wire.Values) *rig {
	book, found := playbook.Parse("testdata/agents.yaml", []byte(file))
	require.NoError(t, found.Err())
	r := &rig{
		t: t, book: book, script: map[string][]model.Response{}, results: map[string][]tool.Result{},
		fail: map[string]bool{}, asked: map[string][]model.Request{}, listing: ok(`[{"name": "find"}]`),
	}
	r.engine = agent.Resume(book, r, version.Current, nil)
	require.Empty(t, r.engine.Start(nil, wire.Start{Slots: slots}).Say)
	return r
}

func ok(data string) tool.Result {
	value, _ := lang.ParseJSON([]byte(data))
	return tool.Result{OK: true, Data: lang.JSON{Value: value}}
}

// calls is an answer that asks for tools, each written "NAME ARGUMENTS".
func calls(written ...string) (answer model.Response) {
	for _, text := range written {
		name, args, _ := strings.Cut(text, " ")
		answer.Calls = append(answer.Calls, model.Call{Name: name, Arguments: json.RawMessage(args)})
	}
	return answer
}

func (r *rig) will(node string, answers ...model.Response) {
	r.script[node] = append(r.script[node], answers...)
}

// ask has the desk hand the caller's words to a child, which gives those answers.
func (r *rig) ask(child string, answers ...model.Response) wire.Turn {
	r.will("desk", calls(child+` {"message": "Please."}`))
	r.will(child, answers...)
	return r.say("Hello.")
}

func (r *rig) say(text string) wire.Turn {
	return r.apply(wire.Input{Kind: wire.KindUtterance, Text: text})
}

func (r *rig) decide(id, decision string) wire.Turn {
	return r.apply(wire.Input{Kind: wire.KindApproval, Name: id, Text: decision})
}

func (r *rig) apply(in wire.Input) wire.Turn {
	var state agent.State
	require.NoError(r.t, json.Unmarshal(r.carried(), &state))
	r.engine = agent.Resume(r.book, r, version.Current, &state)
	return r.engine.Apply(in)
}

func (r *rig) carried() []byte {
	data, err := json.Marshal(r.engine.Carry())
	require.NoError(r.t, err)
	return data
}

// last returns the latest request to a node's model.
func (r *rig) last(node string) model.Request {
	require.NotEmpty(r.t, r.asked[node], node)
	return r.asked[node][len(r.asked[node])-1]
}

// told returns what a node's model was last told of its calls.
func (r *rig) told(node string) (replies []string) {
	for _, m := range r.last(node).Messages {
		if m.Role == model.RoleTool {
			replies = append(replies, m.Content)
		}
	}
	return replies
}

func (r *rig) offered(node string) (names []string) {
	for _, t := range r.last(node).Tools {
		names = append(names, t.Name)
	}
	return names
}

// sent lists the tools that were called, discovery aside.
func (r *rig) sent() (ids []string) {
	for _, c := range r.calls {
		if c.Tool.ID != tool.ListID {
			ids = append(ids, c.Tool.ID)
		}
	}
	return ids
}

func (r *rig) Now() time.Time    { return time.Unix(0, 0) }
func (r *rig) Session() string   { return "s" }
func (r *rig) Point() wire.Point { return wire.Point{Version: r.engine.Journal().Version} }

func (r *rig) Revised(hold time.Duration) bool { return r.revised != nil && r.revised(hold) }

func (r *rig) CallTool(call tool.Call) tool.Result {
	r.calls = append(r.calls, call)
	result := ok(`"done"`)
	if next := r.results[call.Tool.ID]; len(next) > 0 {
		result, r.results[call.Tool.ID] = next[0], next[1:]
	} else if call.Tool.ID == tool.ListID {
		result = r.listing
	}
	return call.Finish(result, secret.NewSet(call.Secrets...))
}

func (r *rig) Ask(q plugin.Question, _ []string) (plugin.Answer, error) {
	response, err := r.respond(r.book.Node(q.Node), q.Request)
	answer := plugin.Answer{Response: response}
	if q.Stream != "" {
		answer.Released, r.release, r.streamed = r.release, "", append(r.streamed, q.Node)
	}
	return answer, err
}

func (r *rig) respond(node *playbook.Node, req model.Request) (model.Response, error) {
	r.requireWhole(req.Messages)
	req.Messages = slices.Clone(req.Messages)
	r.asked[node.ID] = append(r.asked[node.ID], req)
	if r.fail[node.ID] {
		return model.Response{}, errors.New("the model is down")
	}
	next := r.script[node.ID]
	if len(next) == 0 {
		return model.Response{Text: req.Messages[len(req.Messages)-1].Content, InputTokens: 2, OutputTokens: 1}, nil
	}
	r.script[node.ID] = next[1:]
	return next[0], nil
}

// requireWhole checks that each call has an id of its own, and its answer right after it.
func (r *rig) requireWhole(messages []model.Message) {
	var open []model.Call
	seen := map[string]bool{"": true}
	for _, m := range messages {
		if m.Role != model.RoleTool {
			require.Empty(r.t, open, "a call has no answer")
			open = m.Calls
			continue
		}
		require.NotEmpty(r.t, open, "an answer has no call")
		require.Equal(r.t, open[0].ID, m.CallID)
		require.False(r.t, seen[m.CallID], "the id %q repeats", m.CallID)
		open, seen[m.CallID] = open[1:], true
	}
	require.Empty(r.t, open, "a call has no answer")
}

func (r *rig) Resolve(in plugin.Resolving, _ []string) (map[string]string, error) {
	if r.fail["resolve"] && in.Entry.Node != "desk" {
		return nil, errors.New("the resolver failed")
	}
	values := map[string]string{}
	for _, resolver := range in.Resolvers {
		values[resolver.ID] = fmt.Sprintf("<%s of %s for %s>", resolver.ID, resolver.Node, in.Entry.Run.User)
	}
	return values, nil
}

func (r *rig) Allow(plugin.Access) ([]string, error) {
	if r.fail["access"] {
		return nil, errors.New("the check failed")
	}
	return r.allowed, nil
}

func (r *rig) Fire(f plugin.Firing) (plugin.Changes, error) {
	r.fired = append(r.fired, f.Event)
	switch {
	case r.fail[string(f.Event.Point)]:
		return plugin.Changes{}, fmt.Errorf("%s failed", f.Event.Point)
	case r.changes != nil:
		return r.changes(f.Event), nil
	}
	return plugin.Changes{Run: f.Event.Run, Result: f.Event.Result}, nil
}
