// Package gateway serves sessions over HTTP, for voice loops that have no
// Temporal SDK: an OpenAI-compatible chat endpoint, REST routes and server-sent
// events. All that it knows of a call it reads from the session, so any replica
// can take any request.
package gateway

import (
	"cmp"
	"log/slog"
	"net/http"
	"time"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/talker"
)

// APIKeyEnv is the variable that holds Options.APIKey for the command line.
const APIKeyEnv = "OFFSTAGE_API_KEY"

// Options configures a gateway. Only Client is required.
type Options struct {
	Client *client.Client
	// Talker words the chat endpoint's replies. Nil means one with no model.
	Talker *talker.Talker
	// APIKey is the bearer token that every route but /healthz demands. Without
	// one, the gateway serves only this machine.
	APIKey string
	// Playbooks gives the names that /v1/models lists. It may be nil.
	Playbooks func() []string
	// Timeout is how long a REST route waits for its answer; a minute by default.
	Timeout time.Duration
	// Logger takes failures, and never a header or a body. Nil means slog.Default.
	Logger *slog.Logger
}

type gateway struct {
	Options
	checked checked
}

// New returns the gateway's routes.
func New(o Options) http.Handler {
	o.Talker = cmp.Or(o.Talker, talker.New(talker.Options{}))
	o.Timeout = cmp.Or(o.Timeout, time.Minute)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	g := &gateway{Options: o}

	routes := http.NewServeMux()
	// Platforms differ on whether a base URL ends in /v1.
	for _, base := range []string{"/v1", ""} {
		routes.Handle("POST "+base+"/chat/completions", g.handler(g.chat))
		routes.Handle("GET "+base+"/models", g.handler(g.models))
	}
	routes.Handle("POST /v1/sessions", g.rest(g.start))
	routes.Handle("POST /v1/sessions/{id}/inputs", g.rest(g.input))
	routes.Handle("POST /v1/sessions/{id}/webhooks/{name}", g.rest(g.webhook))
	routes.Handle("GET /v1/sessions/{id}", g.rest(g.state))
	routes.Handle("GET /v1/sessions/{id}/speech", g.rest(g.speech))
	routes.Handle("GET /v1/sessions/{id}/events", g.handler(g.events))

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, map[string]bool{"ok": true})
	})
	mux.Handle("/", g.guard(routes))
	return mux
}

// handler answers with the error of a route that has not begun its response.
func (g *gateway) handler(route func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := route(w, r); err != nil {
			g.problemFor(r, err).write(w)
		}
	}
}
