package dialog_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
)

func heard(text string) wire.Input {
	return wire.Input{ID: text, Kind: wire.KindUtterance, Text: text, Reports: true}
}

// played starts a call, and reports its opening as said.
func played(t *testing.T, book string) *call {
	c := newCall(t, book).start()
	view := c.Speech(nil)
	c.Apply(spoke(strings.Join(append(view.Unsaid, view.Verbatim), " "), view.Version))
	return c
}

func nothingLookedUp(tool.Call) (tool.Result, bool) { return tool.Result{}, false }

const onward = `
journeys:
  j:
    checkpoints:
      - id: ask
        say_verbatim: Hello.
        slots:
          name: {gate: soft, invalidates: [title]}
          title: {gate: soft}
          pin: {gate: soft}
        advance_when:
          - {when: named, to: j.greet, requires: [name]}
          - {when: rank, to: j.rank}
          - {when: look, to: j.look}
          - {when: "slots.pin == '4711'", judge: expr, to: j.vault}
      - {id: greet, guidance: "Greet {{ slots.name }}."}
      - {id: rank, guidance: "{% if slots.title == 'Dr' %}Bow.{% else %}Nod.{% endif %}"}
      - {id: look, on_enter: [find, pay], guidance: Say that it is paid.}
      - {id: vault, guidance: The door code is blue.}
tools:
  - {id: find, url: "http://a.test/{{ slots.name }}", store_response_as: found}
  - {id: pay, method: POST, url: "http://a.test/pay"}
`

var onwardWithNoWrite = strings.Replace(onward, "[find, pay]", "[find]", 1)

func TestADirectorThatMayDecideOnAWriteWordsNoReply(t *testing.T) {
	c := played(t, onward)
	require.NotContains(t, string(c.Foresee(heard("Ann"), c.now, true, nothingLookedUp).Prompt.Schema), "reply")
}

func TestTheDirectorsReplyHoldsOnlyIfTheTurnWentAsItWasBriefed(t *testing.T) {
	for name, c := range map[string]struct {
		verdict wire.Verdict
		holds   bool
	}{
		"a question":                  {wire.Verdict{}, true},
		"a value that is printed":     {wire.Verdict{Slots: wire.Values{"name": "Ann", "title": "Ms"}, Advance: "j.greet"}, true},
		"a value that picks guidance": {wire.Verdict{Slots: wire.Values{"title": "Dr"}, Advance: "j.rank"}, false},
		"a rule that lacks its slot":  {wire.Verdict{Advance: "j.greet"}, false},
		"a slot that is not there":    {wire.Verdict{Slots: wire.Values{"age": 9}}, false},
		"tools":                       {wire.Verdict{Advance: "j.look"}, false},
		"a secret":                    {wire.Verdict{Slots: wire.Values{"pin": "8264"}}, false},
	} {
		s, in := played(t, onwardWithNoWrite), heard("Ann")
		if name == "a secret" {
			in = heard("it is 8264")
		}
		prompt := s.Foresee(in, s.now, true, nothingLookedUp).Prompt
		require.NotContains(t, prompt.System, "door code")
		require.NotContains(t, prompt.System, "it is paid")
		s.verdict = &c.verdict
		s.Apply(in)
		brief := s.Speech(nil).Brief
		require.Equal(t, c.holds, brief != "" && strings.Contains(strings.Join(prompt.Briefs[c.verdict.Advance], " "), brief), name)
	}
}

func TestAValueThatInvalidatesAnotherVoidsTheReply(t *testing.T) {
	c := played(t, onwardWithNoWrite)
	c.Apply(says("Ann, Ms", wire.Verdict{Slots: wire.Values{"name": "Ann", "title": "Ms"}}))
	c.verdict = &wire.Verdict{Slots: wire.Values{"name": "Bo"}}
	c.Apply(heard("No, Bo"))
	require.Empty(t, c.Speech(nil).Brief)
}

func TestForeseeingChangesNothingAndStopsAtAWrite(t *testing.T) {
	c := played(t, strings.ReplaceAll(onward, "pin", "code_word"))
	before, in := asJSON(c.Carry()), heard("Ann")
	in.Verdict = &wire.Verdict{Slots: wire.Values{"name": "Ann"}, Advance: "j.look"}
	require.True(t, c.Foresee(in, c.now, false, nothingLookedUp).LooksUp)

	var asked []string
	f := c.Foresee(in, c.now, false, func(call tool.Call) (tool.Result, bool) {
		asked = append(asked, call.Tool.ID)
		return tool.Result{OK: true, Status: 200}, true
	})
	require.Equal(t, []string{"find"}, asked)
	require.Equal(t, []bool{false, true, true, true}, []bool{f.LooksUp, f.LookedUp, f.MayLookUp, f.MayWrite})
	require.Nil(t, f.Speech)
	require.Empty(t, c.calls)
	require.Equal(t, before, asJSON(c.Carry()))
}

func TestWordsThatLeaveNoDoubtNeedNoModel(t *testing.T) {
	const menu = `
journeys:
  j:
    checkpoints:
      - {id: ask, say_verbatim: "Shall I?", slots: SLOTS, advance_when: RULES}
      - {id: a}
      - {id: b}
interrupts: [{id: person, when: "The caller asks for a person, or presses zero.", to: j.b}]
`
	const yesOrNo, account = `[{when: The caller agrees or says yes, to: j.a}, {when: the caller says "no", to: j.b}]`, `{account: {pattern: '\d{6}', gate: soft}}`
	for _, c := range []struct{ slots, rules, text, to string }{
		{"{}", yesOrNo, "Yes, please.", "j.a"},
		{"{}", yesOrNo, "Nope", "j.b"},
		{"{}", yesOrNo, "Yes?", ""},
		{"{}", yesOrNo, "Yes, but tomorrow", ""},
		{"{note: {}}", yesOrNo, "Yes", ""},
		{"{}", `[{when: the caller confirms, to: j.a}]`, "Yes", ""},
		{"{}", `[{when: the caller is over 18 and nods or says yes, to: j.a}]`, "Yes", ""},
		{"{}", `[{when: the caller says yes, to: j.a}, {when: they say yes, to: j.b}]`, "Yes", ""},
		{"{}", `[{when: the caller presses 1, to: j.a}]`, "1", "j.a"},
		{"{}", `[{when: the caller presses 1, to: j.a}]`, "0", "j.b"},
		{"{}", `[{when: the caller presses 1, to: j.a}]`, "11", ""},
		{account, `[{when: the caller has given their account number, to: j.a, requires: [account]}]`, "123456", "j.a"},
		{account, `[{when: the caller has given their account number, to: j.a, requires: [account]}]`, "123", ""},
		{account, `[{when: the account number is a new one, to: j.a, requires: [account]}]`, "123456", ""},
	} {
		s := played(t, strings.NewReplacer("SLOTS", c.slots, "RULES", c.rules).Replace(menu))
		turn := s.Apply(heard(c.text))
		if c.to == "" {
			require.Len(t, s.prompts, 1, c)
		} else {
			require.Empty(t, s.prompts, c)
			require.Equal(t, c.to, turn.Checkpoint, c)
		}
	}

	s := played(t, strings.NewReplacer("SLOTS", "{}", "RULES", yesOrNo).Replace(menu))
	s.Apply(says("What is it?", wire.Verdict{}))
	s.Apply(spoke("Would you like to hear the terms?", 0))
	s.Apply(heard("Yes"))
	require.Len(t, s.prompts, 1, "the yes was to another question")
}
