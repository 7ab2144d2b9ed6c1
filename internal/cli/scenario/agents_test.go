package scenario_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/scenario"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

// The rough run restarts the worker and continues as new while each approval waits.
func TestTheAgentsExample(t *testing.T) {
	paths, err := scenario.Find("../../../examples/agents")
	require.NoError(t, err)
	require.Len(t, paths, 2)
	var s *scenario.Scenario
	var events []wire.Event
	for _, path := range paths {
		s, err = scenario.Load(path)
		require.NoError(t, err)
		report, err := s.Run(t.Context())
		passes(t, report, err)
		s.Rough = true
		report, err = s.RunOn(t.Context(), scenario.Server{Client: testserver.Client(t)})
		passes(t, report, err)
		events = append(events, report.Events...)
	}
	require.Empty(t, scenario.Unreached(s.Playbook, events))
	require.Len(t, scenario.Unreached(s.Playbook, nil), 4)
}

func TestAScriptMustMatchWhatIsAsked(t *testing.T) {
	for script, want := range map[string]string{
		"{a: [{say: One.}, {say: Two.}]}": "model.a: answers scripted: 2, asked for: 1",
		"{}":                              "model.a: answers scripted: 0, asked for: 1",
	} {
		s, err := scenario.Load(write(t, "playbook: '{system: {name: s}, agents: {a: null}, graph: {a: null}}'\ninputs: [{kind: utterance}]\nmodel: "+script))
		require.NoError(t, err)
		report, err := s.Run(t.Context())
		require.NoError(t, err)
		require.Equal(t, []string{want}, report.Differences)
	}
}

func TestAScriptNamesOnlyNodesThatExist(t *testing.T) {
	for field, value := range map[string]string{"access": "[clerc]", "model": "{clerc: []}"} {
		_, err := scenario.Load(write(t, "playbook: '{system: {name: s}, agents: {clerk: null}, graph: {clerk: null}}'\ninputs: []\n"+field+": "+value))
		require.ErrorContains(t, err, field+`: there is no agent or orchestrator "clerc"`)
		require.ErrorContains(t, err, "clerk")
	}
}
