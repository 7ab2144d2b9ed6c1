package provider

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"
)

const (
	// keepWarm is how long after its last use a server still has a connection ready.
	keepWarm = 5 * time.Minute
	// connectTimeout bounds each step of connecting. A server that drops an unused connection sooner is left alone.
	connectTimeout = 10 * time.Second
	// pingAfter keeps a quiet HTTP/2 connection open, and finds a dead one before a caller does.
	pingAfter, pingTimeout = 15 * time.Second, 5 * time.Second
	// drainTimeout bounds the wait for the end of a body whose last event has come.
	drainTimeout = 50 * time.Millisecond
)

// connections are those to one server, which all its models share. While the server is in use one is
// kept idle, since in HTTP/1.1 a request takes a whole connection, and a cancelled one closes it.
type connections struct {
	origin    string
	local     bool // connecting costs nothing
	transport *http.Transport

	mu                   sync.Mutex
	open, busy           int
	multiplexed, warming bool
	usedAt, warmedAt     time.Time
}

var servers sync.Map

// connectionsTo returns the connections to the server of a base URL.
func connectionsTo(baseURL string) *connections {
	u, err := url.Parse(baseURL)
	if err != nil {
		u = &url.URL{} // the SDK reports it
	}
	c := &connections{origin: u.Scheme + "://" + u.Host}
	c.local = u.Scheme == "http" && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
	c.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: c.dial, TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
		MaxIdleConnsPerHost: 256, IdleConnTimeout: keepWarm,
	}
	first, _ := servers.LoadOrStore(c.origin, c)
	return first.(*connections)
}

func (c *connections) client() *http.Client { return &http.Client{Transport: c} }

// warm says that a request is to be expected.
func (c *connections) warm() { c.update(func() { c.usedAt = time.Now() }) }

// update makes a change, and then starts a connection if one is wanted.
func (c *connections) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	idle := c.open > c.busy || c.open > 0 && c.multiplexed
	due := c.usedAt.After(c.warmedAt) || time.Since(c.warmedAt) > connectTimeout
	if !c.local && !idle && !c.warming && due && time.Since(c.usedAt) < keepWarm {
		c.warming, c.warmedAt = true, time.Now()
		go c.connect()
	}
}

// connect leaves a connection in the pool, by a request that has no key and names no model.
func (c *connections) connect() {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	multiplexed := false
	if req, err := http.NewRequestWithContext(ctx, http.MethodHead, c.origin, nil); err == nil {
		if resp, err := c.transport.RoundTrip(req); err == nil { // a real request will report the failure
			multiplexed = resp.ProtoMajor > 1
			_ = resp.Body.Close()
		}
	}
	c.update(func() { c.warming, c.multiplexed = false, c.multiplexed || multiplexed })
}

// RoundTrip implements http.RoundTripper.
func (c *connections) RoundTrip(req *http.Request) (*http.Response, error) {
	c.count(&c.busy, 1)
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		c.count(&c.busy, -1)
		return nil, err
	}
	c.update(func() { c.usedAt, c.multiplexed = time.Now(), resp.ProtoMajor > 1 })
	body := resp.Body
	resp.Body = &answerBody{body, sync.OnceValue(func() error {
		defer c.count(&c.busy, -1)
		if resp.ProtoMajor == 1 {
			drain(body)
		}
		return body.Close()
	})}
	return resp, nil
}

func (c *connections) count(of *int, more int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	*of += more
}

// drain reads to the end, without which HTTP/1.1 cannot use the connection again. The SDKs stop at a stream's last event.
func drain(body io.ReadCloser) {
	defer time.AfterFunc(drainTimeout, func() { _ = body.Close() }).Stop()
	_, _ = io.Copy(io.Discard, body)
}

func (c *connections) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	c.count(&c.open, 1)
	return &countedConn{conn, sync.OnceFunc(func() { c.update(func() { c.open-- }) })}, nil
}

type answerBody struct {
	io.Reader
	close func() error
}

func (b *answerBody) Close() error { return b.close() }

type countedConn struct {
	net.Conn
	closed func()
}

func (c *countedConn) Close() error {
	defer c.closed()
	return c.Conn.Close()
}
