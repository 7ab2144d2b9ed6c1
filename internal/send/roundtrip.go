package send

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http2"

	"github.com/offstage/offstage/internal/engine/tool"
)

// Risk says what it costs if a request is written to a connection that the backend is closing.
type Risk int

const (
	// Safe is a request that can simply be sent again.
	Safe Risk = iota
	// Write is one whose outcome would be unknown.
	Write
	// Claimed is a Write that not even its author can repeat.
	Claimed
)

// RiskOf returns the Risk of a call's request.
func RiskOf(call tool.Call) Risk {
	switch {
	case call.Once != nil:
		return Claimed
	case call.Safe():
		return Safe
	}
	return Write
}

// maxIdle is how long a connection may have rested and still carry the request.
func (r Risk) maxIdle() time.Duration {
	switch r {
	case Safe:
		return idleTimeout
	case Write:
		return 100 * time.Millisecond // shorter than any server's keep-alive timeout
	case Claimed:
	}
	return 0
}

// maxTries bounds the connections that one request is offered to.
const maxTries = 3

// RoundTrip sends req, and reports whether the backend may have seen it. It tries again,
// on a new connection, if the backend provably has not, or if a Safe request met a
// pooled connection that broke.
func (h *HTTP) RoundTrip(req *http.Request, risk Risk) (resp *http.Response, sent bool, err error) {
	for try, maxIdle := 1, risk.maxIdle(); ; try, maxIdle = try+1, 0 {
		c, reused, err := h.pool.get(req.Context(), req.URL, maxIdle)
		if err != nil {
			return nil, sent, err
		}
		if err := PassGate(req.Context()); err != nil {
			if reused {
				c.Release()
			}
			h.pool.retire(c)
			return nil, sent, err
		}
		resp, seen, err := c.send(req)
		sent = sent || seen
		again := err != nil && (!seen || risk == Safe && reused)
		if !again || try == maxTries || req.Context().Err() != nil {
			return resp, sent, err
		}
		if req, err = rewound(req); err != nil {
			return nil, sent, err
		}
	}
}

// send writes req once, and reports whether the backend may have seen it.
func (c *conn) send(req *http.Request) (resp *http.Response, seen bool, err error) {
	var wrote atomic.Bool
	ctx := httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{WroteHeaders: func() { wrote.Store(true) }})
	if resp, err = c.RoundTrip(req.WithContext(ctx)); err != nil {
		c.pool.retire(c)
		// A request that was given up on may still be on its way out.
		return nil, ctx.Err() != nil || wrote.Load() && !turnedAway(err), err
	}
	resp.Body = &pooledBody{ReadCloser: resp.Body, release: sync.OnceFunc(func() { c.pool.put(c) })}
	return resp, true, nil
}

// turnedAway reports whether err proves that the backend did not take the request: it refused
// the stream, its GOAWAY left the stream out, or it had closed the connection already.
// net/http does not export the last two. If their words change, the outcome is unknown.
func turnedAway(err error) bool {
	if reset, ok := errors.AsType[http2.StreamError](err); ok {
		return reset.Code == http2.ErrCodeRefusedStream
	}
	text := err.Error()
	return strings.HasSuffix(text, "received Server's graceful shutdown GOAWAY") || text == "http: server closed idle connection"
}

// rewound returns req with its body as yet unread.
func rewound(req *http.Request) (_ *http.Request, err error) {
	if req.Body == nil || req.Body == http.NoBody {
		return req, nil
	}
	if req.GetBody == nil {
		return nil, ErrConnectionLost
	}
	again := req.Clone(req.Context())
	if again.Body, err = req.GetBody(); err != nil {
		return nil, fmt.Errorf("rewind the body: %w", err)
	}
	return again, nil
}

// pooledBody gives its connection back when it is closed.
type pooledBody struct {
	io.ReadCloser
	release func()
}

func (b *pooledBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
