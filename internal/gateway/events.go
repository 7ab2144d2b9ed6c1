package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/offstage/offstage/client"
)

// pingEvery keeps proxies from closing a connection in a lull.
const pingEvery = 15 * time.Second

// events streams a session's events until it closes.
func (g *gateway) events(w http.ResponseWriter, r *http.Request) error {
	after, err := strconv.Atoi(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"), "0"))
	if err != nil || after < 0 {
		return badRequest("Last-Event-ID and after must be an event's version")
	}
	ctx, stop := untilStopping(r.Context())
	defer stop()
	l := &listener{gateway: g, after: after, stream: eventStream{w: w}}
	switch err := l.listen(ctx, r.PathValue("id")); {
	case ctx.Err() != nil:
	case err != nil && l.stream.begun:
		_ = l.stream.send("event: error\n", g.problemFor(r, err).body())
	case err != nil:
		return err
	case !l.stream.begun:
		w.WriteHeader(http.StatusNoContent) // which tells an EventSource not to reconnect
	}
	return nil
}

// listener is one subscription to a session's events.
type listener struct {
	*gateway
	after  int
	stream eventStream
}

func (l *listener) listen(ctx context.Context, id string) error {
	brief, cancel := context.WithTimeout(ctx, l.readTimeout())
	defer cancel()
	s, err := l.session(brief, id)
	if err != nil {
		return err
	}
	info, err := s.Describe(brief)
	if err != nil {
		return err
	}
	if err = l.catchUp(ctx, s); err != nil || info.Status != client.Running {
		return err
	}

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	changed := make(chan bool)
	go func() {
		for closed, err := range s.Changes(ctx) {
			if err != nil {
				fail(err)
			}
			select {
			case changed <- closed:
			case <-ctx.Done():
			}
		}
	}()
	for ping := time.After(0); err == nil; {
		select {
		case closed := <-changed:
			if err = l.catchUp(ctx, s); closed {
				return err
			}
		case <-ping:
			err, ping = l.stream.write(": listening"), time.After(pingEvery)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return err
}

// catchUp writes the events that are new.
func (l *listener) catchUp(ctx context.Context, s *client.Session) error {
	ctx, cancel := context.WithTimeout(ctx, l.readTimeout())
	defer cancel()
	for event, err := range s.AllEvents(ctx, l.after) {
		if err == nil {
			err = l.stream.send(fmt.Sprintf("id: %d\n", event.Version), event)
		}
		if err != nil {
			return err
		}
		l.after = event.Version
	}
	return nil
}
