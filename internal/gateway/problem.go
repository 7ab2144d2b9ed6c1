package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/talker"
)

// problem is an error as every route reports it, in the shape that OpenAI's clients read.
type problem struct {
	status  int
	Message string `json:"message"`
	Type    string `json:"type"`
	Code    string `json:"code"`
}

func (p *problem) Error() string { return p.Message }

func refuse(status int, code, format string, args ...any) *problem {
	p := &problem{status: status, Code: code, Message: fmt.Sprintf(format, args...), Type: "invalid_request_error"}
	if status >= http.StatusInternalServerError {
		p.Type = "server_error"
	}
	return p
}

func badRequest(format string, args ...any) *problem {
	return refuse(http.StatusBadRequest, "bad_input", format, args...)
}

var knownErrors = []struct {
	err    error
	status int
	code   string
}{
	{client.ErrBadInput, http.StatusBadRequest, "bad_input"},
	{client.ErrNotFound, http.StatusNotFound, "session_not_found"},
	{client.ErrCannotStart, http.StatusNotFound, "model_not_found"},
	{client.ErrEnded, http.StatusGone, "session_ended"},
	{client.ErrInboxFull, http.StatusTooManyRequests, "inbox_full"},
	{talker.ErrNoModel, http.StatusInternalServerError, "no_talker_model"},
	{client.ErrUnreachable, http.StatusBadGateway, "unavailable"},
	{context.DeadlineExceeded, http.StatusGatewayTimeout, "timeout"},
}

// problemFor classifies an error, and logs it if it is not the caller's doing.
func (g *gateway) problemFor(r *http.Request, err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	p := refuse(http.StatusBadGateway, "unavailable", "%v", err)
	for _, known := range knownErrors {
		if errors.Is(err, known.err) {
			p = refuse(known.status, known.code, "%v", err)
			break
		}
	}
	if p.status >= http.StatusInternalServerError && r.Context().Err() == nil {
		g.Logger.Error("a request failed", "route", r.Pattern, "error", err)
	}
	return p
}

func (p *problem) body() map[string]*problem { return map[string]*problem{"error": p} }

func (p *problem) write(w http.ResponseWriter) { writeJSON(w, p.status, p.body()) }
