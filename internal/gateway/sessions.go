package gateway

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

const (
	maxChecked = 10_000
	// openTimeout bounds the work before a chat reply can begin.
	openTimeout = 15 * time.Second
	// startPatience is how long to wait for an opening before speaking over it.
	startPatience = 200 * time.Millisecond
)

// session returns a session, having made sure that the id is not another
// workflow's. Nothing else is ever sent to an id first.
func (g *gateway) session(ctx context.Context, id string) (*client.Session, error) {
	if err := wire.CheckSessionID(id); err != nil {
		return nil, badRequest("%v", err)
	}
	s := g.Client.Session(id)
	if _, ok := g.checked.Get(id); ok {
		return s, nil
	}
	info, err := s.Describe(ctx)
	if err != nil {
		return nil, err
	}
	g.checked.Add(id, info.Playbook)
	return s, nil
}

// vacant reports whether an error from session means that the id is free.
func vacant(err error) bool {
	return errors.Is(err, client.ErrNotFound) && !errors.Is(err, client.ErrOtherWorkflow)
}

// open starts the session with this id if there is none, and otherwise gives it
// whatever is new in start. It does not wait for an opening that runs slow tools.
func (g *gateway) open(ctx context.Context, id string, start wire.Start) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	s, err := g.session(ctx, id)
	if vacant(err) {
		if err = g.startSession(ctx, id, start); err == nil {
			g.checked.Add(id+joined+digest(start), "")
		}
		return err
	}
	running, _ := g.checked.Get(id)
	if err == nil && running == "" { // its search attribute was not set yet, or never is
		var state wire.State
		if state, err = s.State(ctx); err == nil {
			running = state.Playbook
			g.checked.Add(id, running)
		}
	}
	if err == nil && running != "" && running != start.Playbook {
		return badRequest("the session runs the playbook %.80q, not %.80q", running, start.Playbook)
	}
	if _, given := g.checked.Get(id + joined + digest(start)); err != nil || given || len(start.Slots) == 0 && start.Session.IsZero() {
		return err
	}
	if _, err := s.Signal(ctx, start.Input()); err != nil && !errors.Is(err, client.ErrEnded) {
		return err
	}
	g.checked.Add(id+joined+digest(start), "")
	return nil
}

// joined makes a key, which no session's id can be, for a start that a session has been given.
const joined = "\n"

func digest(values ...any) string {
	data, _ := json.Marshal(values) // they came from JSON
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

func (g *gateway) startSession(ctx context.Context, id string, start wire.Start) error {
	started := make(chan error, 1)
	go func() {
		turn, err := g.Client.StartWith(ctx, id, start)
		for _, why := range turn.Ignored {
			part, _, _ := strings.Cut(why, ":") // the reason may quote its value
			g.Logger.Warn("part of a start was ignored; the turn with the id start says why", "session", id, "ignored", part)
		}
		started <- err
	}()
	for {
		select {
		case err := <-started:
			// ErrEnded means that another request has just played the whole call.
			if err == nil || errors.Is(err, client.ErrEnded) {
				_, err = g.session(ctx, id)
			}
			return err
		case <-time.After(startPatience):
			if s, err := g.session(ctx, id); !vacant(err) && (err != nil || hasPlaybook(ctx, s)) {
				return err
			}
		}
	}
}

// hasPlaybook reports false while a session asks other workers for its playbook, since
// its start may yet be refused.
func hasPlaybook(ctx context.Context, s *client.Session) bool {
	view, err := s.Speech(ctx)
	return view.Version > 0 || err != nil && !errors.Is(err, client.ErrCannotStart)
}
