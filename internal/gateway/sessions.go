package gateway

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

const (
	maxChecked = 10_000
	checkedFor = 10 * time.Minute
	// openTimeout bounds the work before a chat reply can begin.
	openTimeout = 15 * time.Second
	// startPatience is how long to wait for an opening before speaking over it.
	startPatience = 200 * time.Millisecond
)

// checked remembers the playbooks of the ids that are known to be sessions. It
// only saves asking Temporal again before each reply.
type checked struct {
	mu        sync.Mutex
	playbooks map[string]string
	since     time.Time
}

func (c *checked) get(id string) (playbook string, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	playbook, ok = c.playbooks[id]
	return playbook, ok && time.Since(c.since) < checkedFor
}

func (c *checked) put(id, playbook string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.playbooks) >= maxChecked || time.Since(c.since) >= checkedFor {
		c.playbooks, c.since = map[string]string{}, time.Now()
	}
	c.playbooks[id] = playbook
}

// session returns a session, having made sure that the id is not another
// workflow's. Nothing else is ever sent to an id first.
func (g *gateway) session(ctx context.Context, id string) (*client.Session, error) {
	if err := wire.CheckSessionID(id); err != nil {
		return nil, badRequest("%v", err)
	}
	s := g.Client.Session(id)
	if _, ok := g.checked.get(id); ok {
		return s, nil
	}
	info, err := s.Describe(ctx)
	if err != nil {
		return nil, err
	}
	g.checked.put(id, info.Playbook)
	return s, nil
}

// vacant reports whether an error from session means that the id is free.
func vacant(err error) bool {
	return errors.Is(err, client.ErrNotFound) && !errors.Is(err, client.ErrOtherWorkflow)
}

// open returns the session with this id, and starts it if there is none. It does
// not wait for an opening that runs slow tools.
func (g *gateway) open(ctx context.Context, id, playbook string) (*client.Session, error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	s, err := g.session(ctx, id)
	if running, _ := g.checked.get(id); err == nil && running != "" && running != playbook {
		return nil, badRequest("the session runs the playbook %.80q, not %.80q", running, playbook)
	}
	if !vacant(err) {
		return s, err
	}

	started := make(chan error, 1)
	go func() {
		_, err := g.Client.Start(ctx, id, playbook, nil)
		started <- err
	}()
	for {
		select {
		case err := <-started:
			// ErrEnded means that another request has just played the whole call.
			if err != nil && !errors.Is(err, client.ErrEnded) {
				return nil, err
			}
			return g.session(ctx, id)
		case <-time.After(startPatience):
			if s, err := g.session(ctx, id); !vacant(err) {
				return s, err
			}
		}
	}
}
