package scenario_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/internal/cli/scenario"
)

const judgedCall = `
playbook: |
  journeys:
    j:
      checkpoints:
        - id: ask
          gate: soft
          slots: {day: {type: date, gate: soft}, name: {}, pin: {}}
          advance_when: [{when: done, to: j.bye}]
        - {id: bye, terminal: true, outcome: done}
now: 2030-01-08T09:00:00Z
inputs:
  - {kind: utterance, text: Ada for tomorrow., verdict: {slots: {day: tomorrow, name: Ada}}}
  - {id: wrong, kind: utterance, text: Friday., verdict: {slots: {day: Friday, pin: "4821"}}}
  - {id: mute, kind: utterance, text: Hm., verdict: {}}
  - {kind: utterance, text: That is all.}
expect: {outcome: done, slots: {day: "2030-01-11", name: Ada, pin: "***"}}
`

// answers is a model that gives each in turn, and fails for an empty one.
type answers []string

func (a *answers) Generate(context.Context, model.Request, func(string)) (model.Response, error) {
	next := (*a)[0]
	if *a = (*a)[1:]; next == "" {
		return model.Response{}, errors.New("overloaded")
	}
	return model.Response{Text: next}, nil
}

func TestADirectorIsComparedWithTheScenario(t *testing.T) {
	s, err := scenario.Load(write(t, judgedCall))
	require.NoError(t, err)
	s.Director = &answers{
		`{"slots": {"day": "2030-01-09", "name": "ada", "pin": ""}, "note": "Be kind."}`,
		`{"slots": {"day": "2030-01-10", "name": "Ada", "pin": "4822"}, "advance": "j.bye"}`,
		``,
		`{"advance": "j.bye"}`,
	}
	report, err := s.Run(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{
		`the Director on wrong, at j.ask: slots.day: want "2030-01-11", got "2030-01-10"`,
		`the Director on wrong, at j.ask: slots.pin: want "***", got "***"`,
		`the Director on wrong, at j.ask: advance: want null, got "j.bye"`,
		`the Director on mute, at j.ask: no verdict: overloaded`,
	}, report.Differences)
	require.Equal(t, []int{3, 1}, []int{report.Judged, report.Agreed})
}
