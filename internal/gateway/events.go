package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

// A query cannot wait for news, so listeners poll: often after an event, as
// more tend to follow, and less often in a lull.
const (
	fastestPoll = 25 * time.Millisecond
	slowestPoll = 250 * time.Millisecond
	// closedEvery is how often a listener in a lull asks whether the session has closed.
	closedEvery = 2 * time.Second
	pingEvery   = 15 * time.Second
)

// events streams a session's events until it closes.
func (g *gateway) events(w http.ResponseWriter, r *http.Request) error {
	after, err := strconv.Atoi(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"), "0"))
	if err != nil || after < 0 {
		return badRequest("Last-Event-ID and after must be an event's version")
	}
	l := &listener{gateway: g, id: r.PathValue("id"), after: after, stream: eventStream{w: w}}
	for wait := fastestPoll; ; wait = min(2*wait, slowestPoll) {
		news, over, err := l.poll(r.Context())
		switch {
		case err != nil && l.stream.begun:
			_ = l.stream.send("event: error\n", g.problemFor(r, err).body())
			return nil
		case err != nil:
			return err
		case over:
			if !l.stream.begun {
				w.WriteHeader(http.StatusNoContent) // which tells an EventSource not to reconnect
			}
			return nil
		case news:
			wait = fastestPoll
		}
		select {
		case <-time.After(wait):
		case <-r.Context().Done():
			return nil
		case <-stopping(r.Context()):
			return nil
		}
	}
}

// listener is one subscription to a session's events.
type listener struct {
	*gateway
	id     string
	after  int
	stream eventStream
	// asked is when it last learned that the session was open, and wrote when it last wrote.
	asked, wrote time.Time
}

// poll writes the new events, and reports whether there were any and whether
// there will be no more.
func (l *listener) poll(ctx context.Context) (news, over bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, l.readTimeout())
	defer cancel()
	s, err := l.session(ctx, l.id)
	if err != nil {
		return false, false, err
	}
	// This comes first, so that the events read after it are all of a closed session's.
	if time.Since(l.asked) >= closedEvery {
		info, err := s.Describe(ctx)
		if err != nil {
			return false, false, err
		}
		over, l.asked = info.Status != client.Running, time.Now()
	}
	for event, err := range s.AllEvents(ctx, l.after) {
		if err == nil {
			err = l.stream.send(fmt.Sprintf("id: %d\n", event.Version), event)
		}
		if err != nil {
			return news, false, err
		}
		if event.Type == wire.EventSessionEnd {
			l.asked = time.Time{}
		}
		news, l.after, l.wrote = true, event.Version, time.Now()
	}
	if !over && time.Since(l.wrote) >= pingEvery {
		l.wrote, err = time.Now(), l.stream.write(": listening")
	}
	return news, over, err
}
