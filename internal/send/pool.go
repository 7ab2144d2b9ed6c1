package send

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/idna"
)

const idleTimeout = 50 * time.Second

// Dialer opens connections. A nil one means the network, through any proxy that
// the environment names.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// pool keeps connections between requests. An http.Transport would, but it also sends
// requests again, a POST after an HTTP/2 PROTOCOL_ERROR among them, and has no switch for that.
type pool struct {
	// dialer only opens connections.
	dialer *http.Transport

	mu sync.Mutex
	// rested holds each origin's connections, the most recently used last.
	rested map[origin][]*conn
}

type origin struct{ scheme, address string }

// conn is one connection, which over HTTP/2 carries many requests at once.
type conn struct {
	*http.ClientConn
	pool   *pool
	origin origin
	// These are guarded by pool.mu.
	used    time.Time
	expiry  *time.Timer
	retired bool
}

// targetKey holds the URL that a connection is being opened for.
type targetKey struct{}

func newPool(dial Dialer) *pool {
	dialer := &http.Transport{
		DialContext: dial, ForceAttemptHTTP2: true,
		TLSClientConfig: &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(0)},
	}
	if dial == nil {
		dialer.DialContext = (&net.Dialer{KeepAlive: 30 * time.Second}).DialContext
		// The request that net/http makes up for this lacks the port, which NO_PROXY may name.
		dialer.Proxy = func(req *http.Request) (*url.URL, error) {
			return http.ProxyFromEnvironment(&http.Request{URL: req.Context().Value(targetKey{}).(*url.URL)})
		}
	}
	return &pool{dialer: dialer, rested: map[origin][]*conn{}}
}

func originOf(u *url.URL) origin {
	host, port := u.Hostname(), "80"
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii
	}
	if u.Scheme == "https" {
		port = "443"
	}
	return origin{u.Scheme, net.JoinHostPort(host, cmp.Or(u.Port(), port))}
}

// get returns a connection with room for one request: one that was in use less than maxIdle ago, or a new one.
func (p *pool) get(ctx context.Context, u *url.URL, maxIdle time.Duration) (c *conn, reused bool, err error) {
	o := originOf(u)
	c, replaced := p.reserve(o, maxIdle)
	if c != nil {
		return c, true, nil
	}
	if replaced != nil {
		p.retire(replaced)
	}
	opened, err := p.dialer.NewClientConn(context.WithValue(ctx, targetKey{}, u), o.scheme, o.address)
	if err != nil {
		return nil, false, err
	}
	return &conn{ClientConn: opened, pool: p, origin: o}, false, nil
}

// reserve finds a connection to use. Failing that, it names an idle one for
// a new one to replace, so that spaced writes do not pile up connections.
func (p *pool) reserve(o origin, maxIdle time.Duration) (found, replaced *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range slices.Backward(p.rested[o]) {
		if time.Since(c.used) < maxIdle && c.Reserve() == nil {
			return c, nil
		}
		if c.InFlight() == 0 {
			replaced = c
		}
	}
	return nil, replaced
}

// put takes back a connection whose answer has been read.
func (p *pool) put(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.retired || c.Err() != nil {
		return
	}
	p.remove(c)
	p.rested[c.origin] = append(p.rested[c.origin], c)
	c.used, c.expiry = time.Now(), time.AfterFunc(idleTimeout, func() { p.retire(c) })
}

// retire gives c no more requests, and closes it once it has none.
func (p *pool) retire(c *conn) {
	p.mu.Lock()
	p.remove(c)
	c.retired = true
	p.mu.Unlock()
	closeIfIdle := func(cc *http.ClientConn) {
		if cc.InFlight() == 0 && cc.Err() == nil {
			go cc.Close() // a hook must not block
		}
	}
	c.SetStateHook(closeIfIdle)
	closeIfIdle(c.ClientConn)
}

// remove takes c off its origin's list. p.mu is held.
func (p *pool) remove(c *conn) {
	if c.expiry != nil {
		c.expiry.Stop()
	}
	if p.rested[c.origin] = slices.DeleteFunc(p.rested[c.origin], func(other *conn) bool { return other == c }); len(p.rested[c.origin]) == 0 {
		delete(p.rested, c.origin)
	}
}

func (p *pool) closeIdle() {
	var all []*conn
	p.mu.Lock()
	for _, conns := range p.rested {
		all = append(all, conns...)
	}
	p.mu.Unlock()
	for _, c := range all {
		p.retire(c)
	}
}
