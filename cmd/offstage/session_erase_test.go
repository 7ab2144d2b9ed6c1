package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/internal/visibility"
)

const invoices = `
journeys:
  j:
    checkpoints:
      - {id: pay, pipeline: pay, on_failure: j.sorry, slots: {invoice: {}}}
      - {id: paid, terminal: true, outcome: paid}
      - {id: again, terminal: true, outcome: again}
      - {id: sorry, terminal: true, outcome: sorry}
tools:
  - {id: charge, method: POST, url: "%[1]s/charge", run_once: true, once_per: "{{ slots.invoice }}", store_response_as: charge}
  - {id: ship, method: POST, url: "%[1]s/ship", run_once: true}
pipelines: [{id: pay, steps: [{tool: charge, on: {repeat: j.again}}, {tool: ship, on: {ok: j.paid}}]}]
policies: {linger: 0}
`

// billing runs invoices under the name s.queue, on a backend that cannot ship.
func billing(s shell, args ...string) (requests *output) {
	requests = new(output)
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if fmt.Fprint(requests, req.URL.Path); req.URL.Path == "/ship" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, `{"receipt": "R-1"}`)
	}))
	s.t.Cleanup(backend.Close)
	s.worker(append(args, s.queue+"="+s.write("invoices.yaml", fmt.Sprintf(invoices, backend.URL)))...)
	return requests
}

// listed returns the ids of the workflows that a filter picks.
func listed(t *testing.T, filter string) (ids []string) {
	for run, err := range visibility.List(t.Context(), testserver.Client(t), filter) {
		assert.NoError(t, err)
		ids = append(ids, run.GetExecution().GetWorkflowId())
	}
	return ids
}

func awaitListed(t *testing.T, filter string, want ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.ElementsMatch(c, want, listed(t, filter)) }, patience, tick)
}

func TestEraseLeavesOnlyTheOncePerClaim(t *testing.T) {
	s := newShell(t)
	requests, c := billing(s), testserver.Client(t)
	s.begin(s.queue, "--slot", "invoice=7", "--caller", "+1 555 0199")
	s.awaitClosed(s.queue)
	first, err := c.DescribeWorkflowExecution(t.Context(), s.queue, "")
	require.NoError(t, err)
	firstRun := first.GetWorkflowExecutionInfo().GetFirstRunId()
	s.exits(exitFailed, "session", "reset", s.queue)
	s.awaitClosed(s.queue)
	awaitListed(t, "WorkflowId = '"+s.queue+"' AND ExecutionStatus = 'Failed'", s.queue, s.queue)

	s.refuses(exitFailed, "with any country code", "session", "erase", "--caller", "555 0199")
	assert.Contains(t, s.ok("session", "erase", "--caller", "15550199", "--dry-run"), "would erase "+s.queue)
	assert.Regexp(t, `erased \S+: 2 runs and 2 claims\n +1 once_per claim kept`, s.ok("session", "erase", "--caller", "15550199"))
	_, err = c.DescribeWorkflowExecution(t.Context(), s.queue, firstRun)
	assert.ErrorAs(t, err, new(*serviceerror.NotFound))
	s.refuses(exitFailed, "no session", "session", "show", s.queue)
	s.refuses(exitFailed, "no session", "session", "erase", s.queue)
	store := claim.Store{Service: c.WorkflowService(), Namespace: "default"}
	keys, err := seal.ParseKeys(s.env[seal.EnvVar])
	require.NoError(t, err)
	salt, err := store.Salt(t.Context(), s.queue, keys)
	require.NoError(t, err)
	per := claim.Shared(tool.Once{Per: tool.Digest("once_per", s.queue, "charge", "7")}.Salted(salt).Per)
	awaitListed(t, "TaskQueue = '"+s.queue+"'")
	awaitListed(t, "TaskQueue = '"+s.queue+"' AND TemporalNamespaceDivision IS NOT NULL", per.String())
	kept, err := store.Read(t.Context(), per)
	require.NoError(t, err)
	assert.NotContains(t, string(kept.Outcome), `"b3M`, "nothing sealed is left")
	assert.NotEqual(t, s.queue, kept.Holder.Session)

	assert.Contains(t, s.begin(s.queue, "--slot", "invoice=7"), "ended: again")
	assert.Equal(t, "/charge/ship", requests.String())
}

func TestEraseEndsACallThatIsStillGoing(t *testing.T) {
	s := newShell(t)
	s.worker(s.write("greeting.yaml", greeter("Hi")))
	s.begin("greeting")
	assert.Contains(t, s.ok("session", "erase", s.queue), "1 run and 0 claims")
	s.refuses(exitUsage, "ID or --caller", "session", "erase")
}

func TestOneFilterGivesTheCallsThatNeedAttention(t *testing.T) {
	s := newShell(t)
	billing(s)
	filter := fmt.Sprintf("TemporalNamespaceDivision = 'OffstageFailedCall' AND ExecutionStatus = 'Running' AND TaskQueue = '%s'", s.queue)
	s.begin(s.queue, "--slot", "invoice=1")
	never := s.queue + "-never"
	s.exits(exitFailed, "session", "start", "no-such-playbook", "--id", never, "--task-queue", s.queue)
	awaitListed(t, filter, wire.FailedCallIDPrefix+s.queue, wire.FailedCallIDPrefix+never)
	awaitListed(t, "TaskQueue = '"+s.queue+"'", s.queue, never)

	s.exits(exitFailed, "session", "reset", s.queue)
	s.awaitClosed(s.queue)
	awaitListed(t, filter, wire.FailedCallIDPrefix+s.queue, wire.FailedCallIDPrefix+never)
	s.ok("session", "dismiss", s.queue, "--reason", "shipped by hand")
	s.ok("session", "dismiss", never, "--reason", "rang them")
	awaitListed(t, filter)
}

func TestAMalformedStartCanBeDismissed(t *testing.T) {
	s := newShell(t)
	s.worker(s.write("greeting.yaml", greeter("Hi")))
	c := testserver.Client(t)
	run, err := c.ExecuteWorkflow(t.Context(), temporal.StartWorkflowOptions{ID: s.queue, TaskQueue: s.queue}, wire.WorkflowType, "greeting")
	require.NoError(t, err)
	require.Error(t, run.Get(t.Context(), nil))
	s.ok("session", "dismiss", s.queue, "--reason", "a test")
	require.NoError(t, c.GetWorkflow(t.Context(), s.queue, "").Get(t.Context(), nil))
}

func TestOldKeyListsTheSessionsThatNeedOne(t *testing.T) {
	s := newShell(t)
	old, fresh := s.env[seal.EnvVar], seal.NewKey()
	both := s.with(seal.EnvVar, fresh+","+old)
	both.worker(s.queue + "=" + s.write("greeting.yaml", greeter("Hi")))
	start := func(s shell, id string) {
		s.ok("session", "start", s.queue, "--id", s.queue+id, "--task-queue", s.queue)
	}
	start(both.with(seal.EnvVar, old+","+fresh), "-old")
	start(both, "-new")
	start(both, "-late")
	both.with(seal.EnvVar, old).ok("session", "send", s.queue+"-late", "--text", "Hello.", "--verdict", "{}")
	awaitListed(t, "OffstagePlaybook = '"+s.queue+"'", s.queue+"-old", s.queue+"-new", s.queue+"-late")

	var ids []string
	found, _ := both.exits(exitOK, "session", "list", "--old-key", "--playbook", s.queue, "--json")
	for _, info := range decode[[]client.Info](t, found) {
		ids = append(ids, strings.TrimPrefix(info.ID, s.queue))
	}
	assert.ElementsMatch(t, []string{"-old", "-late"}, ids)
	s.with(seal.EnvVar, "").refuses(exitFailed, "--old-key needs OFFSTAGE_KEY", "session", "list", "--old-key")
}
