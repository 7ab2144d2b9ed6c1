package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/playbook"
)

const backendURL = "BACKEND_URL"

// answer is one canned reply.
type answer struct {
	Status  int
	JSON    *lang.JSON
	Text    string
	Headers map[string]string
	// Error fails a function or an MCP tool.
	Error string
	// Drop takes the request and gives no reply.
	Drop bool
	// Unsent means that the backend cannot be reached. Repeat means that it is not asked:
	// this is what a run_once tool was answered in an earlier session.
	Unsent, Repeat bool
	// Delay is how much of the scenario's time the reply takes.
	Delay time.Duration
}

// world is all that a scenario's tools can reach.
type world struct {
	file   file
	server *httptest.Server
	http   *send.HTTP

	// sending is held for each call, so that lastDelay is its answer's.
	sending   sync.Mutex
	lastDelay atomic.Int64
	// answering is the HTTP tool whose request is out, if it is answered by its id.
	answering string

	mu        sync.Mutex
	served    map[string]int
	asked     map[string]int
	requests  []lang.Value
	calls     []lang.Value
	elsewhere []string
	// unanswered holds the routes that were asked for and have no answer.
	unanswered []string
	// claimed holds the name of each run_once call that was attempted.
	claimed map[string]bool
}

func newWorld(f file) *world {
	w := &world{file: f, served: map[string]int{}, asked: map[string]int{}, claimed: map[string]bool{}}
	w.server = httptest.NewUnstartedServer(w)
	w.server.Config.SetKeepAlivesEnabled(false) // or a safe request that is dropped would be sent again
	w.server.Start()
	w.http = send.NewHTTP(w.dial)
	return w
}

func (w *world) close() {
	w.http.Close()
	w.server.Close()
}

func (w *world) runner(hold func(tool.Call, time.Duration)) *send.Runner {
	return &send.Runner{LookupEnv: w.lookupEnv, Observe: w.observe, Senders: map[playbook.ToolType]send.Sender{
		playbook.HTTP: w.delaying(w.sendHTTP, hold), playbook.Function: w.delaying(w.sendCanned, hold), playbook.MCP: w.delaying(w.sendCanned, hold),
	}}
}

func (w *world) observe(ctx context.Context, call tool.Call) (context.Context, func(tool.Result)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if call.Once != nil {
		w.claimed[call.Once.Tool] = true
	}
	if call.Webhook {
		w.claimed[claim.WebhookName] = true
	}
	return w.withhold(ctx, call), func(tool.Result) {}
}

func (w *world) claimNames() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.claimed))
}

// expand puts the mock's address in text.
func (w *world) expand(text string) string {
	return strings.ReplaceAll(text, "${"+backendURL+"}", w.server.URL)
}

func (w *world) lookupEnv(name string) (string, bool) {
	if name == backendURL {
		return w.server.URL, true
	}
	if name == wire.PublicURLEnv {
		return publicURL, true
	}
	if value, ok := w.file.Env[name]; ok {
		return w.expand(value), true
	}
	return os.LookupEnv(name)
}

// dial reaches the mock and nothing else, not even a name server.
func (w *world) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if address == w.server.Listener.Addr().String() {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.elsewhere = append(w.elsewhere, address)
	return nil, errors.New("a scenario reaches only its mock")
}

// next returns a route's answers in order, the last repeating. w.mu is held.
func (w *world) next(routes map[string][]answer, route string) (answer, bool) {
	answers := routes[route]
	if len(answers) == 0 {
		return answer{}, false
	}
	w.served[route]++
	a := answers[min(w.served[route], len(answers))-1]
	w.lastDelay.Store(int64(a.Delay))
	return a, true
}

func (w *world) ServeHTTP(out http.ResponseWriter, req *http.Request) {
	path, _, _ := strings.Cut(req.RequestURI, "?")
	seen := nameWebhookURL(describe(req, path))
	w.mu.Lock()
	w.requests = append(w.requests, seen)
	a, ok := w.next(w.file.Tools, w.answering)
	if !ok {
		a, ok = w.next(w.file.Backend, req.Method+" "+path)
	}
	if !ok {
		w.unanswered = append(w.unanswered, req.Method+" "+path)
	}
	w.mu.Unlock()
	if !ok {
		http.NotFound(out, req)
		return
	}
	if a.Drop {
		panic(http.ErrAbortHandler)
	}
	body := []byte(a.Text)
	if a.JSON != nil {
		out.Header().Set("Content-Type", "application/json")
		body = lang.AppendJSON(nil, a.JSON.Value)
	}
	for name, value := range a.Headers {
		out.Header().Set(name, w.expand(value))
	}
	out.WriteHeader(cmp.Or(a.Status, http.StatusOK))
	_, _ = io.WriteString(out, w.expand(string(body)))
}

// sendCanned stands in for function and MCP tools.
func (w *world) sendCanned(_ context.Context, a send.Attempt) tool.Result {
	w.mu.Lock()
	defer w.mu.Unlock()
	if a.Tool.ID != tool.ListID {
		w.calls = append(w.calls, lang.NewDict().Set("tool", a.Tool.ID).Set("args", nameWebhookURL(a.Request.Body.Value)))
	}
	switch canned, ok := w.next(w.file.Tools, w.file.keyOf(a.Tool)); {
	case ok:
		return w.result(canned)
	case a.Tool.ID == tool.ListID:
		return w.listing(a.Server)
	}
	return tool.Unsent(fmt.Errorf(`the scenario has no answer for %s under "tools"`, a.Tool.ID))
}

// result is an answer that does not come over HTTP.
func (w *world) result(canned answer) tool.Result {
	r := tool.Result{Error: canned.Error, Status: canned.Status}
	switch {
	case canned.Drop:
		return tool.Unknown(errors.New("the connection was lost"))
	case canned.Status >= 300:
		r.Error = cmp.Or(r.Error, fmt.Sprintf("HTTP %d", r.Status))
	}
	if r.OK = r.Error == ""; canned.JSON != nil {
		r.Data.Value = mapText(canned.JSON.Value, w.expand)
	} else if canned.Text != "" {
		r.Data.Value = lang.NewDict().Set("text", canned.Text)
	}
	return r
}

// listing offers the tools that the scenario answers as "SERVER/TOOL".
func (w *world) listing(server *playbook.MCPServer) tool.Result {
	tools := []lang.Value{}
	for _, route := range slices.Sorted(maps.Keys(w.file.Tools)) {
		if name, ok := strings.CutPrefix(route, server.ID+"/"); ok && server.Allows(name) {
			tools = append(tools, lang.NewDict().Set("name", name))
		}
	}
	return tool.Result{OK: true, Data: lang.JSON{Value: tools}}
}
