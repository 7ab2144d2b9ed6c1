package release_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
	"github.com/offstage/offstage/worker"
)

var record = flag.String("record", "", "record each call that has no folder `PREFIX`-NAME")

// TestRecord runs in a copy of the release, since its workers are this process.
// It never replaces a recording: sessions like it may exist.
func TestRecord(t *testing.T) {
	if *record == "" {
		t.Skip("needs -record; see docs/releases.md")
	}
	release := program{path: os.Getenv(releaseEnv)}
	require.NotEmpty(t, release.path, "set %s", releaseEnv)
	address := release.dev(t, t.TempDir()).temporal
	all := recordings()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		t.Run(name, func(t *testing.T) {
			folder := *record + "-" + name
			if _, err := os.Stat(folder); err == nil {
				t.Skip("it has been recorded")
			}
			r := &recorder{t: t, release: release, address: address, temporal: dial(t, address), queue: name, id: name, backend: newBackend(t)}
			var err error
			r.sessions, err = client.New(r.temporal, client.Options{TaskQueue: name, Key: key})
			require.NoError(t, err)
			r.models = fakemodel.New(t, r.answer)
			all[name](r)
			r.save(folder)
		})
	}
}

// recorder plays one call, with a task queue, a worker and a backend of its own.
type recorder struct {
	t        *testing.T
	release  program
	address  string
	temporal temporal.Client
	sessions *client.Client
	backend  *backend
	models   *fakemodel.Server
	// stalls holds a channel for each utterance whose verdict waits for it to close.
	stalls sync.Map

	queue, id  string
	stopWorker func()
	// others are the ids of the claims and tasks to keep with the session.
	others []string
}

// work starts a worker for a file.
func (r *recorder) work(file string, register ...func(*worker.Worker)) {
	env := map[string]string{"API": r.backend.url, "MCP": r.backend.mcp}
	w, err := worker.New(r.temporal, worker.Options{
		TaskQueue: r.queue, Key: key, Logger: slog.New(slog.DiscardHandler),
		Director: r.models.Model(model.OpenAI), AgentModel: fakemodel.New(r.t, fakemodel.Obey).Model(model.OpenAI),
		LookupEnv: func(name string) (string, bool) { value, ok := env[name]; return value, ok },
	})
	require.NoError(r.t, err)
	for _, add := range register {
		add(w)
	}
	require.NoError(r.t, w.LoadFile(file))
	require.NoError(r.t, w.Start())
	r.stopWorker = sync.OnceFunc(w.Stop)
	r.t.Cleanup(r.stopWorker)
}

// workOn starts a worker for a playbook that sessions know as "book".
func (r *recorder) workOn(text string) {
	r.t.Chdir(r.t.TempDir()) // so that no path of this machine is stored
	require.NoError(r.t, os.WriteFile("book.yaml", []byte(text), 0o600))
	r.work("book.yaml")
}

// open starts a worker and a session for a playbook in testdata.
func (r *recorder) open(name string, slots wire.Values) {
	r.work("testdata/" + name + ".yaml")
	r.start(name, slots)
}

func (r *recorder) start(name string, slots wire.Values) {
	_, err := r.sessions.Start(patient(r.t), r.id, name, slots)
	require.NoError(r.t, err)
}

// startRaw starts a session as another SDK might.
func (r *recorder) startRaw(arg string) {
	_, err := r.temporal.ExecuteWorkflow(patient(r.t), temporal.StartWorkflowOptions{ID: r.id, TaskQueue: r.queue}, wire.WorkflowType, json.RawMessage(arg))
	require.NoError(r.t, err)
}

func (r *recorder) session() *client.Session { return r.sessions.Session(r.id) }

// send sends each input by update, and returns the last one's Turn.
func (r *recorder) send(inputs ...wire.Input) (turn wire.Turn) {
	r.t.Helper()
	for _, in := range inputs {
		var err error
		turn, err = r.session().Send(patient(r.t), in)
		require.NoError(r.t, err)
	}
	return turn
}

func (r *recorder) signal(inputs ...wire.Input) {
	for _, in := range inputs {
		_, err := r.session().Signal(patient(r.t), in)
		require.NoError(r.t, err)
	}
}

func (r *recorder) signalRaw(inputs ...string) {
	for _, in := range inputs {
		require.NoError(r.t, r.temporal.SignalWorkflow(patient(r.t), r.id, "", wire.InputName, json.RawMessage(in)))
	}
}

func (r *recorder) settled() wire.State {
	state, err := r.session().Settled(patient(r.t))
	require.NoError(r.t, err)
	return state
}

func (r *recorder) closesAs(want client.Status) {
	r.t.Helper()
	require.Equal(r.t, want, closed(r.t, r.session()))
}

func (r *recorder) hangUp() {
	r.t.Helper()
	r.send(wire.Input{Kind: wire.KindEnd})
	r.closesAs(client.Completed)
}

// count returns how many events of a type a workflow's latest run has.
func (r *recorder) count(id string, kind enumspb.EventType) int {
	return len(slices.DeleteFunc(history(r.t, r.temporal, id, ""), func(e *historypb.HistoryEvent) bool { return e.GetEventType() != kind }))
}

func (r *recorder) command(args ...string) []byte {
	r.t.Helper()
	return r.release.run(r.t, append(args, "--address", r.address, "--task-queue", r.queue)...)
}

// replayed is the call as the release reads it: its inputs, turns and events, in JSON.
func (r *recorder) replayed() []byte {
	var call bytes.Buffer
	require.NoError(r.t, json.Compact(&call, r.command("replay", r.id, "--json")))
	return call.Bytes()
}

// shows fails unless the call matches each pattern, so that a recording holds what its name says.
func (r *recorder) shows(patterns ...string) {
	r.t.Helper()
	call := string(r.replayed())
	for _, pattern := range patterns {
		require.Regexp(r.t, pattern, call)
	}
}

func (r *recorder) save(folder string) {
	files := map[string][]byte{}
	var runs [][]*historypb.HistoryEvent
	for run := ""; run != "" || runs == nil; {
		events := history(r.t, r.temporal, r.id, run)
		runs, run = slices.Insert(runs, 0, events), events[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId()
	}
	for i, events := range runs {
		files[fmt.Sprintf("run-%02d.json.gz", i+1)] = r.pack(r.encode(events))
	}
	for i, id := range r.others {
		files[fmt.Sprintf("other-%02d.json.gz", i+1)] = r.pack(r.encode(history(r.t, r.temporal, id, "")))
	}

	var turns []string
	for _, step := range decode[struct {
		Turns []struct{ Turn json.RawMessage }
	}](r.t, r.replayed()).Turns {
		turns = append(turns, string(step.Turn))
	}
	if list := []byte("[\n" + strings.Join(turns, ",\n") + "\n]\n"); len(list) > 32<<10 {
		files["turns.json.gz"] = r.pack(list)
	} else {
		files["turns.json"] = list
	}
	keys, err := json.Marshal(slices.DeleteFunc(r.backend.keys(""), func(key string) bool { return key == "" }))
	require.NoError(r.t, err)
	files["keys.json"] = append(keys, '\n')

	require.False(r.t, r.t.Failed())
	require.NoError(r.t, os.Mkdir(folder, 0o750))
	for name, data := range files {
		require.NoError(r.t, os.WriteFile(filepath.Join(folder, name), data, 0o600))
	}
}

// encode replaces the host's name, which the SDK puts in the identity of a
// command and in the name of a sticky queue. Replay reads neither.
func (r *recorder) encode(events []*historypb.HistoryEvent) []byte {
	data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(&historypb.History{Events: events})
	require.NoError(r.t, err)
	name, err := os.Hostname()
	require.NoError(r.t, err)
	host := regexp.QuoteMeta(name)
	data = regexp.MustCompile(`"\d+@`+host+`@[^"]*"`).ReplaceAll(data, []byte(`"recorder"`))
	data = regexp.MustCompile(`"`+host+`:`).ReplaceAll(data, []byte(`"recorder:`))
	require.NotRegexp(r.t, `["@]`+host+`["@:]|\.go:\d`, string(data), "the history names this machine, or has a stack trace")
	return data
}

func (r *recorder) pack(data []byte) []byte {
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	require.NoError(r.t, err)
	_, err = w.Write(data)
	require.NoError(r.t, err)
	require.NoError(r.t, w.Close())
	return packed.Bytes()
}

func recordings() map[string]func(*recorder) {
	all := map[string]func(*recorder){
		"agents-access-check":     agentsAccessCheck,
		"agents-approvals":        agentsApprovals,
		"agents-hooks":            agentsHooks,
		"blank-slot":              blankSlot,
		"cancelled":               cancelled,
		"carried-inbox":           carriedInbox,
		"chat-cut-reply":          chatCutReply,
		"chat-director-fails":     chatDirectorFails,
		"chat-gates":              chatGates,
		"chat-picked-tools":       chatPickedTools,
		"chat-reconnection":       chatReconnection,
		"chat-revision":           chatRevision,
		"chat-silence-handover":   chatSilenceHandover,
		"chat-words-before-heard": chatWordsBeforeHeard,
		"claims":                  claims,
		"failed-after-charge":     failedAfterCharge,
		"malformed-inputs":        malformedInputs,
		"malformed-start":         malformedStart,
		"reset-cli":               resetCLI,
		"reset-cli-from-start":    resetCLIFromStart,
		"reset-cli-resend":        resetCLIResend,
		"reset-ui":                resetUI,
		"reset-ui-orphan":         resetUIOrphan,
		"reset-ui-past-deadline":  resetUIPastDeadline,
		"revisions":               revisions,
		"sealed-inputs":           sealedInputs,
		"tasks":                   tasks,
		"unknown-fields":          unknownFields,
		"updates":                 updates,
		"write-gets-5xx":          writeGets5xx,
	}
	for name, d := range dispatches {
		all["dispatch-"+name] = d.record
	}
	return all
}
