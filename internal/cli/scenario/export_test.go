package scenario_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/cli/scenario"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

var allExports = flag.Bool("exports", false, "export the call of every scenario, and not a few")

// record plays a scenario on the server, and reads its last session back.
func record(t *testing.T, path string, rough bool) (*scenario.Scenario, *replay.Recording) {
	s, err := scenario.Load(path)
	require.NoError(t, err)
	s.Rough = rough
	key, c := seal.NewKey(), testserver.Client(t)
	report, err := s.RunOn(t.Context(), scenario.Server{Client: c, Key: key})
	require.NoError(t, err)
	require.Empty(t, report.Differences)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	if strings.Contains(string(text), "call_again") {
		report.Session += "-2"
	}
	runs, err := replay.Fetch(t.Context(), c, report.Session)
	require.NoError(t, err)
	require.Equal(t, rough, len(runs) > 1)
	keys, err := seal.ParseKeys(key)
	require.NoError(t, err)
	call, err := replay.Record(keys, runs...)
	require.NoError(t, err)
	return s, call
}

func TestACallIsExportedAsItWent(t *testing.T) {
	const examples, cases = "../../../examples/", "../../../testdata/scenarios/"
	rough := examples + "booking/scenarios/hold-lapses.yaml"
	paths := []string{
		rough, examples + "booking/scenarios/rings-back.yaml", examples + "utility/scenarios/person-during-the-look-up.yaml",
		examples + "agents/scenarios/pay-a-fine.yaml", cases + "background-pipelines.yaml", cases + "71-numbers-are-said-as-written.yaml",
	}
	if *allExports {
		var err error
		paths, err = scenario.Find(examples, cases)
		require.NoError(t, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			s, call := record(t, path, path == rough)
			exported, err := scenario.Export(t.Context(), call, scenario.ExportOptions{})
			require.NoError(t, err, exported.YAML)
			require.Empty(t, exported.Departure)
			compared, err := scenario.Compare(t.Context(), call, s.Playbook)
			require.NoError(t, err)
			require.Empty(t, compared.Changes)
		})
	}
}

const withSecrets = `
now: 2030-01-08T23:59:30-06:00
env: {API: "${BACKEND_URL}", PARTNER_TOKEN: partner-token-from-env, SHORT_KEY: k3y-9, OTHER: 0th3r}
session: {caller: "+14155559876", timezone: America/Chicago}
playbook: |
  env: {API: "${API}", PARTNER_TOKEN: "${PARTNER_TOKEN}", SHORT_KEY: "${SHORT_KEY:-d3f-1}", OTHER: "${OTHER}", FIXED_SECRET: spelled-out-secret}
  journeys:
    j:
      checkpoints:
        - id: who
          gate: soft
          slots: {pin: {pattern: '\d{4}'}, date_of_birth: {type: date, gate: soft}, card_number: {}, day: {type: date, gate: soft}}
          advance_when: [{when: given, to: j.check, requires: [pin, date_of_birth, card_number, day]}]
        - id: check
          on_enter: [account]
          advance_when:
            - {when: "results.account.data.expected == slots.pin and results.account.data.born == slots.date_of_birth", judge: expr, to: j.pay}
        - {id: pay, terminal: true, outcome: paid, on_enter: [pay], say_verbatim: "The card ending {{ slots.card_number[-4:] }} pays on {{ slots.day }}."}
  tools:
    - id: account
      url: "{{ env.API }}/accounts/{{ session.caller }}?api_key={{ env.SHORT_KEY }}&token={{ env.OTHER }}"
      headers: {Authorization: "Bearer {{ env.PARTNER_TOKEN }}"}
      store_response_as: account
      env_updates: {SESSION_TOKEN: session_token}
    - id: pay
      method: POST
      url: "{{ env.API }}/pay"
      body: {card: "{{ slots.card_number }}", token: "{{ env.SESSION_TOKEN }}", client_secret: "{{ env.FIXED_SECRET }}", day: "{{ slots.day }}"}
    - {id: unused, url: "https://other.example/x?api_key=key-in-a-url", headers: {X-Api-Key: key-in-a-header}}
backend:
  GET /accounts/%2B14155559876: {json: {expected: "7391", born: "1984-07-23", session_token: token-from-backend, phone: "+14155559876"}}
  POST /pay: {json: {note: charged 4111 1111 1111 1111}}
inputs:
  - {kind: wait, seconds: 45}
  - kind: utterance
    text: It's seven three nine one, I was born on 23 July 1984, and the card is 4111 1111 1111 1111. Tomorrow, please.
    verdict: {slots: {pin: "7391", date_of_birth: 23 July 1984, card_number: "4111111111111111", day: tomorrow}, advance: j.check}
expect: {outcome: paid, say: [The card ending 1111 pays on 2030-01-10.]}
`

func TestAnExportHasStandInsThatGoTheSameWay(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "call.yaml")
	require.NoError(t, os.WriteFile(path, []byte(withSecrets), 0o600))
	_, call := record(t, path, false)
	exported, err := scenario.Export(t.Context(), call, scenario.ExportOptions{})
	require.NoError(t, err, exported.YAML)
	t.Log(exported.YAML)
	require.Empty(t, exported.Departure)
	for _, secret := range []string{
		"7391", "seven three", "1984", "23 July", "4111111111111111", "4111 1111", "5559876", "127.0.0.1",
		"partner-token-from-env", "k3y-9", "0th3r", "d3f-1", "spelled-out-secret", "token-from-backend", "key-in-a-url", "key-in-a-header",
	} {
		require.NotContains(t, exported.YAML, secret)
	}
	// The caller spoke after midnight, whenever this is run.
	require.Contains(t, exported.YAML, "The card ending 1111 pays on 2030-01-10.")

	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(exported.YAML, "ending {{", "that ends {{", 1)), 0o600))
	_, err = scenario.Load(path)
	require.ErrorContains(t, err, "a snapshot cannot be edited")
}
