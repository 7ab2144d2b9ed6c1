package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

// rest serves a route that answers with one JSON value.
func rest[T any](g *gateway, timeout time.Duration, route func(*http.Request) (T, error)) http.HandlerFunc {
	return g.handler(func(w http.ResponseWriter, r *http.Request) error {
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		answer, err := route(r.WithContext(ctx))
		if err == nil {
			writeJSON(w, http.StatusOK, answer)
		}
		return err
	})
}

func (g *gateway) start(r *http.Request) (wire.Turn, error) {
	body, err := readBody(r, wire.MaxInputBytes)
	if err != nil {
		return wire.Turn{}, err
	}
	arg, err := wire.ParseStart(body)
	if err != nil {
		return wire.Turn{}, badRequest("%v", err)
	}
	var named struct {
		ID string `json:"id"`
	}
	if json.Unmarshal(body, &named) != nil || named.ID == "" {
		return wire.Turn{}, badRequest(`"id" must be the session's id, as text`)
	}
	if _, err := g.session(r.Context(), named.ID); err != nil && !vacant(err) {
		return wire.Turn{}, err
	}
	return g.Client.StartWith(r.Context(), named.ID, arg)
}

func (g *gateway) input(r *http.Request) (wire.Turn, error) {
	body, err := readBody(r, wire.MaxInputBytes)
	if err != nil {
		return wire.Turn{}, err
	}
	in, err := wire.ParseInput(body)
	if err != nil {
		return wire.Turn{}, badRequest("%v", err)
	}
	// The session would take it for a denial, which a slip should not cost.
	if _, known := wire.ParseDecision(in.Text); in.Kind == wire.KindApproval && !known {
		return wire.Turn{}, badRequest(`an approval's "text" must be %s, %s or %s`, wire.AllowOnce, wire.AllowForSession, wire.Deny)
	}
	return g.send(r, in)
}

func (g *gateway) send(r *http.Request, in wire.Input) (wire.Turn, error) {
	s, err := g.session(r.Context(), r.PathValue("id"))
	if err != nil {
		return wire.Turn{}, err
	}
	in.ID = cmp.Or(in.ID, r.Header.Get("Idempotency-Key"), rand.Text())
	turn, err := s.Send(r.Context(), in)
	if errors.Is(err, client.ErrUnreachable) {
		return wire.Turn{}, refuse(http.StatusBadGateway, "unavailable", "%v; the input may still be applied, so send it again with the id %q", err, in.ID)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return wire.Turn{}, refuse(http.StatusGatewayTimeout, "timeout",
			"the input has not finished after %s, and may still be applied; send it again with the id %q to get its turn", g.Timeout, in.ID)
	}
	return turn, err
}

// query serves a route that reads a session.
func query[T any](g *gateway, read func(*client.Session, context.Context) (T, error)) http.HandlerFunc {
	return rest(g, g.readTimeout(), func(r *http.Request) (none T, _ error) {
		s, err := g.session(r.Context(), r.PathValue("id"))
		if err != nil {
			return none, err
		}
		return read(s, r.Context())
	})
}
