package dialog_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/engine/version"
)

// hears applies an utterance whose verdict is given as JSON, and returns where the call is.
func (c *call) hears(t *testing.T, text, verdict string) string {
	t.Helper()
	v, err := wire.ParseVerdict(verdict)
	require.NoError(t, err)
	return c.Apply(says(text, *v)).Checkpoint
}

func (c *call) slot(name string) string {
	slot, ok := c.State().Slots[name]
	if !ok {
		return ""
	}
	value, _ := json.Marshal(slot.Value)
	return fmt.Sprintf("%s %s", value, slot.Status)
}

const florist = `
journeys:
  j:
    checkpoints:
      - id: hello
        gate: soft
        turn_budget: 1
        slots: {name: {required: true}}
        advance_when:
          - {when: They name a shop, to: j.town, requires: [shop]}
          - {when: Caller agrees to go on, to: j.town, requires: [name]}
      - id: town
        gate: soft
        say_verbatim: Which town?
        slots: {town: {required: true, gate: soft}, preferred_language: {}}
        advance_when: [{when: slots.town, judge: expr, to: j.order}]
      - id: order
        turn_budget: 1
        slots: {stems: {type: int}, shop: {from_host: true}}
        advance_when: [{when: Caller confirms, to: j.send}, {when: They hesitate, to: j.sure}]
      - {id: send, terminal: true, on_enter: [send]}
      - {id: sure, slots: {agreed: {type: bool}}, advance_when: [{when: slots.agreed, judge: expr, to: j.send}]}
      - {id: bye, terminal: true}
tools: [{id: send, method: POST, url: "http://127.0.0.1/orders"}]
interrupts: [{id: leaving, when: They say goodbye, to: j.bye}]
`

func TestVolunteeredSlots(t *testing.T) {
	c := newCall(t, florist).start()
	c.hears(t, "Ten to Bergen, yes.", `{"slots": {"town": "Bergen", "stems": 10, "agreed": true, "shop": "mine"}}`)
	c.hears(t, "Ten.", `{"slots": {"stems": 10}}`)
	require.Equal(t, `"Bergen" confirmed`, c.slot("town"))
	require.Equal(t, "10 provisional", c.slot("stems"), "its own checkpoint is hard")
	require.Empty(t, c.slot("agreed"), "it would lead to a write")
	require.Empty(t, c.slot("shop"), "it is the host's")

	turn := c.Apply(says("Ada.", wire.Verdict{Slots: wire.Values{"name": "Ada"}, Advance: "j.town"}))
	require.Equal(t, "j.order", turn.Checkpoint, "by the second rule to that target")
	require.Empty(t, turn.Say, "the town is not asked for")

	require.Equal(t, "j.order", c.hears(t, "Yes, but to Oslo.", `{"slots": {"town": "Oslo"}, "advance": "j.send"}`))
	require.Equal(t, `"Oslo" confirmed`, c.slot("town"))
	require.Empty(t, c.calls)
	require.Equal(t, "j.send", c.hears(t, "Yes.", `{"advance": "j.send"}`))
}

func TestAVerifiedSlotIsNotSwappedLater(t *testing.T) {
	c := newCall(t, `
journeys:
  j:
    checkpoints:
      - {id: who, gate: soft, slots: {member: {}, mood: {}, level: {}}, advance_when: [{when: named, to: j.check, set: {level: basic}}]}
      - {id: check, gate: soft, on_enter: [check]}
tools: [{id: check, url: "http://127.0.0.1/members/{{ slots.member }}"}]
`).start()
	c.hears(t, "Member A.", `{"slots": {"member": "A", "mood": "calm"}, "advance": "j.check"}`)
	c.hears(t, "Member B, gold.", `{"slots": {"member": "B", "mood": "bold", "level": "gold"}}`)
	require.Equal(t, []string{`"A" confirmed`, `"basic" confirmed`, `"bold" confirmed`}, []string{c.slot("member"), c.slot("level"), c.slot("mood")})
}

func TestTheDirectorIsOfferedOtherSlots(t *testing.T) {
	c := newCall(t, florist).start()
	c.verdict = &wire.Verdict{}
	c.Apply(wire.Input{Kind: wire.KindUtterance, Text: "Namaste.", Language: "hi-IN"})
	require.Contains(t, string(c.prompts[0].Schema), `"town"`)
	require.NotContains(t, string(c.prompts[0].Schema), `"agreed"`)
	require.Equal(t, `"Hindi" confirmed`, c.slot("preferred_language"))
}

func TestASpentBudgetMovesOnButNotToAWrite(t *testing.T) {
	c := newCall(t, strings.Replace(florist, "from_host: true", "", 1)).start()
	for _, want := range []string{"j.hello", "j.hello", "j.hello", "j.town"} {
		require.Equal(t, want, c.hears(t, "Hm.", `{}`))
	}
	c.hears(t, "Bergen.", `{"slots": {"town": "Bergen"}}`)
	for range 6 {
		require.Equal(t, "j.order", c.hears(t, "Hm.", `{}`))
	}

	c = newCall(t, florist).start()
	for range 6 {
		require.Equal(t, "j.hello", c.hears(t, "Hm.", `{}`), "only the host can open that way")
	}
}

func TestAGoodbyeThatTheVerdictMissed(t *testing.T) {
	for text, want := range map[string]string{
		"Thanks, bye!": "j.bye", "byeee": "j.bye", "अच्छा, बाय।": "j.bye", "That is all that I needed from you today, so good-bye.": "j.bye",
		"Maybe.": "j.hello", "Don't say goodbye.": "j.hello", "Choose the goodbye option.": "j.hello", `What does "bye" mean?`: "j.hello",
		"Bye in a moment, but tell me first what tulips cost.": "j.hello",
	} {
		require.Equal(t, want, newCall(t, florist).start().hears(t, text, `{}`), text)
	}

	c := newCall(t, florist).start()
	c.hears(t, "Ada in Bergen.", `{"slots": {"name": "Ada", "town": "Bergen"}, "advance": "j.town"}`)
	require.Equal(t, "j.send", c.hears(t, "Send them, bye.", `{"advance": "j.send"}`))
}

func TestAGoodbyeWaitsOnceForTheLastSlot(t *testing.T) {
	c := newCall(t, florist).start()
	c.hears(t, "Ada.", `{"slots": {"name": "Ada"}, "advance": "j.town"}`)
	require.Equal(t, "j.town", c.hears(t, "I must go.", `{"interrupt": "leaving"}`))
	require.Contains(t, c.Speech(nil).System, "Ask for: town.")
	require.Equal(t, "j.bye", c.hears(t, "I must go.", `{"interrupt": "leaving"}`))
}

func TestAPlainYesTakesTheOneRuleForItButNoWrite(t *testing.T) {
	c := newCall(t, florist).start()
	require.Equal(t, "j.hello", c.hears(t, "Yes.", `{}`))
	c.hears(t, "Ada in Bergen.", `{"slots": {"name": "Ada", "town": "Bergen"}}`)
	require.Equal(t, "j.order", c.hears(t, "Okay, go ahead.", `{}`))
	require.Equal(t, "j.order", c.hears(t, "Yes.", `{}`))
}

func TestTheFirstVersionDoesNoneOfThat(t *testing.T) {
	c := newCall(t, florist)
	c.Engine = dialog.Resume(c.book, c, version.First, nil)
	c.start().hears(t, "Ada in Bergen.", `{"slots": {"name": "Ada", "town": "Bergen"}}`)
	for _, text := range []string{"Yes.", "Goodbye.", "Hm.", "Hm."} {
		require.Equal(t, "j.hello", c.hears(t, text, `{"advance": "j.town"}`))
	}
	require.Empty(t, c.slot("town"))
}

func TestValuesThatAVerdictMayNotGive(t *testing.T) {
	const book = `
journeys:
  j:
    checkpoints:
      - id: a
        gate: soft
        on_enter: [list]
        slots:
          shop: {resolve_from: {result: shops}}
          card: {allow_empty: true}
          town: {anchor: enforce}
          hour: {type: time, anchor: enforce}
          day: {type: date, gate: soft, future_only: true}
        advance_when: [{when: done, to: j.b, requires: [card]}]
      - {id: b}
tools: [{id: list, url: "http://127.0.0.1/shops", store_response_as: shops}]
`
	for _, test := range []struct{ slot, value, spans, want string }{
		{"shop", `7`, `{}`, `"7"`},
		{"shop", `"Rosa"`, `{}`, ""},
		{"card", `""`, `{}`, `""`},
		{"card", `"null"`, `{}`, ""},
		{"town", `"bergen"`, `[]`, `"bergen"`},
		{"town", `"Oslo"`, `{}`, ""},
		{"town", `"Oslo"`, `{"town": "the capital"}`, ""},
		{"town", `"BGO"`, `{"town": "to Bergen"}`, `"BGO"`},
		{"hour", `"08:00"`, `{"hour": "8 am"}`, `"08:00"`},
		{"hour", `"09:00"`, `{"hour": "8 am"}`, ""},
		{"day", `"today"`, `{}`, `"2030-01-07"`},
		{"day", `"2030-01-06"`, `{}`, ""},
	} {
		c := newCall(t, book)
		c.answer = answers(200, `{"items": [{"name": "Rosa", "id": 7}]}`)
		at := c.start().hears(t, "From Rosa to Bergen at 8 AM.", fmt.Sprintf(`{"slots": {%q: %s}, "spans": %s, "advance": "j.b"}`, test.slot, test.value, test.spans))
		require.Equal(t, test.want, strings.TrimSuffix(c.slot(test.slot), " confirmed"), "%v", test)
		require.Equal(t, test.want == `""`, at == "j.b", "%v", test)
	}
}

func TestAHeldToolIsNotPassedOffAsSent(t *testing.T) {
	const book = `
journeys:
  j:
    checkpoints:
      - {id: a, %s, slots: {size: {required: true, gate: soft}}, advance_when: [{when: done, to: j.b}]}
      - {id: b, terminal: true}
tools: [{id: pay, method: POST, url: "http://127.0.0.1/pay", tier: irreversible}]
pipelines: [{id: pay, steps: [{tool: pay}]}]
`
	for _, how := range []string{"pipeline: pay, auto: true", "on_enter: [pay]", "tools: [pay]"} {
		c := newCall(t, fmt.Sprintf(book, how)).start()
		for range 2 {
			require.Equal(t, "j.a", c.hears(t, "Pay.", `{"call": {"tool": "pay"}, "advance": "j.b"}`), how)
		}
		require.Empty(t, c.calls, how)
		require.Contains(t, c.Speech(nil).System, "has not been made yet", how)
		require.NotEqual(t, wire.PhaseWorking, c.Speech(nil).Phase, how)
		c.hears(t, "Small.", `{"slots": {"size": "S"}, "call": {"tool": "pay"}}`)
		require.Len(t, c.calls, 1, how)
	}

	c := newCall(t, fmt.Sprintf(book, "terminal: true, on_enter: [pay]")).start()
	require.Empty(t, c.calls)
	require.Len(t, c.Failures(), 1)
}

func TestSimpleSteps(t *testing.T) {
	c := newCall(t, `
facts: {knowledge_base: Tulips last a week.}
playbook:
  - {id: town, collect: [town], then_say: "Praise {{ slots.town }}.", exit_say: Noted.}
  - {id: kind, collect: [rose, tulip, lily], kb: true}
  - {id: bye}
`).start()
	require.NotContains(t, c.Speech(nil).System, "Tulips")
	require.Equal(t, "main.town", c.hears(t, "Go on.", `{"advance": "main.kind"}`))
	turn := c.Apply(says("Bergen.", wire.Verdict{Slots: wire.Values{"town": "Bergen"}}))
	require.Equal(t, "main.kind", turn.Checkpoint)
	require.Equal(t, []string{"Noted."}, turn.Say)
	require.Contains(t, c.Speech(nil).System, "Praise Bergen.")
	require.Contains(t, c.Speech(nil).System, "Tulips")
	c.Apply(spoke("Noted. A fine town.", turn.Version))
	require.NotContains(t, c.Speech(nil).System, "Praise")
	require.Equal(t, "main.bye", c.hears(t, "None.", `{"advance": "main.bye"}`))
}

func TestWhatTheSpeechViewHolds(t *testing.T) {
	const book = `
knowledge_base: Tulips last a week.
pronunciations: [{word: Bergen, respelling: BAIR-gen}, {word: Oslo, enabled: false}]
journeys:
  j:
    checkpoints:
      - {id: a, uses_kb: false, advance_when: [{when: done, to: j.b}]}
      - {id: b, context: %s, never_say: [free]}
`
	for context, shown := range map[string][2]bool{"append": {true, false}, "reset": {false, false}, "reset_with_summary": {false, true}} {
		c := newCall(t, fmt.Sprintf(book, context)).start()
		require.NotContains(t, c.Speech(nil).System, "Tulips")
		c.hears(t, "Roses first.", `{}`)
		c.hears(t, "Something else.", `{"advance": "j.b"}`)
		view := c.Speech(nil)
		require.Contains(t, asJSON(view.Messages), "Something else.")
		require.Equal(t, shown, [2]bool{strings.Contains(asJSON(view.Messages), "Roses"), strings.Contains(view.System, "Roses")}, context)
		require.Contains(t, view.System, "Tulips")
		require.Equal(t, []string{"free"}, view.NeverSay)
		require.Equal(t, []wire.Pronunciation{{Word: "Bergen", Language: "en", Respelling: "BAIR-gen"}}, view.Pronunciations)

		c.verdict = &wire.Verdict{}
		c.Apply(wire.Input{Kind: wire.KindUtterance, Text: "Lilies."})
		require.Equal(t, shown[0], strings.Contains(c.prompts[0].Messages[0].Content, "Something else."), context)
	}
}

func TestAGraphsBodyWinsOverItsTemplate(t *testing.T) {
	c := newCall(t, `
system_prompt: Sell.
initial_node: a
actions: [{id: o, name: O, method: POST, url: "http://127.0.0.1/o", body: {from: body}, body_template: '{"from": "template"}'}]
nodes: [{id: a, name: A, actions: [{trigger: on_enter, action_id: o}]}]
`).start()
	require.Contains(t, asJSON(c.calls[0].Shown), `"from":"body"`)
}
