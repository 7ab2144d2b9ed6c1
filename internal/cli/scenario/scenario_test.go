package scenario_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"google.golang.org/grpc"

	"github.com/offstage/offstage/internal/cli/scenario"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

const noCacheEnv = "OFFSTAGE_TEST_NO_STICKY_CACHE"

func TestMain(m *testing.M) {
	if os.Getenv(noCacheEnv) != "" {
		worker.SetStickyWorkflowCacheSize(0)
	}
	testserver.Main(m)
}

// each runs test on every scenario in testdata.
func each(t *testing.T, test func(t *testing.T, s *scenario.Scenario)) {
	paths, err := scenario.Find("../../../testdata/scenarios")
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(paths), 50)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			s, err := scenario.Load(path)
			require.NoError(t, err)
			test(t, s)
		})
	}
}

func passes(t *testing.T, report *scenario.Report, err error) {
	t.Helper()
	require.NoError(t, err)
	require.Empty(t, strings.Join(report.Differences, "\n"))
}

func TestInMemory(t *testing.T) {
	each(t, func(t *testing.T, s *scenario.Scenario) {
		for _, s.Rough = range []bool{false, true} {
			report, err := s.Run(t.Context())
			passes(t, report, err)
		}
	})
}

func TestThroughTemporal(t *testing.T) {
	for name, plain := range map[string]bool{"fast": false, "plain": true} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, s *scenario.Scenario) {
				t.Parallel()
				report, err := s.RunOn(t.Context(), scenario.Server{Client: testserver.Client(t), Plain: plain})
				passes(t, report, err)
			})
		})
	}
}

// Each workflow task and query then replays its history. The cache is the process's.
func TestThroughTemporalWithNoStickyCache(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestThroughTemporal$", "-test.v")
	cmd.Env = append(os.Environ(), noCacheEnv+"=1")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.GreaterOrEqual(t, strings.Count(string(out), "--- PASS"), 100)
}

// Not parallel: the SDK forgets its sessions only when a process's last worker stops.
func TestThroughRestartsAndContinueAsNew(t *testing.T) {
	each(t, func(t *testing.T, s *scenario.Scenario) {
		if filepath.Ext(s.Path) != ".yaml" {
			t.Skip("the run in memory carries its state, and it has no timers")
		}
		s.Rough = true
		report, err := s.RunOn(t.Context(), scenario.Server{Client: testserver.Client(t)})
		passes(t, report, err)
	})
}

func TestNoWorkflowIsLeftOpen(t *testing.T) {
	const text = `
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys: {j: {checkpoints: [{id: a, on_enter: [pay, tip], pipeline: p}]}}
  tools:
    - {id: tip, method: POST, url: "{{ env.BASE }}/pay", run_once: true, once_per: "{{ env.BASE }}"}
    - {id: pay, method: POST, url: "{{ env.BASE }}/pay", run_once: true}
    - {id: check, url: "{{ env.BASE }}/check"}
  pipelines: [{id: p, steps: [{tool: check, on: {failed: {retry: 1}}}]}]
backend: {POST /pay: {status: 201}, GET /check: %s}
`
	for name, c := range map[string]struct {
		answer   string
		cutShort bool
		claims   int
	}{
		"played to its end": {answer: "{status: 200}", claims: 4},
		"cut short":         {answer: "{status: 503, headers: {Retry-After: 5}}", cutShort: true, claims: 1},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := scenario.Load(write(t, fmt.Sprintf(text, c.answer)))
			require.NoError(t, err)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			// The ids come from the requests, as Temporal's list of workflows lags.
			started := make(chan string, 16)
			watched, err := temporal.Dial(temporal.Options{
				HostPort: testserver.Address(t), Logger: slog.New(slog.DiscardHandler),
				ConnectionOptions: temporal.ConnectionOptions{DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(
					func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
						switch req := req.(type) {
						case *workflowservice.ExecuteMultiOperationRequest:
							started <- req.GetOperations()[0].GetStartWorkflow().GetWorkflowId()
						case *workflowservice.StartWorkflowExecutionRequest:
							started <- req.GetWorkflowId()
							if c.cutShort {
								defer cancel()
							}
						}
						return invoke(ctx, method, req, reply, cc, opts...)
					})}},
			})
			require.NoError(t, err)
			defer watched.Close()

			_, err = s.RunOn(ctx, scenario.Server{Client: watched})
			require.Equal(t, c.cutShort, err != nil, "%v", err)
			require.Len(t, started, 1+c.claims, "the session and its claims")
			for range 1 + c.claims {
				run, err := watched.DescribeWorkflowExecution(t.Context(), <-started, "")
				require.NoError(t, err)
				require.NotNil(t, run.GetWorkflowExecutionInfo().GetCloseTime(), "%s is open", run.GetWorkflowExecutionInfo().GetType().GetName())
			}
		})
	}
}

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "case.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

const lookUp = `
playbook: |
  env: {BASE: "${BASE}"}
  journeys:
    j:
      checkpoints:
        - {id: a, pipeline: p, advance_when: [{when: pipeline.ok, judge: expr, to: j.b}]}
        - {id: b, terminal: true, outcome: found}
        - {id: c, terminal: true}
  tools: [{id: find, url: "{{ env.BASE }}/x?q=1", store_response_as: x}]
  pipelines: [{id: p, steps: [{tool: find, on: {http_404: j.c}}]}]
backend: {GET /x: [{json: {}}]}
`

func TestDifferencesAreNamed(t *testing.T) {
	s, err := scenario.Load(write(t, lookUp+`
env: {BASE: "${BACKEND_URL}"}
expect:
  path: [j.a]
  outcome: null
  slots: {name: Ada}
  results: {x: {status: 201}}
  requests: [{method: GET, path: /x, query: {q: "2"}}]
`))
	require.NoError(t, err)
	report, err := s.Run(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{
		"path:\n  want [\"j.a\"]\n  got  [\"j.a\", \"j.b\"]",
		"outcome:\n  want null\n  got  \"found\"",
		`slots.name: missing; want "Ada"`,
		"results.x.status:\n  want 201\n  got  200",
		"requests[0].query.q:\n  want \"2\"\n  got  \"1\"",
	}, report.Differences)
	require.Equal(t, []string{"checkpoint j.c", "branch http_404 of find in pipeline p"}, scenario.Unreached(s.Playbook, report.Events))
}

func TestAnotherAddressFailsTheScenario(t *testing.T) {
	s, err := scenario.Load(write(t, lookUp+"env: {BASE: 'http://127.0.0.1:9'}\nexpect: {}"))
	require.NoError(t, err)
	report, err := s.Run(t.Context())
	require.NoError(t, err)
	require.Len(t, report.Differences, 1)
	require.Contains(t, report.Differences[0], "127.0.0.1:9, which is not the mock")
}

func TestMistakesInAScenario(t *testing.T) {
	for text, want := range map[string]string{
		"expect: {outcom: found}":               `:2:10: unknown key "outcom" in "expect"; did you mean "outcome"?`,
		"expects: {}":                           `:2:1: unknown key "expects" in a scenario; did you mean "expect"?`,
		"expect: {requests: [{body: {}}]}":      `:2:22: unknown key "body" in a request; expected one of method, path, query, headers, json`,
		"inputs: [{kind: uttrance}]":            `:2:10: input 1: the input's kind is "uttrance"`,
		"inputs: [{kind: wait}]":                `:2:10: input 1: a wait needs "seconds"`,
		"inputs: {kind: end}":                   `:2:9: "inputs" must be a list`,
		"backend: {GET /x: [{body: {}}]}":       `:2:21: unknown key "body" in an answer; expected one of status, json, text, headers, delay, drop, error`,
		"backend: {GET /x: [{status: 42}]}":     `:2:29: "status" must be a number from 100 to 599`,
		"backend: {GET /x: [404]}":              `:2:20: each item of "GET /x" must be a mapping`,
		"backend: {/x: [{}]}":                   `:2:11: a route is a method and`,
		"backend: {'GET /x?q=1': [{}]}":         `:2:11: a route is matched without its query`,
		"backend: {GET /x: [{}], get /x: [{}]}": `:2:25: the route "GET /x" is already given`,
		"playbook: text":                        `:1:1: give either "playbook"`,
	} {
		_, err := scenario.Load(write(t, "file: unread.yaml\n"+text))
		require.ErrorContains(t, err, "case.yaml"+want)
	}
}

func TestAScenarioIsReadAsItWasMeant(t *testing.T) {
	s, err := scenario.Load(write(t, `
playbook: |
  env: {BASE: "http://127.0.0.1:9", PREFIX: "/${PREFIX}"}
  journeys: {j: {checkpoints: [{id: a, on_enter: [find]}]}}
  tools: [{id: find, url: "{{ env.BASE }}{{ env.PREFIX }}/x", store_response_as: x}]
env: {BASE: "${BACKEND_URL}", PREFIX: 007}
backend: {get /007/x: {status: "201", headers: {Retry-After: 3}}}
inputs: [{kind: utterance, text: Hi, mood: calm, verdict: {confidence: 1}}]
expect: {results: {x: {status: 201}}}
`))
	require.NoError(t, err)
	report, err := s.Run(t.Context())
	passes(t, report, err)
	require.Empty(t, report.Causes)
}

func TestAFailureComesWithItsLikelyCauses(t *testing.T) {
	s, err := scenario.Load(write(t, `
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys: {j: {checkpoints: [{id: a, on_enter: [find]}]}}
  tools: [{id: find, url: "{{ env.BASE }}/x"}]
inputs:
  - {kind: utterance, text: Yes, verdict: {advnce: j.b}}
  - {id: hook, kind: webhook, name: paid, payload: {card_number: "4111111111111111"}}
  - {kind: utterance, text: Hello}
expect: {ended: true}
`))
	require.NoError(t, err)
	inMemory, err := s.Run(t.Context())
	require.NoError(t, err)
	s.Rough = true
	onServer, err := s.RunOn(t.Context(), scenario.Server{Client: testserver.Client(t)})
	require.NoError(t, err)
	for _, report := range []*scenario.Report{inMemory, onServer} {
		require.Regexp(t, `^input-1: unknown key "advnce" in the verdict; did you mean "advance"\?
hook: ignored: no handler is on webhook.paid
input-3: director: .*
GET /x got a 404, .*$`, strings.Join(report.Causes, "\n"))
		require.Len(t, report.Turns, 4)
		require.JSONEq(t, `{"card_number": "***"}`, string(report.Turns[2].Input.Payload))
	}
}

func TestFindPassesOverOtherToolsFolders(t *testing.T) {
	root := filepath.Join(t.TempDir(), ".mine")
	for _, folder := range []string{"calls", "node_modules", ".git"} {
		require.NoError(t, os.MkdirAll(filepath.Join(root, folder), 0o750))
		require.NoError(t, os.WriteFile(filepath.Join(root, folder, "a.yaml"), []byte("inputs: []"), 0o600))
	}
	found, err := scenario.Find(root)
	require.NoError(t, err)
	require.Equal(t, []string{filepath.Join(root, "calls", "a.yaml")}, found)
}
