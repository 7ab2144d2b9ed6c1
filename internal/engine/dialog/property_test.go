package dialog_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/version"
)

// The properties hold for any playbook, inputs and answers. A failure prints
// its seed; -rapid.seed repeats it and -rapid.checks runs more.

const planted = "planted-secret"

var (
	anyRef  = rapid.SampledFrom([]string{"j.c0", "j.c1", "j.c2", "j.c3", "j.end"})
	anyTool = rapid.SampledFrom([]string{"read", "write", "pay", "hold"})
	anySlot = rapid.SampledFrom([]string{"a", "b"})
)

func oneOf(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

func some(t *rapid.T, most int, item func() string) string {
	items := make([]string, rapid.IntRange(0, most).Draw(t, "count"))
	for i := range items {
		items[i] = item()
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func drawPlaybook(t *rapid.T) string {
	ref := func() string { return anyRef.Draw(t, "ref") }
	branch := func() string {
		return oneOf(t, "continue", ref(), "{retry: 2}", "{retry: 1, on_exhaust: "+ref()+"}")
	}
	step := func() string {
		return fmt.Sprintf("{tool: %s, on: {%s: %s}}", anyTool.Draw(t, "tool"), oneOf(t, "failed", "unknown", "http_409"), branch())
	}
	rule := func() string {
		when := oneOf(t, "when: asked", "when: asked", "judge: expr, when: pipeline.ok", "judge: expr, when: pipeline.failed", "judge: expr, when: slots.a == '1'")
		return fmt.Sprintf("{%s, to: %s, requires: %s}", when, ref(), some(t, 2, func() string { return anySlot.Draw(t, "slot") }))
	}
	var checkpoints strings.Builder
	for i := range 4 {
		fmt.Fprintf(&checkpoints, "    - {id: c%d, slots: {a: {invalidates: [b, hold]}, b: {}}, say_verbatim: 'c%[1]d {{ results.read }}', gate: %s, %s, on_enter: %s, advance_when: %s}\n",
			i, oneOf(t, "soft", "hard"), oneOf(t, "auto: false", "auto: true", "pipeline: p", "pipeline: q, on_failure: "+ref(), "turn_budget: 1, on_failure: "+ref()),
			some(t, 2, func() string { return anyTool.Draw(t, "tool") }), some(t, 3, rule))
	}
	return fmt.Sprintf(`
env: {BASE: "http://shop.test", TOKEN: %s}
journeys:
  j:
    checkpoints:
%s    - {id: end, terminal: true, outcome: over}
tools:
  - {id: read, url: "{{ env.BASE }}/r?k={{ env.TOKEN }}", store_response_as: read, slot_updates: {echo: echo}}
  - {id: write, method: POST, url: "{{ env.BASE }}/w", body: {b: "{{ slots.b }}", echo: "{{ slots.echo }}", read: "{{ results.read }}", hold: "{{ results.hold }}"}}
  - {id: pay, method: POST, url: "{{ env.BASE }}/p/{{ slots.a }}", store_response_as: pay, run_once: true, compensate: refund, ttl_seconds: 60}
  - {id: refund, method: POST, url: "{{ env.BASE }}/u"}
  - {id: hold, method: POST, url: "{{ env.BASE }}/h", store_response_as: hold, ttl_seconds: 60, on_expire: h}
  - {id: renew, method: POST, url: "{{ env.BASE }}/t", env_updates: {TOKEN: token}}
pipelines: [{id: p, steps: [%s, %s, %s]}, {id: q, steps: [{tool: pay}, %s]}]
handlers: [{id: h, on: webhook.h, pipeline: p}]
interrupts: [{id: i, when: asked, to: %s, resume: %s}]
middleware: {refresh_with: renew}
policies: {silence: {max_prompts: 1, prompts: [Hello.], then: %s}}
`, planted, checkpoints.String(), step(), step(), step(), step(), ref(), oneOf(t, "true", "false"), ref())
}

var anyInput = rapid.Custom(func(t *rapid.T) wire.Input {
	slots := rapid.MapOf(anySlot, rapid.SampledFrom([]any{"1", "2", nil})).Draw(t, "slots")
	in := wire.Input{Kind: wire.Kind(oneOf(t, "utterance", "utterance", "utterance", "utterance", "silence", "webhook", "spoke", "expire")), Name: "h", Text: "Well?", FromVersion: 1}
	in.Verdict = &wire.Verdict{Slots: slots, Advance: anyRef.Draw(t, "advance"), Interrupt: oneOf(t, "", "", "", "i")}
	return in
})

// script is a drawn call, which can be played any number of times.
type script struct {
	playbook string
	inputs   []wire.Input
	statuses []int
}

func drawScript(t *rapid.T) script {
	return script{
		playbook: drawPlaybook(t),
		inputs:   rapid.SliceOfN(anyInput, 5, 30).Draw(t, "inputs"),
		statuses: rapid.SliceOfN(rapid.SampledFrom([]int{200, 200, 200, 401, 409, 500, unsent, unknown}), 1, 11).Draw(t, "statuses"),
	}
}

const unsent, unknown = -1, -2

func (s script) status(call int) int { return s.statuses[call%len(s.statuses)] }

// play returns the call and its turns. between runs before each input.
func (s script) play(t *rapid.T, between func(*call)) (*call, []wire.Turn) {
	c := newCall(t, s.playbook)
	c.answer = func(next tool.Call) tool.Result {
		switch status := s.status(len(c.calls) - 1); status {
		case unsent:
			return tool.Unsent(errors.New("no route for " + planted))
		case unknown:
			return tool.Unknown(errors.New("lost"))
		default:
			return answers(status, fmt.Sprintf(`{"token": "%s-2", "echo": "you sent %[1]s"}`, planted))(next)
		}
	}
	turns := []wire.Turn{c.Start(c.book.Env, wire.Start{})}
	for _, in := range s.inputs {
		between(c)
		if in.Kind != "expire" {
			turns = append(turns, c.Apply(in))
		} else if _, due := c.NextExpiry(); due {
			turns = append(turns, c.Expire())
		}
	}
	return c, turns
}

func nothing(*call) {}

func TestRunOnceIsSentOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScript(t)
		c, _ := s.play(t, nothing)
		// last is each tool's last answer that the backend gave.
		last := map[string]int{}
		for i, next := range c.calls {
			id := next.Tool.ID
			if before, sent := last[id]; sent && next.Once != nil {
				require.True(t, before == 401 && next.Once.Replay, "%s was sent again after a %d", id, before)
			}
			switch status := s.status(i); {
			case status == unsent:
				delete(last, id) // after an unsent replay, the claim keeps count
			case next.Once != nil && next.Once.Replay:
				last[id] = 0
			default:
				last[id] = status
			}
		}
	})
}

func TestCarryingAndQueryingChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScript(t)
		plain, plainTurns := s.play(t, nothing)
		carried, carriedTurns := s.play(t, func(c *call) {
			c.Speech(s.inputs)
			c.State()
			data, err := json.Marshal(c.Carry())
			require.NoError(t, err)
			state := new(dialog.State)
			require.NoError(t, json.Unmarshal(data, state))
			c.Engine = dialog.Resume(c.book, c, version.Current, state)
		})
		require.Equal(t, plainTurns, carriedTurns)
		require.Equal(t, asJSON(plain.State(), plain.Speech(nil), plain.slept), asJSON(carried.State(), carried.Speech(nil), carried.slept))
		require.Len(t, carried.calls, len(plain.calls))
	})
}

// A worker sends what is foreseen, so it must be the very next thing that the engine does.
func TestForesightIsTheNextCall(t *testing.T) {
	foreseen := 0
	rapid.Check(t, func(t *rapid.T) {
		var expected string
		var sleeps int
		drawScript(t).play(t, func(c *call) {
			require.Empty(t, expected, "the turn ended without it")
			c.now = c.now.Add(25 * time.Second)
			c.watch = func(call tool.Call, answer tool.Result) {
				if expected != "" {
					require.Equal(t, expected, asJSON(call, call.Shown))
					require.Len(t, c.slept, sleeps)
					foreseen++
				}
				if expected = ""; call.Predict == nil {
					return
				}
				before := asJSON(c.Carry())
				if next, ok := call.Predict()(answer); ok {
					expected, sleeps = asJSON(next, next.Shown), len(c.slept)
				}
				require.Equal(t, before, asJSON(c.Carry()), "the copy leaves no trace")
			}
		})
		require.Empty(t, expected, "the turn ended without it")
	})
	require.Positive(t, foreseen)
}

func TestEventsTellOneStoryWithNoSecret(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, turns := drawScript(t).play(t, nothing)
		at, ended := "", false
		for i, e := range c.Journal().Events {
			require.Equal(t, i+1, e.Version)
			switch e.Type {
			case wire.EventAdvance:
				require.False(t, ended, "nothing moves after the end")
				require.Equal(t, at, e.FromCheckpoint)
				at = e.ToCheckpoint
			case wire.EventSessionEnd:
				require.False(t, ended)
				ended = true
			}
		}
		require.Equal(t, at, c.State().Checkpoint)
		require.Equal(t, at == "j.end", ended)
		require.NotContains(t, asJSON(c.Journal(), turns, c.State(), c.Speech(nil), c.Result()), planted)
	})
}

func TestNoVerdictBothSuppliesAndConfirmsAHardValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, _ := drawScript(t).play(t, nothing)
		supplied := map[string]bool{}
		for _, e := range c.Journal().Events {
			switch {
			case e.Role == wire.RoleUser:
				clear(supplied)
			case e.Type != wire.EventSlotWrite:
			case string(e.Status) == `"provisional"`:
				supplied[e.Key] = true
			default:
				require.False(t, supplied[e.Key], "version %d", e.Version)
			}
		}
	})
}

func TestStateDoesNotGrowWithTurns(t *testing.T) {
	c := newClinic(t)
	size := func(turns int) int {
		for i := range turns {
			c.Apply(says("Some words.", wire.Verdict{Slots: wire.Values{"name": i % 10, "card_number": fmt.Sprintf("%016d", i+1)}}))
			c.Apply(spoke("Some more?", 1))
		}
		return len(asJSON(c.Carry()))
	}
	require.InEpsilon(t, size(500), size(2000), 0.02)
}
