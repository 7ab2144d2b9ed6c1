package dialog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
)

const deposit = `
journeys:
  j:
    checkpoints:
      - {id: ask, on_enter: [hold], advance_when: [{when: they want a table, to: j.hold}]}
      - {id: hold, pipeline: hold, advance_when: [{when: pipeline.ok, judge: expr, to: j.consent}]}
      - id: consent
        slots: {agreed: {gate: soft}}
        advance_when: [{when: they agree, to: j.pay}, {when: slots.agreed, judge: expr, to: j.pay}]
      - {id: pay, pipeline: pay}
tools: [{id: hold, method: POST, url: "http://a.test/hold"}, {id: pay, method: POST, url: "http://a.test/pay"}]
pipelines: [{id: hold, steps: [{tool: hold}]}, {id: pay, steps: [{tool: pay}]}]
`

func TestWordsAnswerOnlyWhatTheCallerHasHeard(t *testing.T) {
	// The versions are relative to the end of the turn that called the tool.
	for name, test := range map[string]struct {
		report, utterance func(in *wire.Input)
		acts              bool
	}{
		"heard":                       {acts: true},
		"a host that does not report": {report: func(in *wire.Input) { in.Kind = wire.KindNote }, utterance: func(in *wire.Input) { in.Reports = false }, acts: true},
		"no reply":                    {report: func(in *wire.Input) { in.Kind = wire.KindNote }},
		"a reply from an older view":  {report: func(in *wire.Input) { in.FromVersion-- }},
		"half a reply":                {report: func(in *wire.Input) { in.Cut = true }},
		"a reply that was not played": {utterance: func(in *wire.Input) { in.Cut = true }},
		"words overtaken by a report": {utterance: func(in *wire.Input) { in.FromVersion-- }},
	} {
		for how, verdict := range map[string]wire.Verdict{"advance": {Advance: "j.pay"}, "slot": {Slots: wire.Values{"agreed": "yes"}}} {
			t.Run(name+"/"+how, func(t *testing.T) {
				c := newCall(t, deposit).start()
				first := says("A table.", wire.Verdict{Advance: "j.hold"})
				first.Reports = true
				held := c.Apply(first)
				require.Equal(t, "j.consent", held.Checkpoint, "the first words act, though the opening called a tool")

				report, okay := spoke("May I charge the deposit?", held.Version), says("Okay.", verdict)
				okay.Reports, okay.FromVersion = true, held.Version
				if test.report != nil {
					test.report(&report)
				}
				if test.utterance != nil {
					test.utterance(&okay)
				}
				c.Apply(report)
				turn := c.Apply(okay)
				if !test.acts {
					require.Empty(t, turn.Tools)
					require.Contains(t, asJSON(turn.Ignored), "spoke before hearing")
					require.True(t, c.Speech(nil).Owes())
					c.Apply(spoke("May I charge the deposit?", turn.Version))
					okay.Cut, okay.FromVersion = false, 0
					turn = c.Apply(okay)
				}
				require.Equal(t, "j.pay", turn.Checkpoint)
			})
		}
	}
}
