package provider

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
)

// settled waits until c is opening no connection, and has this many.
func settled(t *testing.T, c *connections, open int) {
	t.Helper()
	require.Eventually(t, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return !c.warming && c.open == open
	}, 10*time.Second, time.Millisecond)
}

func TestNoRequestWaitsForAConnection(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		var accepted atomic.Int32
		var hold atomic.Bool
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodHead {
				assert.Empty(t, r.Header.Get("Authorization"))
				return
			}
			held := hold.Load()
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, `data: {"choices":[{"delta":{"content":"Yes."}}]}`+"\n\n")
			if _ = http.NewResponseController(w).Flush(); held {
				<-r.Context().Done()
			}
			_, _ = io.WriteString(w, "data: [DONE]\n\n")
		}))
		server.EnableHTTP2 = http2
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				accepted.Add(1)
			}
		}
		server.StartTLS()
		defer server.Close()
		c, roots := connectionsTo(server.URL), x509.NewCertPool()
		roots.AddCert(server.Certificate())
		c.transport.TLSClientConfig = &tls.Config{RootCAs: roots}
		open := func() model.Model {
			m, err := New(model.Spec{Provider: model.Groq, Name: "any"}, Endpoint{BaseURL: server.URL, APIKey: "k"})
			require.NoError(t, err)
			return m
		}
		inUse := map[bool]int{false: 2, true: 1}[http2] // with the spare
		ask := func(cancelled bool) {
			hold.Store(cancelled)
			ctx, cancel := context.WithCancel(httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
				ConnectStart: func(string, string) { t.Error("the request had to connect") },
			}))
			defer cancel()
			_, err := open().Generate(ctx, model.Request{}, func(string) {
				if settled(t, c, inUse); cancelled {
					cancel()
				}
			})
			require.Equal(t, cancelled, err != nil, err)
		}

		for range 3 {
			model.Warm(t.Context(), model.WithFallback(model.Func(nil), open(), time.Second))
			settled(t, c, 1)
		}
		require.EqualValues(t, 1, accepted.Load())
		ask(true)
		ask(true)
		ask(false)

		before := accepted.Load()
		c.update(func() { c.warmedAt = time.Time{} })
		server.CloseClientConnections()
		require.Eventually(t, func() bool { return accepted.Load() > before }, 10*time.Second, time.Millisecond, "a dropped connection is replaced")
		c.update(func() { c.usedAt = time.Time{} })
	}
}

func TestWarmingIsBounded(t *testing.T) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.Header().Set("Connection", "close")
	}))
	defer server.Close()
	c := connectionsTo(server.URL)
	c.warm()
	settled(t, c, 0)
	require.Zero(t, asked.Load(), "plain HTTP on loopback needs none")

	c.update(func() { c.local = false })
	settled(t, c, 0)
	require.EqualValues(t, 1, asked.Load(), "a server that keeps no connection is not asked again")
	c.update(func() { c.local = true })
}
