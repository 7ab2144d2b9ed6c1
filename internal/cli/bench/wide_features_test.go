package bench

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/offstage/offstage/internal/cli/bench/paced"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/playbook"
)

// Cases of BenchmarkWide that need more than its playbook has.

// with starts a session in which the checkpoint http has other keys, and the playbook more tools and then more keys.
// The playbook is named after the task queue, since its once_per values belong to its name.
func (w *wide) with(keys, more string) {
	p, diagnostics := playbook.Parse("other.yaml", []byte(strings.Replace(w.text, "on_enter: [http]", keys, 1)+more))
	require.NoError(w, diagnostics.Err())
	require.NoError(w, w.worker.Load(w.options.TaskQueue, p))
	w.start(w.options.TaskQueue)
}

// liveTurn is an interim transcript, the final one, and the whole reply.
func (w *wide) liveTurn() func() {
	w.play()
	p := &livePhone{gateway: w.gatewayURL, call: new(paced.Call)}
	require.NoError(w, p.connect(w.Context(), w.session.ID(), "shop"))
	w.Cleanup(p.hangUp)
	turns := 0
	return func() {
		turns++
		for _, kind := range []string{paced.Speaking, paced.Interim, paced.Final} {
			require.NoError(w, p.hear(w.Context(), kind, fmt.Sprint("This is turn ", turns)))
		}
	}
}

// background lasts until the pipeline's result has landed.
func (w *wide) background() func() {
	w.with("pipeline: later", "pipelines: [{id: later, background: true, steps: [{tool: http}]}]\n")
	runs := 0
	return func() {
		runs++
		w.send(to("http"), 0)
		turn, err := w.session.Await(w.Context(), fmt.Sprint("background:j.http#", runs))
		require.NoError(w, err)
		require.Len(w, turn.Tools, 1)
		require.True(w, turn.Tools[0].OK)
	}
}

func (w *wide) oncePer() func() {
	return w.eachInANewSession(`  - {id: pay, method: POST, url: "{{ env.BASE }}/pay", store_response_as: rows, run_once: true, once_per: "{{ session.id }}"}`, "pay")
}

// sharedToken times the call of a new session, which uses the token that an earlier one got.
func (w *wide) sharedToken() func() {
	return w.eachInANewSession(`  - {id: private, url: "{{ env.BASE }}/private", headers: {Authorization: "Bearer {{ env.TOKEN }}"}, store_response_as: rows}
  - {id: sign_in, method: POST, url: "{{ env.BASE }}/token", env_updates: {TOKEN: access_token}}
middleware: {refresh_with: sign_in, shared: true}`, "private")
}

// eachInANewSession times a turn that calls a tool, and not its session's start.
func (w *wide) eachInANewSession(more, tool string) func() {
	w.with("on_enter: ["+tool+"]", more+"\n")
	_, err := w.session.Send(w.Context(), to("http"))
	require.NoError(w, err)
	return func() {
		w.StopTimer()
		w.start(w.options.TaskQueue)
		w.StartTimer()
		w.send(to("http"), 1)
	}
}

// webhook lasts from the POST until its handler's tool reaches the backend.
func (w *wide) webhook() func() {
	w.with("on_enter: [link]", `  - {id: link, method: POST, url: "{{ env.BASE }}/links", form: {notify: "{{ session.webhook_url }}"}}
pipelines: [{id: check, steps: [{tool: link}]}]
handlers: [{id: paid, on: webhook.paid, pipeline: check}]
`)
	w.send(to("http"), 1)
	path := strings.TrimPrefix(<-w.hookURLs, w.gatewayURL) + "/paid"
	return func() {
		w.post(path, map[string]any{"rows": w.rows})
		<-w.hookURLs
	}
}

// decode has the codec endpoint show every result in a session's history, as the Temporal UI does.
func (w *wide) decode() func() {
	w.play()
	var all commonpb.Payloads
	for events := testserver.Client(w).GetWorkflowHistory(w.Context(), w.session.ID(), "", false, 0); events.HasNext(); {
		event, err := events.Next()
		require.NoError(w, err)
		all.Payloads = append(all.Payloads, event.GetActivityTaskCompletedEventAttributes().GetResult().GetPayloads()...)
		all.Payloads = append(all.Payloads, event.GetMarkerRecordedEventAttributes().GetDetails()["result"].GetPayloads()...)
	}
	require.NotEmpty(w, all.Payloads)
	body, err := protojson.Marshal(&all)
	require.NoError(w, err)
	return func() {
		var shown commonpb.Payloads
		require.NoError(w, protojson.Unmarshal([]byte(w.post("/codec/decode", json.RawMessage(body))), &shown))
		require.Contains(w, string(shown.Payloads[len(shown.Payloads)-1].GetData()), "Part number 1")
	}
}
