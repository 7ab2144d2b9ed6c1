package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/gateway"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

const dayPlaybook = `
llm: {provider: openai, model: talks, director: {provider: anthropic, model: judges}}
journeys:
  j:
    checkpoints:
      - id: ask
        slots: {day: {gate: soft}}
        advance_when: [{when: They name a day, to: j.end, requires: [day]}]
      - {id: end, terminal: true, outcome: done, say_verbatim: "See you {{ slots.day }}."}
`

func TestChatUsesTheFilesOwnModels(t *testing.T) {
	fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
		switch {
		case req.Model == "talks":
			return fakemodel.Reply{Text: "Which day?\x1b[2J"}
		case strings.Contains(req.LastUser(), "Monday"):
			return fakemodel.Reply{Text: `{"slots": {"day": "Monday"}, "advance": "j.end"}`}
		}
		return fakemodel.Reply{Text: "{}"}
	}).Setenv()
	// Setenv rules out newShell, which makes a test parallel.
	s := shell{t: t, dir: t.TempDir(), env: environment{}}
	id := testserver.TaskQueue(t)
	out := s.piping("hello\n\nMonday\nnever read\n").ok("chat", s.write("day.yaml", dayPlaybook), "--address", testserver.Address(t), "--id", id)
	require.Regexp(t, `(?s)^ready: .*/workflows/TestChat.*agent +Which day.*caller +hello.*caller +Monday.*agent +See you Monday.*slot day = "Monday".*move to j.end.*ended: done\n$`, out)
	require.NotContains(t, out, "\x1b")

	key, err := testserver.Client(t).DescribeWorkflow(t.Context(), "offstage-claim:public-key:"+id+":0", "")
	require.NoError(t, err)
	require.NotNil(t, key.WorkflowCloseTime, "it left its task queue's public key open")
}

func TestChatWithNoModel(t *testing.T) {
	s := newShell(t)
	file := s.write("greeting.yaml", greeter("Hello"))
	out := s.piping(`{"kind": "utterance", "text": "bye", "verdict": {"advance": "j.end"}}`).ok("chat", file)
	require.Regexp(t, `(?s)^ready: this call is at http://127.0.0.1:\d+/namespaces/default/workflows/chat-.*agent +Hello.*ended: done`, out)

	for stdin, want := range map[string]string{"hello": "--model PROVIDER/NAME", `{"kind": "shout"}`: "kind"} {
		_, stderr := s.piping(stdin).exits(exitFailed, "chat", file, "--address", testserver.Address(t))
		require.Contains(t, stderr, want)
	}
}

func TestServe(t *testing.T) {
	s := newShell(t)
	s.refuses(exitFailed, "set "+gateway.APIKeyEnv, "serve", "--listen", "0.0.0.0:0")
	s.refuses(exitUsage, "--settle", "serve", "--settle", "1m")
	address, _ := occupy(t)
	s.refuses(exitFailed, "cannot use "+address, "serve", "--listen", address)

	s.worker(s.write("greeting.yaml", greeter("Hello")))
	for _, server := range []*job{
		s.serve("serve", "--listen", "127.0.0.1:0", "--task-queue", s.queue, "--list", "greeting", "--model="),
		s.serve(devArgs(s.dir, s.write("dev/greeting.yaml", greeter("Hello")))...),
	} {
		base := server.stdout.await(t, `http://\S+/v1`)
		_, models := get(t, base+"/models")
		require.Contains(t, models, `"id":"greeting"`)
		resp, err := http.Post(base+"/chat/completions", "application/json", strings.NewReader(`{"model": "greeting", "user": "`+s.queue+`"}`))
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		require.Equal(t, http.StatusOK, resp.StatusCode)
		require.Equal(t, exitOK, server.stop())
	}
}
