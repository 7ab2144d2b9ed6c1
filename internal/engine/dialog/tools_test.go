package dialog_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/version"
)

// withPipeline runs the steps on each visit, and offers the first tool to the Director.
func withPipeline(t *testing.T, steps, tools string) *call {
	return newCall(t, `
env: {SID: first-session}
journeys:
  j:
    checkpoints:
      - {id: ask, gate: soft, tools: [a], slots: {seat: {invalidates: [held]}, pin: {}}, advance_when: [{when: go, to: j.work}]}
      - {id: work, pipeline: p, auto: true, advance_when: [{when: done, to: j.ask}]}
pipelines: [{id: p, steps: `+steps+`}, {id: q, steps: [{tool: a}]}]
handlers: [{id: p, on: timer.p, pipeline: p}, {id: q, on: timer.q, pipeline: q}]
tools:`+tools).start()
}

func (c *call) visit(seat string) wire.Turn {
	return c.Apply(says("Go.", wire.Verdict{Slots: wire.Values{"seat": seat}, Advance: "j.work"}))
}

// byTool answers each tool with a status and a body, or not at all if it has none.
func byTool(replies map[string]string) func(tool.Call) tool.Result {
	return func(next tool.Call) tool.Result {
		var status int
		if _, err := fmt.Sscan(replies[next.Tool.ID], &status); err != nil {
			return tool.Unknown(errors.New("lost"))
		}
		return answers(status, replies[next.Tool.ID][3:])(next)
	}
}

func TestRunOnceResultExpiresEvenIfItsTimerWasCancelled(t *testing.T) {
	c := withPipeline(t, "[{tool: a}]", `
  - {id: a, method: POST, url: "http://b.test/a", store_response_as: held, run_once: true, ttl_seconds: 60}`)
	c.visit("4A")
	require.True(t, c.visit("5C").Tools[0].OK)
	_, running := c.NextExpiry()
	require.True(t, running, "the result is back, and so is its timer")
	c.now = c.now.Add(time.Minute)
	require.Contains(t, c.visit("6D").Tools[0].Error, "has expired")
}

func TestPickedResultExpires(t *testing.T) {
	c := withPipeline(t, "[{tool: a}]", "\n  - {id: a, url: 'http://b.test/a', ttl_seconds: 60}")
	c.Apply(says("Look.", wire.Verdict{Call: &wire.Call{Tool: "a"}}))
	require.Contains(t, c.State().Results, "a")
	c.Expire()
	require.NotContains(t, c.State().Results, "a")
}

func TestExpiriesStopRenewingAfterAHangUp(t *testing.T) {
	c := withPipeline(t, "[{tool: b}]", `
  - {id: a, url: "http://b.test/a", ttl_seconds: 60, on_expire: p}
  - {id: b, url: "http://b.test/b", ttl_seconds: 60, on_expire: q}`)
	c.visit("4A")
	c.Apply(wire.Input{Kind: wire.KindEnd})
	c.Expire()
	_, running := c.NextExpiry()
	require.False(t, running)
}

func TestAnEarlierUnknownStopsUndoAndStaysAFailure(t *testing.T) {
	c := withPipeline(t, "[{tool: a}, {tool: charge, on: {unknown: continue}}, {tool: verify}]", `
  - {id: a, method: POST, url: "http://b.test/hold", compensate: release}
  - {id: release, method: DELETE, url: "http://b.test/hold"}
  - {id: charge, method: POST, url: "http://b.test/charge/{{ slots.seat }}"}
  - {id: verify, url: "http://b.test/verify"}`)
	c.answer = byTool(map[string]string{"a": "200", "verify": "500"})
	require.Len(t, c.visit("4A").Tools, 3)

	c.answer = answers(200, "{}")
	c.visit("5C")
	require.Len(t, c.Failures(), 1, "another request says nothing of the first")
	c.visit("4A")
	require.Empty(t, c.Failures())
}

func TestASecretThatARequestReadsIsMaskedInItsAnswer(t *testing.T) {
	var many []string
	for i := range 40 {
		many = append(many, fmt.Sprintf(`{"token": "another-one-%d"}`, i))
	}
	for path, login := range map[string]string{"token": `{"token": "planted-1"}`, "auth.id": `{"auth": {"id": "planted-1"}}`} {
		c := withPipeline(t, "[{tool: a}, {tool: list}, {tool: use}]", `
  - {id: a, url: "http://b.test/login", store_response_as: login}
  - {id: list, url: "http://b.test/list"}
  - {id: use, url: "http://b.test/use/{{ results.login.data.`+path+` }}", store_response_as: use}`)
		c.answer = byTool(map[string]string{"a": "200" + login, "list": "200[" + strings.Join(many, ",") + "]", "use": `403"planted-1 is refused"`})
		c.visit("4A")
		require.Contains(t, asJSON(c.State()), "*** is refused")
		require.NotContains(t, asJSON(c.State(), c.Journal()), "planted")
	}
}

func TestDirectorSeesAHandleForTheCallersSecretsOnly(t *testing.T) {
	c := withPipeline(t, "[{tool: a}]", "\n  - {id: a, url: 'http://b.test/a'}")
	c.Apply(wire.Input{Kind: wire.KindSlots, Slots: wire.Values{"pin": "560001", "auth_token": "planted"}})
	c.Apply(wire.Input{Kind: wire.KindUtterance, Text: "Yes."})
	require.Contains(t, c.prompts[0].System, `- auth_token: "***"`+"\n"+`- pin: "***pin***"`)
	require.NotContains(t, c.prompts[0].System, "560001")
	require.NotContains(t, c.prompts[0].System, "planted")
}

func TestStateFitsAQuery(t *testing.T) {
	var steps, tools string
	for _, id := range strings.Split("abcdefghij", "") {
		steps, tools = steps+"{tool: "+id+"},", tools+fmt.Sprintf("\n  - {id: %[1]s, url: 'http://b.test/', store_response_as: %[1]s}", id)
	}
	c := withPipeline(t, "["+steps+"]", tools)
	c.answer = answers(200, `"`+strings.Repeat("x", 240<<10)+`"`)
	c.visit("4A")
	state := c.State()
	require.Less(t, len(asJSON(state)), 1800<<10)
	require.True(t, state.Results["a"].Truncated)
	require.False(t, state.Results["j"].Truncated)
}

func TestAServersListingLeavesOutWhatIsDeclaredRunOnce(t *testing.T) {
	c := newCall(t, `
mcps: {stock: {url: "http://stock.test"}, other: {url: "http://other.test"}}
journeys: {j: {checkpoints: [{id: ask, gate: soft, mcps: [stock], tools: [hold]}]}}
tools:
  - {id: hold, type: mcp, server: stock, name: reserve, run_once: true}
  - {id: elsewhere, type: mcp, server: other, name: find, run_once: true}`)
	c.answer = byTool(map[string]string{tool.ListID: `200[{"name": "find"}, {"name": "reserve"}]`, "find": "200", "reserve": "200", "hold": "200"})
	c.start()
	pick := func(id string) []wire.ToolUse {
		return c.Apply(says("Go.", wire.Verdict{Call: &wire.Call{Tool: id}})).Tools
	}
	require.Empty(t, pick("reserve"))
	require.True(t, pick("find")[0].OK)
	require.False(t, pick("hold")[0].Recorded)
	require.True(t, pick("hold")[0].Recorded)
}

func TestTheDirectorsArgumentsAreCheckedNotBent(t *testing.T) {
	pick := func(args wire.Values) (*call, wire.ToolUse) {
		c := withPipeline(t, "[{tool: a}]", `
  - {id: a, type: function, args: {n: {type: int}, gift: {type: bool}, day: {type: date}, note: {}}}`)
		return c, c.Apply(says("Go.", wire.Verdict{Call: &wire.Call{Tool: "a", Args: args}})).Tools[0]
	}
	for _, n := range []any{3, "3", json.Number("3.0")} {
		c, _ := pick(wire.Values{"n": n, "gift": false, "day": "tomorrow", "note": 7})
		require.Equal(t, `[{"n":3,"gift":false,"day":"2030-01-08","note":"7"}]`, asJSON(c.calls[0].Args))
	}
	for _, args := range []wire.Values{{"n": 3.5}, {"n": "3.5"}, {"n": true}, {"gift": "maybe"}, {"gift": 1}, {"note": []any{"a"}}, {"extra": 1}} {
		c, use := pick(args)
		require.Regexp(t, `^not sent: the (argument \w+ is not a valid|tool has no argument "extra")`, use.Error, args)
		require.Empty(t, c.calls)
	}
}

func TestAShortSecretIsMaskedInTheFailureOfTheCallThatSentIt(t *testing.T) {
	for _, declared := range []string{`url: "http://b.test/{{ slots.pin }}"`, `type: function, args: {pin: {type: int}}`} {
		c := withPipeline(t, "[{tool: a}]", "\n  - {id: a, store_response_as: a, "+declared+"}")
		c.answer = func(next tool.Call) tool.Result {
			r := answers(403, `{"got": 2093, "why": ["2093 is wrong"]}`)(next)
			r.Error = "wrong code 2093."
			return r
		}
		c.Apply(wire.Input{Kind: wire.KindSlots, Slots: wire.Values{"pin": "2093"}})
		turn := c.visit("4A")
		require.Equal(t, "wrong code ***.", turn.Tools[0].Error)
		require.NotContains(t, asJSON(turn, c.State(), c.Journal()), "2093")
	}
}

func TestASecretIsMaskedInTheSlotsWrittenWithIt(t *testing.T) {
	c := withPipeline(t, "[{tool: a}]", "\n  - {id: a, url: 'http://b.test/a', slot_updates: {link: link, token: token}}")
	c.Apply(wire.Input{Kind: wire.KindSlots, Slots: wire.Values{"link": "/in/planted-by-host", "token": "planted-by-host"}})
	c.answer = answers(200, `{"link": "/in/planted-by-tool", "token": "planted-by-tool"}`)
	c.visit("4A")
	c.verdict = &wire.Verdict{Slots: wire.Values{"seat": "/in/planted-by-director", "pin": "planted-by-director"}}
	c.Apply(wire.Input{Kind: wire.KindUtterance, Text: "That one."})
	require.Equal(t, 3, strings.Count(asJSON(c.Journal()), `"value":"/in/***"`))
	require.NotContains(t, asJSON(c.Journal()), "planted")
}

func BenchmarkManySecretSlots(b *testing.B) {
	for _, n := range []int{1000, 4000} {
		slots := wire.Values{}
		for i := range n {
			slots[fmt.Sprint("token_", i)] = fmt.Sprint("planted-", i)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				newCall(b, "journeys: {j: {checkpoints: [{id: a}]}}").Start(nil, wire.Start{Slots: slots})
			}
		})
	}
}

func TestShedKeepsTheRunOnceDataThatFits(t *testing.T) {
	c := withPipeline(t, "[{tool: a}, {tool: b}]", `
  - {id: a, method: POST, url: "http://b.test/a", run_once: true}
  - {id: b, method: POST, url: "http://b.test/b", run_once: true}`)
	c.answer = answers(200, `"`+strings.Repeat("x", 1000)+`"`)
	c.visit("4A")
	require.True(t, c.Shed(500))
	require.Nil(t, c.Carry().Once["a"].Result.Data.Value)
	require.NotNil(t, c.Carry().Once["b"].Result.Data.Value)
}

func TestARunOfTheFirstVersionKeepsItsRules(t *testing.T) {
	const text = `
journeys:
  j:
    checkpoints:
      - {id: ask, gate: soft, slots: {seat: {}}, advance_when: [{when: go, to: j.work, requires: [seat]}]}
      - {id: work, pipeline: p, on_failure: j.ask}
      - {id: status, auto: true, say_verbatim: "Status {{ results.a.data }} {{ results.a.recorded }}", advance_when: [{when: said, to: j.ask}]}
      - {id: failed, auto: true, say_verbatim: "Failed {{ results.a.status }} {{ results.a.recorded }}", advance_when: [{when: said, to: j.ask}]}
pipelines: [{id: p, steps: [{tool: a, on: {http_504: j.status, failed: j.failed}}]}]
tools: [{id: a, method: POST, url: "http://b.test/?seat={{ slots.seat }}", store_response_as: a, run_once: true}]`
	for v, want := range map[version.Version][]string{
		version.First:   {"Failed 504", "Failed 504", "Failed 504"},
		version.Current: {"Status 10.10", "Failed None True"},
	} {
		c := newCall(t, text)
		c.Engine = dialog.Resume(c.book, c, v, nil)
		c.answer = func(next tool.Call) tool.Result {
			r := answers(504, "10.10")(next)
			r.Private.Numerals = []string{"10.10"}
			return r
		}
		c.start()
		var said []string
		for _, seat := range []string{"", "4A", "5C"} {
			for _, line := range c.visit(seat).Say {
				said = append(said, strings.TrimSpace(line))
			}
		}
		require.Equal(t, want, said)
	}
}
