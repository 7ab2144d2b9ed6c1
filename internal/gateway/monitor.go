package gateway

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret"
)

const (
	// maxPlaybooks bounds the values of the playbook label, since a request chooses the name.
	maxPlaybooks = 200
	// other is the label of whatever has none of its own.
	other = "other"
	// statusGone counts a request whose sender left first, as one does at each barge-in.
	statusGone = 499
)

// meters holds what the metrics need remembered.
type meters struct {
	mu        sync.Mutex
	playbooks map[string]bool
	live      int
	liveGauge temporal.MetricsGauge
}

// playbook returns the label for a name.
func (m *meters) playbook(name string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.playbooks[name] && len(m.playbooks) == maxPlaybooks {
		return other
	}
	m.playbooks[name] = true
	return name
}

func (m *meters) addLive(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.live += n
	m.liveGauge.Update(float64(m.live))
}

func (g *gateway) health(w http.ResponseWriter, r *http.Request) error {
	if g.Health != nil {
		if err := g.Health(r.Context()); err != nil {
			return refuse(http.StatusServiceUnavailable, "unavailable", "%v", err)
		}
	}
	writeJSON(w, http.StatusOK, map[string]bool{"ok": true})
	return nil
}

// counted counts each request when it ends, by its pattern among routes.
func (g *gateway) counted(routes *http.ServeMux, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, pattern := routes.Handler(r)
		answer := &statusWriter{ResponseWriter: w, status: http.StatusOK}
		next.ServeHTTP(answer, r)
		if answer.status >= http.StatusInternalServerError && r.Context().Err() != nil {
			answer.status = statusGone
		}
		g.Metrics.WithTags(map[string]string{"route": cmp.Or(pattern, other), "status": strconv.Itoa(answer.status)}).Counter("offstage_gateway_requests").Inc(1)
	}
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets a route flush, set deadlines and take over the connection.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// watcher logs and counts the replies of one chat request or live connection.
type watcher struct {
	*gateway
	session, via string
	start        wire.Start

	mu sync.Mutex
	// opened means that the session is known to run the playbook that start names.
	opened bool
	// logged is the last failure of the model.
	logged error
}

// watch returns a watcher, and the context under which the Talker reports to it.
func (g *gateway) watch(ctx context.Context, via, session string, start wire.Start) (context.Context, *watcher) {
	w := &watcher{gateway: g, session: session, via: via, start: start}
	return talker.WithTrace(ctx, talker.Trace{FirstWords: w.firstWords, Model: w.modelCalled}), w
}

func (w *watcher) open(ctx context.Context) error {
	err := w.gateway.open(ctx, w.session, w.start)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.opened = w.opened || err == nil
	return err
}

// playbook is the name for labels and logs, which is never one that only the request vouches for.
func (w *watcher) playbook() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.opened {
		return other
	}
	return w.meters.playbook(w.start.Playbook)
}

// metrics adds the playbook to tags.
func (w *watcher) metrics(tags map[string]string) temporal.MetricsHandler {
	tags["playbook"] = w.playbook()
	return w.Metrics.WithTags(tags)
}

func (w *watcher) firstWords(took time.Duration) {
	w.metrics(map[string]string{"via": w.via}).Timer("offstage_gateway_first_word").Record(took)
}

func (w *watcher) modelCalled(call talker.ModelCall) {
	role, outcome := "talker", "ok"
	if call.Director {
		role = "director"
	}
	switch {
	case call.Missing:
		outcome = "no_model"
	case call.Unused:
		outcome = "unused"
	case call.Err != nil:
		outcome = "failed"
	}
	metrics := w.metrics(map[string]string{"role": role, "model": call.Model, "outcome": outcome})
	metrics.Counter("offstage_model_calls").Inc(1)
	metrics.Timer("offstage_model_latency").Record(call.Took)
	if call.Err != nil {
		w.Logger.Warn("A model failed", "session", w.session, "playbook", w.playbook(), "role", role,
			"model", call.Model, "outcome", outcome, "ms", call.Took.Milliseconds(), "error", new(secret.Set).Text(call.Err.Error()))
		w.mu.Lock()
		defer w.mu.Unlock()
		w.logged = call.Err
	}
}

func (w *watcher) degraded(cause error) {
	w.metrics(map[string]string{"via": w.via}).Counter("offstage_gateway_degraded_replies").Inc(1)
	w.mu.Lock()
	logged := errors.Is(cause, w.logged)
	w.mu.Unlock()
	if !logged {
		w.Logger.Warn("a reply was degraded", "session", w.session, "playbook", w.playbook(), "error", cause)
	}
}
