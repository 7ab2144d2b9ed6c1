// Package gateway serves sessions over HTTP, for voice loops that have no
// Temporal SDK: an OpenAI-compatible chat endpoint, a live connection, REST routes and
// server-sent events. All that it knows of a call it reads from the session, so any replica
// can take any request.
package gateway

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
)

// APIKeyEnv is the variable that holds Options.APIKey for the command line.
const APIKeyEnv = "OFFSTAGE_API_KEY"

// Options configures a gateway. Only Client is required.
type Options struct {
	Client *client.Client
	// Talker words the chat endpoint's replies. Nil means one with no model.
	Talker *talker.Talker
	// APIKey is the bearer token that every route demands, but for /healthz and
	// sessions' webhook URLs. Without one, the gateway serves only this machine.
	APIKey string
	// Playbooks gives the names that /v1/models lists. It may be nil.
	Playbooks func() []string
	// Timeout is how long a REST route waits for its answer; a minute by default.
	// One that only reads waits at most 15 s.
	Timeout time.Duration
	// Logger takes failures, and never a header or a body. Nil means slog.Default.
	Logger *slog.Logger
	// Metrics takes the gateway's own measurements. It may be nil.
	Metrics temporal.MetricsHandler
	// Codec, if set, answers at /codec.
	Codec http.Handler
	// Console, if set, answers at / and under /console/. It does its own guarding.
	Console http.Handler
	// Health, if set, decides what /healthz answers. Its error is shown to anyone.
	Health func(context.Context) error
}

type gateway struct {
	Options
	// checked holds the playbooks of the ids that are known to be sessions. It only
	// saves asking Temporal again before each reply.
	checked *expirable.LRU[string, string]
	replies sharedReplies
	meters  meters
}

// New returns the gateway's routes.
func New(o Options) http.Handler {
	o.Talker = cmp.Or(o.Talker, talker.New(talker.Options{}))
	o.Timeout = cmp.Or(o.Timeout, time.Minute)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.Metrics = cmp.Or(o.Metrics, temporal.MetricsNopHandler)
	g := &gateway{Options: o, checked: expirable.NewLRU[string, string](maxChecked, nil, 10*time.Minute)}
	g.meters = meters{playbooks: map[string]bool{}, liveGauge: o.Metrics.Gauge("offstage_gateway_live_connections")}
	g.meters.addLive(0)

	routes := http.NewServeMux()
	// Platforms differ on whether a base URL ends in /v1.
	for _, base := range []string{"/v1", ""} {
		routes.Handle("POST "+base+"/chat/completions", g.handler(g.chat))
		routes.Handle("GET "+base+"/models", g.handler(g.models))
	}
	routes.Handle("POST /v1/sessions", rest(g, g.Timeout, g.start))
	routes.Handle("POST /v1/sessions/{id}/inputs", rest(g, g.Timeout, g.input))
	routes.Handle("POST /v1/sessions/{id}/webhooks/{name}", rest(g, g.Timeout, g.webhook))
	routes.Handle(hookRoute, rest(g, g.readTimeout(), g.hook))
	routes.Handle("GET /v1/sessions/{id}", query(g, (*client.Session).State))
	routes.Handle("GET /v1/sessions/{id}/speech", query(g, (*client.Session).Speech))
	routes.Handle("GET /v1/sessions/{id}/events", g.handler(g.events))
	routes.Handle("GET /v1/sessions/{id}/live", g.handler(g.live))

	mux := http.NewServeMux()
	g.routeCodec(mux)
	if o.Console != nil {
		mux.Handle("GET /{$}", o.Console)
		mux.Handle("/console/", o.Console)
	}
	mux.Handle("GET /healthz", g.handler(g.health))
	mux.Handle(wire.WebhookPath, g.counted(routes, g.routed(routes)))
	mux.Handle("/", g.counted(routes, g.guard(g.routed(routes))))
	return mux
}

// readTimeout bounds a read, which waits for no tool. It outlasts a worker's failover.
func (g *gateway) readTimeout() time.Duration { return min(g.Timeout, 15*time.Second) }

// routed puts the mux's own refusals in the shape of every other error.
func (g *gateway) routed(routes *http.ServeMux) http.HandlerFunc {
	return g.handler(func(w http.ResponseWriter, r *http.Request) error {
		refusal, pattern := routes.Handler(r)
		if pattern != "" {
			routes.ServeHTTP(w, r)
			return nil
		}
		answer := httptest.NewRecorder()
		refusal.ServeHTTP(answer, r)
		if allow := answer.Header().Get("Allow"); allow != "" {
			w.Header().Set("Allow", allow)
			return refuse(http.StatusMethodNotAllowed, "method_not_allowed", "this route takes %s", allow)
		}
		return refuse(http.StatusNotFound, "route_not_found", "there is no route %.80q", r.URL.Path)
	})
}

// handler answers with the error of a route that has not begun its response.
func (g *gateway) handler(route func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := route(w, r); err != nil {
			g.problemFor(r, err).write(w)
		}
	}
}
