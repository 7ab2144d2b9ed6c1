package gateway_test

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"
	"google.golang.org/grpc"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/gateway"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

func TestMain(m *testing.M) { testserver.Main(m) }

// What testdata/shop.yaml says.
const (
	greeting = "Welcome to the workshop."
	filler   = "Just a second."
	booked   = "You are booked, and your reference is R7."
	goodbye  = "Goodbye from the workshop."
)

const patience = 30 * time.Second

// setup is how a test's rig differs from the usual one.
type setup struct {
	// edits are pairs of old and new text in the playbook.
	edits []string
	// book, if set, is the playbook, and director and backend stand in for the usual ones.
	book     string
	director func(fakemodel.Request) fakemodel.Reply
	backend  http.HandlerFunc
	// intercept, if set, carries the gateways' requests to Temporal.
	intercept func(ctx context.Context, request any, send func(context.Context) error) error
	// file, if set, is loaded in its place.
	file   string
	talker talker.Options
	// noModel leaves the Talker without one, and script replaces the fake's.
	noModel bool
	script  func(fakemodel.Request) fakemodel.Reply
	gateway gateway.Options
	// slowTool and slowDirector hold those up until release.
	slowTool, slowDirector bool
	// workerJudges gives the Director a provider of its own, so that the gateway does not ask it.
	workerJudges bool
}

// chosen is a model that a worker and a Talker know to be the same.
type chosen struct{ model.Model }

func (chosen) Choice() model.Choice { return model.Choice{{Provider: model.OpenAI, Name: "fake"}} }
func (c chosen) String() string     { return c.Choice().String() }

// rig is one session's worker, backend and models, behind two gateways.
type rig struct {
	t        testing.TB
	id       string
	client   *client.Client
	session  *client.Session
	fake     *fakemodel.Server
	replicas [2]string

	writes   atomic.Int32
	release  func()
	released <-chan struct{}
}

func newRig(t testing.TB, s setup) *rig {
	if t, ok := t.(*testing.T); ok && s.file == "" {
		t.Parallel()
	}
	released := make(chan struct{})
	r := &rig{t: t, id: testserver.TaskQueue(t), released: released, release: sync.OnceFunc(func() { close(released) })}
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if s.backend != nil {
			s.backend(w, req)
			return
		}
		if r.writes.Add(1); s.slowTool {
			<-released
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"ref": "R7"}`)
	}))
	t.Cleanup(backend.Close)
	r.fake = fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
		switch {
		case req.Schema != nil && s.director != nil:
			return s.director(req)
		case req.Schema != nil:
			if s.slowDirector {
				<-released
			}
			return fakemodel.Reply{Text: verdict(req)}
		case s.script != nil:
			return s.script(req)
		}
		return fakemodel.Reply{Text: reply(req)}
	})
	if s.file != "" {
		r.fake.Setenv()
	}

	key, quiet := worker.NewKey(), slog.New(slog.DiscardHandler)
	var director model.Model = chosen{r.fake.Model(model.OpenAI)}
	if s.workerJudges {
		director = r.fake.Model(model.Anthropic)
	}
	w, err := worker.New(testserver.Client(t), worker.Options{
		TaskQueue: r.id, Key: key, Director: director, Logger: quiet, StopTimeout: time.Second,
		LookupEnv: func(string) (string, bool) { return backend.URL, true },
	})
	require.NoError(t, err)
	worker.Func(w, "refund", func(context.Context, worker.Call, map[string]any) (string, error) {
		r.writes.Add(1)
		return "refunded", nil
	})
	path := cmp.Or(s.file, "testdata/shop.yaml")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	book, diagnostics := playbook.Parse(path, []byte(strings.NewReplacer(s.edits...).Replace(cmp.Or(s.book, string(text)))))
	require.NoError(t, diagnostics.Err())
	require.NoError(t, w.Load("shop", book))
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)

	r.client, err = client.New(testserver.Client(t), client.Options{TaskQueue: r.id, Key: key})
	require.NoError(t, err)
	r.session = r.client.Session(r.id)
	if s.gateway.Client = r.client; s.intercept != nil {
		intercept := func(ctx context.Context, method string, request, answer any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			return s.intercept(ctx, request, func(ctx context.Context) error { return invoke(ctx, method, request, answer, cc, opts...) })
		}
		c, err := temporal.Dial(temporal.Options{
			HostPort: testserver.Address(t), Logger: quiet,
			ConnectionOptions: temporal.ConnectionOptions{DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(intercept)}},
		})
		require.NoError(t, err)
		t.Cleanup(c.Close)
		s.gateway.Client, err = client.New(c, client.Options{TaskQueue: r.id, Key: key})
		require.NoError(t, err)
	}
	if !s.noModel {
		s.talker.Model = chosen{r.fake.Model(model.OpenAI)}
	}
	s.gateway.Playbooks, s.gateway.Logger = w.Playbooks, quiet
	for i := range r.replicas {
		s.gateway.Talker = talker.New(s.talker)
		server := httptest.NewServer(gateway.New(s.gateway))
		t.Cleanup(server.Close)
		r.replicas[i] = server.URL
	}
	t.Cleanup(r.release)
	return r
}

// verdict is the Director: it goes by the caller's last words alone.
func verdict(req fakemodel.Request) string {
	lines := strings.Split(strings.TrimSpace(req.LastUser()), "\n")
	switch last := strings.ToLower(lines[len(lines)-1]); {
	case strings.Contains(last, "no wait"):
	case strings.Contains(last, "yes"):
		return `{"advance": "shop.book"}`
	case strings.Contains(last, "repair"):
		return `{"advance": "shop.confirm"}`
	case strings.Contains(last, "bye"):
		return `{"advance": "shop.bye"}`
	}
	return "{}"
}

// reply is the Talker. Like a careless model, it claims success unless told not to.
func reply(req fakemodel.Request) string {
	switch {
	case strings.Contains(req.System, "still in progress"):
		return "I am on it."
	case strings.Contains(req.System, "Tell them it is booked"):
		return "It is booked."
	case strings.Contains(req.System, "whether they need more"):
		return "Anything else?"
	case strings.Contains(req.System, "whether to book"):
		return "Shall I book it?"
	case strings.Contains(req.LastUser(), "yes") && !strings.Contains(req.System, wire.NotActedOn):
		return "It is booked."
	}
	return "I heard " + req.LastUser() + "."
}

func (r *rig) until(what string, condition func() bool) {
	r.t.Helper()
	require.Eventually(r.t, condition, patience, 10*time.Millisecond, "waiting until "+what)
}

func (r *rig) untilToolRuns() {
	r.t.Helper()
	r.until("the tool runs", func() bool { return r.writes.Load() > 0 })
}

func (r *rig) untilHeard(text string) {
	r.t.Helper()
	r.until("the session has heard "+text, func() bool {
		view, err := r.session.Speech(r.t.Context())
		return err == nil && len(view.Messages) > 0 && view.Messages[len(view.Messages)-1].Content == text
	})
}

func (r *rig) untilIdle() (state wire.State) {
	r.t.Helper()
	r.until("the session is idle", func() bool {
		var err error
		state, err = r.session.State(r.t.Context())
		return err == nil && !state.Busy
	})
	return state
}

// utterances returns what the session has recorded the caller as saying.
func (r *rig) utterances() []string {
	r.t.Helper()
	r.untilIdle()
	page, err := r.session.Events(r.t.Context(), 0)
	require.NoError(r.t, err)
	var said []string
	for _, e := range page.Events {
		if e.Role == wire.RoleUser {
			said = append(said, e.Text)
		}
	}
	return said
}
