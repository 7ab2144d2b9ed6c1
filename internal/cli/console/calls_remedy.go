package console

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/calls"
)

// remedies resolves, resets and dismisses failed calls.
type remedies struct {
	calls.Store
	// underWay holds the ids of those that are being worked on.
	underWay sync.Map
}

// remedy is what an operator asks for.
type remedy struct {
	// RunID and Version are those of the call as they saw it.
	RunID   string `json:"run_id"`
	Version int    `json:"version"`
	Reason  string `json:"reason"`

	WentThrough *bool  `json:"went_through"`
	Data        string `json:"data"`

	Resend    bool `json:"resend"`
	FromStart bool `json:"from_start"`
}

type remedied struct {
	Outcome wire.Outcome `json:"outcome"`
	// Cause is empty if the call is off the failed list.
	Cause string `json:"cause,omitempty"`
}

func (m *remedies) apply(r *http.Request) (any, error) {
	asked, err := decode[remedy](r)
	if err != nil {
		return nil, err
	}
	// A page that is closed must not leave a claim lifted and its call not reset.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), writeTimeout)
	defer cancel()
	id := r.PathValue("id")
	if _, busy := m.underWay.LoadOrStore(id, true); busy {
		return nil, refuse(http.StatusConflict, "This call is being worked on. Wait, and look at it again.")
	}
	defer m.underWay.Delete(id)

	info, state, err := m.Look(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case info.RunID != asked.RunID || state.Version != asked.Version || len(state.Failures) == 0:
		// What the operator found out about one attempt says nothing of a later one.
		return nil, refuse(http.StatusConflict, "This call has changed since the page showed it. Nothing was done; look at it again.")
	}
	session := m.Client.Session(id)
	if err := asked.apply(ctx, session, r.PathValue("remedy"), calls.NextStep(state)); err != nil {
		return nil, err
	}
	if state, err = session.Settled(ctx); err != nil || len(state.Failures) == 0 {
		return remedied{Outcome: state.Outcome}, err
	}
	return remedied{Outcome: state.Outcome, Cause: calls.Cause(state.Failures)}, nil
}

func (asked remedy) apply(ctx context.Context, session *client.Session, name string, next calls.Next) (err error) {
	operator := client.Operator{By: calls.User(), Reason: strings.TrimSpace(asked.Reason)}
	inDoubt := next.Kind == calls.Unknown || next.Kind == calls.Succeeded
	switch {
	case name != "resolve" && name != "reset" && name != "dismiss":
		return refuse(http.StatusNotFound, "A failed call can be resolved, reset or dismissed.")
	case operator.Reason == "" && (name != "reset" || asked.Resend):
		return refuse(http.StatusBadRequest, "Give a reason. It is kept with the call.")
	case name == "dismiss":
		return session.Dismiss(ctx, operator)
	case name == "resolve" && (!inDoubt || asked.WentThrough == nil):
		return refuse(http.StatusBadRequest, "Only an unknown outcome can be resolved, by saying whether it went through.")
	case name == "resolve":
		_, err = session.Resolve(ctx, next.Tool, client.Resolution{WentThrough: *asked.WentThrough, Data: json.RawMessage(strings.TrimSpace(asked.Data)), Operator: operator})
		return err
	case inDoubt:
		return refuse(http.StatusConflict, "%s may have gone through, so resolve that first.", next.Tool)
	case asked.Resend && next.Kind != calls.Sent && next.Kind != calls.Undone:
		return refuse(http.StatusBadRequest, "This call has no run_once request to send again.")
	}
	options := client.ResetOptions{FromStart: asked.FromStart || next.Kind == calls.NeverStarted, Operator: operator}
	if asked.Resend {
		options.Resend = []string{next.Tool}
	}
	if _, err = session.Reset(ctx, options); errors.Is(err, client.ErrCannotStart) {
		return nil // it has failed again, which its state says
	}
	return err
}
