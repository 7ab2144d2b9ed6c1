package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

const (
	apiPath = "/console/api"
	// A read outlasts a worker's failover. A write may wait for tools.
	readTimeout  = 20 * time.Second
	writeTimeout = 5 * time.Minute
)

// route serves what answer returns as JSON. pattern is "METHOD /PATH", under apiPath.
func (c *console) route(pattern string, answer func(*http.Request) (any, error)) {
	c.handle(pattern, func(w http.ResponseWriter, r *http.Request) error {
		value, err := answer(r)
		if err == nil {
			writeJSON(w, http.StatusOK, value)
		}
		return err
	})
}

// handle is route for one that writes its own response. It returns an error only if it has not begun to.
func (c *console) handle(pattern string, serve func(http.ResponseWriter, *http.Request) error) {
	method, path, _ := strings.Cut(pattern, " ")
	timeout := writeTimeout
	if method == http.MethodGet {
		timeout = readTimeout
	}
	c.mux.HandleFunc(method+" "+apiPath+path, func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		if err := serve(w, r.WithContext(ctx)); err != nil {
			c.fail(w, r, err)
		}
	})
}

// decode reads a request's JSON body.
func decode[T any](r *http.Request) (body T, _ error) {
	if err := json.NewDecoder(http.MaxBytesReader(nil, r.Body, wire.MaxInputBytes)).Decode(&body); err != nil {
		return body, refuse(http.StatusBadRequest, "read the request, which takes at most %d KiB of JSON: %v", wire.MaxInputBytes>>10, err)
	}
	return body, nil
}

// refusal is an error with a status of its own. A page shows its message.
type refusal struct {
	status  int
	Message string `json:"error"`
}

func (r *refusal) Error() string { return r.Message }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func refusalFor(err error) *refusal {
	if own, ok := errors.AsType[*refusal](err); ok {
		return own
	}
	status := http.StatusBadGateway
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return refuse(http.StatusGatewayTimeout, "No answer came in time. Check that Temporal and a worker are running.")
	case errors.Is(err, client.ErrBadInput):
		status = http.StatusBadRequest
	case errors.Is(err, client.ErrNotFound), errors.Is(err, client.ErrCannotStart):
		status = http.StatusNotFound
	case errors.Is(err, client.ErrEnded):
		status = http.StatusGone
	}
	return refuse(status, "%v", err)
}

func (c *console) fail(w http.ResponseWriter, r *http.Request, err error) {
	refused := refusalFor(err)
	if refused.status >= http.StatusInternalServerError && r.Context().Err() == nil {
		c.Logger.Warn("A request of the console failed", "route", r.Pattern, "Error", err)
	}
	writeJSON(w, refused.status, refused)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the browser has gone
}
