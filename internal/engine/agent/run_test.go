package agent_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/playbook"
)

func TestARunDelegatesAndAnswers(t *testing.T) {
	r := newRig(t, shop, wire.Values{"user_id": "u7"})
	r.say("Earlier words.")
	r.results["find"] = []tool.Result{ok(`{"text": "Two left."}`)}
	turn := r.ask("floor", calls(`hours {}`, `find {"part": "bell"}`))

	assert.Equal(t, []string{"Two left."}, turn.Say)
	assert.Equal(t, []wire.ToolUse{
		{Name: "hours", Provider: wire.ProviderLocal, Agent: "floor", OK: true},
		{Name: "find", Provider: wire.ProviderMCP, Server: "stock", Agent: "floor", OK: true},
	}, turn.Tools)
	assert.Equal(t, []int{4, 2}, []int{turn.InputTokens, turn.OutputTokens})
	assert.Equal(t, []string{"desk", "desk", "desk/floor"}, r.engine.State().Path)

	first := r.asked["floor"][0]
	assert.Equal(t, "<name of  for u7> is <mood of floor for u7>.", first.System)
	assert.Equal(t, []model.Message{{Role: model.RoleUser, Content: "Please."}}, first.Messages, "a child gets no history")
	assert.Equal(t, []string{"hours", "order", "find"}, r.offered("floor"))

	desk := r.last("desk")
	assert.True(t, strings.HasPrefix(desk.System, "Front desk for <name of  for u7>.\n\nPick the agent.\n\nYou work only through"), desk.System)
	assert.True(t, strings.HasSuffix(desk.System, "- floor called hours: succeeded\n- floor called find: succeeded"), desk.System)
	assert.Equal(t, "Earlier words.", desk.Messages[0].Content)
	assert.Equal(t, []string{"till", "floor", "list_executed_tools"}, r.offered("desk"))

	r.will("desk", calls("list_executed_tools {}"))
	turn = r.say("What did you do?")
	assert.Contains(t, turn.Say[0], "floor called find: succeeded")
	assert.Empty(t, turn.Tools)
}

func TestANodeCanCallOnlyWhatItIsOffered(t *testing.T) {
	r := newRig(t, shop, nil)
	turn := r.ask("floor", calls(`refund {}`, `till {"message": "x"}`, `offstage.ListTools {}`, `list_executed_tools {}`, `order "{oops"`, `order [1]`))
	assert.Equal(t, []string{
		"Unknown tool: refund", "Unknown tool: till", "Unknown tool: offstage.ListTools", "Unknown tool: list_executed_tools",
		"Tool error: the arguments of order must be a JSON object", "Tool error: the arguments of order must be a JSON object",
	}, r.told("floor"))
	assert.Nil(t, turn.Approval)

	r.ask("till", calls(`find {}`))
	assert.Equal(t, []string{"Unknown tool: find"}, r.told("till"), "another agent's server, though the session has listed it")

	r.will("desk", calls(`hours {}`, `safe {"message": "Open."}`, `till {}`))
	r.say("Hello.")
	assert.Equal(t, []string{"Unknown tool: hours", "Unknown tool: safe", `Tool error: "message" must be the text of a request`}, r.told("desk"))
	assert.Empty(t, r.sent())
	assert.Empty(t, r.asked["safe"])
}

func TestProtectedNodes(t *testing.T) {
	r := newRig(t, shop, nil)
	r.allowed = []string{"safe"}
	assert.Equal(t, []string{"Open."}, r.ask("safe", model.Response{Text: "Open."}).Say)
	r.fail["access"] = true
	r.say("Again.")
	assert.NotContains(t, r.offered("desk"), "safe")

	r = newRig(t, "system: {name: s}\nagents: {safe: {protected: true}}\ngraph: {safe: null}", nil)
	turn := r.say("Open.")
	assert.Contains(t, turn.Error, "access check")
	assert.Len(t, turn.Say, 1)
	assert.Empty(t, r.asked)
	assert.Empty(t, r.engine.Failures(), "a refusal is not a fault")
}

func TestLimits(t *testing.T) {
	three := calls(`order {"n": 1}`, `order {"n": 2}`, `order {"n": 3}`)
	for _, limit := range []string{"max_tool_calls", "max_tool_calls_per_agent"} {
		r := newRig(t, shop+"execution: {"+limit+": 2}", nil)
		r.ask("floor", three)
		assert.Len(t, r.sent(), 2)
		assert.Contains(t, r.told("floor")[2], limit+" (2)")
		r.ask("floor", three)
		assert.Len(t, r.sent(), 4, "each run starts afresh")
	}

	r := newRig(t, shop+"execution: {max_child_agent_calls: 1}", nil)
	r.will("desk", calls(`floor {"message": "a"}`, `till {"message": "b"}`))
	assert.Contains(t, r.say("Hello.").Say[0], "max_child_agent_calls (1)")
	assert.Empty(t, r.asked["till"])

	r = newRig(t, shop+"execution: {max_iterations: 1}", nil)
	worded := calls(`order {"n": 2}`)
	worded.Text = "So far, so good."
	assert.Equal(t, []string{"So far, so good."}, r.ask("floor", calls(`order {"n": 1}`), worded).Say)
	assert.Contains(t, r.ask("floor", calls(`hours {}`), calls(`order {}`)).Say[0], "Agent error: desk/floor reached max_iterations (1)")
	assert.Equal(t, []string{"order", "hours"}, r.sent())
}

func TestDuplicates(t *testing.T) {
	twice := calls(`order {"a": 1, "b": {"c": 2, "d": 3}}`, `order {"b": {"d": 3, "c": 2}, "a": 1}`, `hours {}`, `hours {}`)
	r := newRig(t, shop, nil)
	r.will("desk", calls(`floor {"message": "a"}`, `floor {"message": "b"}`))
	r.will("floor", twice, model.Response{Text: "First."}, calls(`hours {}`))
	r.say("Hello.")
	assert.Equal(t, []string{"order", "hours"}, r.sent())
	assert.Contains(t, r.told("floor")[0], "already made this call", "in another entry of the same run")

	r = newRig(t, shop+"execution: {allow_duplicate_tool_calls: true}", nil)
	r.ask("floor", twice)
	assert.Equal(t, []string{"order", "hours", "hours"}, r.sent(), "an unsafe call's repeat gets the stored result")
	assert.Equal(t, []string{"done", "done", "done", "done"}, r.told("floor"))

	r.results["order"] = []tool.Result{{Error: "busy"}}
	r.ask("floor", calls(`order {}`, `order {}`))
	assert.Equal(t, []string{"Tool error: busy", "done"}, r.told("floor"))
}

func TestFailuresOfNodes(t *testing.T) {
	for _, part := range []string{"floor", "resolve"} {
		r := newRig(t, shop, nil)
		r.fail[part] = true
		turn := r.ask("floor")
		assert.True(t, strings.HasPrefix(turn.Say[0], "Agent error: "), turn.Say)
		assert.Empty(t, turn.Error)
		assert.Empty(t, r.engine.Failures())
	}

	r := newRig(t, shop, nil)
	r.fail["desk"] = true
	turn := r.say("Hello.")
	assert.Equal(t, "the model is down", turn.Error)
	assert.Contains(t, turn.Say[0], "Sorry")
	require.Len(t, r.engine.Result().Failures, 1)
	r.fail["desk"] = false
	r.say("Hello?")
	assert.Empty(t, r.engine.Failures())
}

func TestDiscovery(t *testing.T) {
	r := newRig(t, shop+"execution: {tool_timeout: 7}", nil)
	r.listing = tool.Unsent(errors.New("connection refused"))
	r.ask("floor")
	assert.Equal(t, []string{"hours", "order"}, r.offered("floor"))

	r.listing = ok(`[{"name": "parts.find"}, {"name": "parts_find"}]`)
	r.ask("floor")
	names := r.offered("floor")
	assert.Regexp(t, `^parts_find_[0-9a-f]{8}$`, names[2])
	r.ask("floor", calls(names[2]+" {}"))
	assert.Equal(t, []string{"parts.find"}, r.sent())
	require.Len(t, r.calls, 3, "a server that has answered is not asked again")
	assert.Equal(t, playbook.Seconds(7), r.calls[2].Tool.Timeout)

	r = newRig(t, shop, nil)
	r.listing = ok(`[{"name": "order"}]`)
	assert.Contains(t, r.ask("floor").Say[0], "the tool order is offered by both the file's own tools and MCP server stock")
}

const hooked = shop + `hooks:
  on_run_start: [&h {ref: h}]
  on_run_end: [*h]
  on_run_error: [*h]
  before_tool_call: [*h]
  after_tool_call: [*h]
  on_tool_error: [*h]
  transform_tool_result: [*h]
  before_mcp_request: [*h]
`

func (r *rig) points() string {
	var points []string
	for _, event := range r.fired {
		points = append(points, string(event.Point))
	}
	return strings.Join(points, " ")
}

func TestHooks(t *testing.T) {
	r := newRig(t, hooked, wire.Values{"user_id": 7, "roles": []string{"a b"}, "scopes": "read write", "plan": "gold"})
	r.changes = func(event plugin.Event) plugin.Changes {
		event.Run.User = "changed"
		return plugin.Changes{Run: event.Run, Result: strings.ToUpper(event.Result)}
	}
	r.results["order"] = []tool.Result{{Error: "no stock", MS: 5}}
	r.ask("floor", calls(`find {}`, `order {}`))

	assert.Equal(t, "on_run_start before_tool_call after_tool_call transform_tool_result before_tool_call on_tool_error on_run_end", r.points())
	assert.Equal(t, plugin.Run{
		ID: "s:1", System: "Shop", Conversation: "s", User: "7", Roles: []string{"a b"}, Scopes: []string{"read", "write"}, Metadata: map[string]string{"plan": "gold"},
	}, r.fired[0].Run)
	assert.Equal(t, []string{"DONE", "Tool error: no stock"}, r.told("floor"))
	assert.Equal(t, []any{"floor", "order", "no stock", 5 * time.Millisecond}, []any{r.fired[5].Agent, r.fired[5].Tool, r.fired[5].Error, r.fired[5].Latency})
	assert.Equal(t, []string{"desk", "desk/floor"}, r.fired[6].Route)
	assert.Equal(t, 2, r.fired[6].ToolCalls)
	assert.Equal(t, "changed", r.calls[1].Caller.Run.User)
	assert.Len(t, r.calls[1].Caller.Before, 1)
}

func TestAFailingHookFailsTheRun(t *testing.T) {
	for point, sent := range map[string]int{
		"on_run_start": 0, "before_tool_call": 0, "after_tool_call": 1, "transform_tool_result": 1, "on_tool_error": 2, "on_run_end": 2,
	} {
		r := newRig(t, hooked, nil)
		r.fail[point], r.fail["on_run_error"] = true, true
		r.results["order"] = []tool.Result{{Error: "no stock"}}
		turn := r.ask("floor", calls(`hours {}`, `order {}`))
		assert.Equal(t, point+" failed", turn.Error)
		assert.Len(t, turn.Say, 1)
		assert.Len(t, r.sent(), sent, point)
		assert.True(t, strings.HasSuffix(r.points(), point+" on_run_error"), r.points())
	}
}

func TestSecretsReachOnlyTheTool(t *testing.T) {
	r := newRig(t, shop, wire.Values{"auth_token": "planted-token"})
	r.results["refund"] = []tool.Result{ok(`{"api_key": "planted-key", "note": "for planted-password by planted-token"}`)}
	first := r.ask("till", calls(`refund {"password": "planted-password", "pin": 4321}`), model.Response{Text: "Used planted-password."})
	assert.JSONEq(t, `{"password": "***", "pin": "***"}`, string(first.Approval.Arguments))
	second := r.decide(first.Approval.ID, "allow")

	password, _ := r.calls[0].Args.Get("password")
	assert.Equal(t, "planted-password", password)
	assert.Equal(t, "planted-token", r.calls[0].Caller.Run.Token)
	assert.Equal(t, []string{`{"api_key":"***ref1***","note":"for ***ref2*** by ***"}`}, r.told("till"))
	shown, err := json.Marshal([]any{first, second, r.engine.Journal(), r.engine.State(), r.engine.Speech(nil), r.engine.Result(), r.calls[0].Shown})
	require.NoError(t, err)
	assert.NotContains(t, string(shown), "planted")
	assert.NotContains(t, string(shown), ":4321")
}

func TestARevisionOvertakesARunThatHasChangedNothing(t *testing.T) {
	r := newRig(t, shop, nil)
	r.revised = func(hold time.Duration) bool { return hold == 300*time.Millisecond }
	r.will("desk", calls(`floor {"message": "a"}`))
	r.will("floor", calls(`hours {}`, `order {}`))
	turn := r.apply(wire.Input{Kind: wire.KindUtterance, Text: "Order one", Position: 1, SettleMS: 300})
	assert.True(t, turn.Revised)
	assert.Empty(t, turn.Say)
	assert.Equal(t, []string{"hours"}, r.sent())
	assert.Empty(t, r.engine.Speech(nil).Messages)

	r.revised = func(time.Duration) bool { return len(r.sent()) > 1 }
	turn = r.ask("floor", calls(`order {}`))
	assert.False(t, turn.Revised, "too late: the order has been placed")
	assert.Equal(t, []string{"done"}, turn.Say)
}

func TestWhatAModelCarriesIsBounded(t *testing.T) {
	r := newRig(t, shop+"execution: {max_tool_calls_per_agent: 10}", nil)
	sizes := map[int]int{}
	for i := range 300 {
		r.ask("floor", calls(`hours {}`))
		request, _ := json.Marshal(r.last("desk"))
		sizes[i] = len(request)
	}
	assert.Equal(t, sizes[60], sizes[299])

	var many []string
	for i := range 10 {
		many = append(many, fmt.Sprintf(`hours {"n": %d}`, i))
		r.results["hours"] = append(r.results["hours"], ok(`"`+strings.Repeat("x", 200<<10)+`"`))
	}
	r.ask("floor", calls(many...))
	told := r.told("floor")
	assert.Contains(t, told[0], "dropped")
	assert.Greater(t, len(told[9]), 60<<10)
	assert.Less(t, len(strings.Join(told, "")), 260<<10)
}
