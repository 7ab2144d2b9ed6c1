package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/temporalproto"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/examples/booking"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

const (
	askForTable = `{"slots": {"party": 2, "date": "tomorrow", "time": "6pm"}, "advance": "booking.hold"}`
	agreeToPay  = `{"advance": "booking.pay"}`
)

// restaurant is the booking example's backend, with a path that can be made to fail.
type restaurant struct {
	*booking.Backend
	failing, refusedKey atomic.Value
}

// openRestaurant starts a worker that has the example under the name s.queue.
func openRestaurant(s shell) *restaurant {
	r := &restaurant{Backend: booking.NewBackend(0)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if r.failing.Load() == req.URL.Path {
			r.refusedKey.Store(req.Header.Get("Idempotency-Key"))
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		r.ServeHTTP(w, req)
	}))
	s.t.Cleanup(server.Close)
	s.with("BOOKING_URL", server.URL).worker(s.queue + "=" + bookingFile)
	return r
}

// awaitListing waits until the sessions of the playbook s.queue have these statuses.
func (s shell) awaitListing(want []client.Status, args ...string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		var got []client.Status
		for _, info := range decode[[]client.Info](s.t, s.ok(append([]string{"session", "list", "--json", "--playbook", s.queue}, args...)...)) {
			got = append(got, info.Status)
		}
		assert.Equal(t, want, got)
	}, patience, 5*tick)
}

func TestACallFromStartToReplay(t *testing.T) {
	s := newShell(t)
	backend, id := openRestaurant(s), s.queue
	assert.Contains(t, s.begin(s.queue, "--slot", "phone=007", "--slots", `{"visits": 3}`), "agent   Thanks for calling Juniper.")
	following := s.start("session", "events", id, "--follow", "--json")

	assert.Contains(t, s.ok("session", "send", id, "--text", "Hello\x1b[2J"), "! director: ")
	assert.Regexp(t, `✗ hold_table +401 .*\n.*✓ refresh_token .*\n.*✓ hold_table +201 .* ms\nagent   I'm holding .*\n +· at booking.consent\n`,
		s.ok("session", "send", id, "--text", "Two, at six.", "--verdict", askForTable))
	assert.Contains(t, s.ok("session", "send", id, "--slot", "seat=window", "--provisional", "--signal", "--id", "seat"), "--turn seat")
	assert.Equal(t, "seat", decode[wire.Turn](t, s.ok("session", "show", id, "--turn", "seat", "--json")).ID)
	s.refuses(exitFailed, `no input with the id "other"`, "session", "show", id, "--turn", "other")

	state := decode[shown](t, s.ok("session", "show", id, "--json"))
	assert.Equal(t, client.Running, state.Status)
	assert.Equal(t, wire.Slot{Value: "007", Status: wire.Confirmed}, state.Slots["phone"])
	assert.EqualValues(t, 3, state.Slots["visits"].Value)
	assert.Equal(t, wire.Provisional, state.Slots["seat"].Status)

	yes := `{"id": "yes", "kind": "utterance", "text": "Yes.", "verdict": ` + agreeToPay + `}`
	first := s.ok("session", "send", id, yes, "--json")
	assert.EqualValues(t, "booked", decode[wire.Turn](t, first).Outcome)
	assert.Equal(t, first, s.piping(yes).ok("session", "send", id, "-", "--json"))
	assert.Len(t, backend.Ledger(), 1)

	require.Equal(t, exitOK, following.wait())
	var last wire.Event
	for line := range strings.Lines(following.stdout.String()) {
		event := decode[wire.Event](t, line)
		require.Equal(t, last.Version+1, event.Version)
		last = event
	}
	assert.Equal(t, wire.EventSessionEnd, last.Type)
	assert.Regexp(t, `^ +\d+  session_end +booked\n$`, s.ok("session", "events", id, "--after", fmt.Sprint(last.Version-1)))
	assert.Contains(t, s.ok("session", "events", id), `user: Hello\x1b[2J`)
	assert.Regexp(t, `status +Completed\n(?s:.*)outcome +booked\n`, s.ok("session", "show", id))
	s.awaitListing([]client.Status{client.Completed})

	s.refuses(exitFailed, "has ended", "session", "send", id, "--kind", "silence")
	s.refuses(exitFailed, "cannot be used again", "session", "start", s.queue, "--id", id, "--task-queue", s.queue)
	s.refuses(exitFailed, "nothing to go back to", "session", "reset", id)

	assert.Contains(t, s.ok("graph", bookingFile, id), "classDef taken")
	assert.Equal(t, s.ok("graph", bookingFile, id), s.ok("graph", bookingFile, "--session", id))
	s.refuses(exitFailed, "entered no checkpoint of", "graph", s.write("other.yaml", greeter("Hi")), id)

	checkReplay(s)
	assert.Len(t, backend.Ledger(), 1)
}

func checkReplay(s shell) {
	t, id := s.t, s.queue
	live := s.ok("replay", id)
	assert.Contains(t, live, "caller  Hello\\x1b[2J\n")
	assert.Regexp(t, `caller  Yes.\n +✓ charge_deposit (?s:.*)replayed 5 turns in 1 run; status: Completed\n$`, live)
	assert.Len(t, decode[replay.Call](t, s.ok("replay", id, "--json")).Turns, 5)

	runs, err := replay.Fetch(t.Context(), testserver.Client(t), id)
	require.NoError(t, err)
	data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(runs[0])
	require.NoError(t, err)
	unreachable, _ := occupy(t)
	offline, file := s.with("TEMPORAL_ADDRESS", unreachable), s.write("history.json", string(data))
	assert.Equal(t, live, offline.ok("replay", file))
	assert.Equal(t, live, offline.piping(string(data)).ok("replay", "-"))

	offline.with(seal.EnvVar, "").refuses(exitFailed, "needs the key", "replay", file, "--data", s.dir)
	offline.with(seal.EnvVar, seal.NewKey()).refuses(exitFailed, "wrong key: sealed under key ", "replay", file)
	offline.refuses(exitFailed, "no such file", "replay", "missing.json")
	offline.refuses(exitFailed, "not a Temporal history", "replay", bookingFile)
}

func TestAFailedCallIsFoundAndReset(t *testing.T) {
	s := newShell(t)
	backend, id := openRestaurant(s), s.queue
	backend.failing.Store("/charges")
	s.begin(s.queue)
	s.ok("session", "send", id, "--verdict", askForTable)
	assert.Contains(t, s.ok("session", "send", id, "--verdict", agreeToPay), "ended: handover")
	s.awaitClosed(s.queue)
	s.awaitListing([]client.Status{client.Failed}, "--failed")
	shown := s.ok("session", "show", id)
	assert.Regexp(t, `failure +pipeline book stopped at charge_deposit: HTTP 503`, shown)
	assert.Contains(t, shown, "offstage session reset "+id+" --resend charge_deposit\n")
	assert.Regexp(t, `charge_deposit: failed \(HTTP 503.*\), sent \d{4}-.*, Idempotency-Key `+backend.refusedKey.Load().(string), shown)

	backend.failing.Store("")
	stdout, stderr := s.exits(exitFailed, "session", "reset", id)
	assert.Contains(t, stdout, "not sent again")
	assert.Contains(t, stderr, "failed again")
	assert.Empty(t, backend.Ledger())

	s.refuses(exitFailed, `"hold_table" holds no claim`, "session", "reset", id, "--resend", "hold_table")
	assert.Contains(t, s.ok("session", "reset", id, "--resend", "charge_deposit"), "ended: booked")
	assert.Len(t, backend.Ledger(), 1)
	s.awaitListing([]client.Status{client.Completed})
	s.awaitListing(nil, "--failed")
	assert.Contains(t, s.ok("replay", id), "the session was reset here\ncaller")
}

func TestAnUnknownPlaybookCanBeMended(t *testing.T) {
	s := newShell(t)
	first := s.worker(s.write("other.yaml", greeter("Hi")))
	s.refuses(exitFailed, `unknown playbook "late"; the worker has: other`, "session", "start", "late", "--id", s.queue, "--task-queue", s.queue)
	s.awaitClosed(s.queue)
	assert.Contains(t, s.ok("session", "show", s.queue), "offstage session reset "+s.queue+" --from-start")

	require.Equal(t, exitOK, first.stop())
	s.worker(s.write("late.yaml", greeter("Here at last")))
	assert.Contains(t, s.ok("session", "reset", s.queue, "--from-start"), "agent   Here at last")
}

func TestEventsAndListingsAreWhole(t *testing.T) {
	const notes = 520 // more than one run takes
	s := newShell(t)
	s.worker(s.queue + "=" + s.write("greeting.yaml", greeter("Hi")))
	s.begin(s.queue)
	sessions, err := client.New(testserver.Client(t), client.Options{})
	require.NoError(t, err)
	for range notes {
		_, err := sessions.Session(s.queue).Send(t.Context(), wire.Input{Kind: wire.KindNote, Text: "noted"})
		require.NoError(t, err)
	}
	assert.Equal(t, notes, strings.Count(s.ok("session", "events", s.queue), "system: noted\n"))
	assert.Contains(t, s.ok("replay", s.queue), fmt.Sprintf("replayed %d turns in 2 runs; status: Running", notes+1))

	s.ok("session", "start", s.queue, "--task-queue", s.queue)
	s.awaitListing(slices.Repeat([]client.Status{client.Running}, 2))
	one, notice := s.exits(exitOK, "session", "list", "--json", "--playbook", s.queue, "--limit", "1")
	assert.Len(t, decode[[]client.Info](t, one), 1)
	assert.Contains(t, notice, "There are more than these 1")
	assert.Equal(t, "[]\n", s.ok("session", "list", "--json", "--playbook", `x' OR WorkflowId != '\`))
}

func TestNoSuchSession(t *testing.T) {
	s := newShell(t)
	for _, line := range []string{"session show", "session events", "session reset", "session send --kind end", "session send --kind end --signal", "replay"} {
		s.refuses(exitFailed, `no session "nobody"`, append(strings.Fields(line), "nobody")...)
	}
}

func TestNoWorkerIsPolling(t *testing.T) {
	s := newShell(t)
	s.refuses(exitFailed, `no worker is polling task queue "`+s.queue, "session", "start", "booking", "--id", s.queue, "--task-queue", s.queue)
	s.refuses(exitFailed, "no session", "session", "show", s.queue)
}

func TestShellWord(t *testing.T) {
	assert.Equal(t, "call-1", shellWord("call-1"))
	assert.Equal(t, `'it'\''s $HOME\n'`, shellWord("it's $HOME\n"))
}

func TestUpstreamBookingPlaybook(t *testing.T) {
	text, err := os.ReadFile("../../../shared/corpus/superdialog/booking.yaml")
	if err != nil {
		t.Skip("the corpus is not beside the checkout")
	}
	s := newShell(t)
	var posts atomic.Int64
	mock := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { posts.Add(1) }))
	t.Cleanup(mock.Close)
	before, rest, found := strings.Cut(string(text), `API_BASE_URL: "`)
	require.True(t, found)
	s.worker(s.write("booking.yaml", before+`API_BASE_URL: "`+mock.URL+rest[strings.Index(rest, `"`):]))

	s.begin("booking")
	s.ok("session", "send", s.queue, "--verdict", `{"slots": {"name": "A", "service": "facial", "date": "tomorrow"}}`)
	turn := decode[wire.Turn](t, s.ok("session", "send", s.queue, "--json", "--verdict", `{"advance": "booking.confirm"}`))
	assert.EqualValues(t, "booked", turn.Outcome)
	assert.EqualValues(t, 1, posts.Load())
}

func TestATurnSaysWhatItIgnoredAndWhatComesNext(t *testing.T) {
	s := newShell(t)
	file := s.write("desk.yaml", `journeys:
  j:
    checkpoints:
      - {id: ask, say_verbatim: Who is calling, advance_when: [{when: said, to: j.day}]}
      - {id: day, say_verbatim: Which day, advance_when: [{when: said, to: j.end}]}
      - {id: end, terminal: true}
`)
	s.worker(file)
	assert.Regexp(t, `agent   Who is calling\n +· that is the checkpoint's own line.*\n +· at j.ask\n$`, s.begin("desk"))
	assert.Regexp(t, `^ +! ignored: .*j.end`, s.ok("session", "send", s.queue, "--verdict", `{"advance": "j.end"}`))
	assert.Regexp(t, `agent   Which day\n +· that is the checkpoint's own line`, s.ok("session", "send", s.queue, "--verdict", `{"advance": "j.day"}`))
	assert.Contains(t, s.ok("replay", s.queue), "! ignored: ")
	assert.Contains(t, s.piping(`{"kind": "webhook", "name": "paid"}`).ok("chat", file, "--no-worker", "--task-queue", s.queue), "! ignored: no handler")

	s.refuses(exitUsage, `unknown key "advnce" in the verdict; did you mean "advance"?`, "session", "send", s.queue, "--verdict", `{"advnce": "j.end"}`)
	s.refuses(exitUsage, `did you mean "text"?`, "session", "send", s.queue, `{"kind": "utterance", "txt": "Hi"}`)
	s.piping(`{"knd": "end"}`).refuses(exitUsage, `did you mean "kind"?`, "session", "send", s.queue, "-")
}
