package send_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/offstage/offstage/internal/send"
)

var writes = []string{"method: POST, body: {a: 1}", "method: POST", "method: DELETE", "method: POST, body: {a: 1}, run_once: true"}

type usedKey struct{}

func TestAStaleConnectionFailsNoCall(t *testing.T) {
	// Each connection is closing just as its second request arrives.
	var served atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Context().Value(usedKey{}).(*atomic.Bool).Swap(true) {
			panic(http.ErrAbortHandler)
		}
		served.Add(1)
		_, _ = io.Copy(w, req.Body)
	}))
	server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, usedKey{}, new(atomic.Bool))
	}
	server.Start()
	defer server.Close()

	h := send.NewHTTP(nil)
	call := callerOn(t, h)
	for i, fields := range append([]string{"method: GET", "method: GET", "method: PUT, body: {a: 1}, idempotent: true"}, writes...) {
		r := call("url: '%s', "+fields, server.URL)
		require.True(t, r.OK, "%s: %s", fields, r.Error)
		require.EqualValues(t, i+1, served.Load(), fields)
		h.Rest(200 * time.Millisecond)
	}
}

func TestASafeCallThatIsAlwaysDroppedIsResentOnce(t *testing.T) {
	var dropped atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/drop" {
			dropped.Add(1)
			panic(http.ErrAbortHandler)
		}
	}))
	defer server.Close()
	call := httpCaller(t)
	require.True(t, call("url: '%s/drop'", server.URL).Unknown)
	require.EqualValues(t, 1, dropped.Load(), "a new connection cannot have been stale")
	require.True(t, call("url: '%s/warm'", server.URL).OK)
	require.True(t, call("url: '%s/drop'", server.URL).Unknown)
	require.EqualValues(t, 3, dropped.Load())
}

func TestSpacedWritesDoNotPileUpConnections(t *testing.T) {
	var open atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		open.Add(map[http.ConnState]int32{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	server.Start()
	defer server.Close()
	h := send.NewHTTP(nil)
	call := callerOn(t, h)
	for range 10 {
		require.True(t, call("method: POST, url: '%s'", server.URL).OK)
		h.Rest(time.Second)
	}
	require.Eventually(t, func() bool { return open.Load() == 1 }, 20*time.Second, time.Millisecond)
	h.Close()
	require.Eventually(t, func() bool { return open.Load() == 0 }, 20*time.Second, time.Millisecond)
}

// h2Server speaks HTTP/2 frame by frame, one stream at a time on each connection.
type h2Server struct {
	url  string
	http *send.HTTP
	// warm holds back the answers to /warm until two connections have asked.
	warm sync.WaitGroup

	mu sync.Mutex
	// faults answer the first requests, and the rest get a 200.
	faults []h2Fault
	bodies []string
}

type h2Fault func(f *http2.Framer, stream uint32) error

func reset(code http2.ErrCode) h2Fault {
	return func(f *http2.Framer, stream uint32) error { return f.WriteRSTStream(stream, code) }
}

func goAway(f *http2.Framer, stream uint32) error {
	return f.WriteGoAway(max(stream, 2)-2, http2.ErrCodeNo, nil)
}

// startH2 returns once the client has two connections free, as net/http needs to send a request again.
func startH2(t *testing.T, faults ...h2Fault) (*h2Server, caller) {
	s := &h2Server{http: send.NewHTTP(nil), faults: faults}
	server := httptest.NewUnstartedServer(nil)
	server.EnableHTTP2 = true
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": s.serve}
	server.StartTLS()
	t.Cleanup(server.Close)
	s.url = server.URL
	s.http.Trust(server.Certificate())

	call := callerOn(t, s.http)
	s.warm.Add(2)
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() { assert.True(t, call("url: '%s/warm'", s.url).OK) })
	}
	both.Wait()
	return s, call
}

func (s *h2Server) serve(_ *http.Server, c *tls.Conn, _ http.Handler) {
	f := http2.NewFramer(c, c)
	f.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	_, err := io.ReadFull(c, make([]byte, len(http2.ClientPreface)))
	if err == nil {
		err = f.WriteSettings(http2.Setting{ID: http2.SettingMaxConcurrentStreams, Val: 1})
	}
	var path, body string
	for err == nil {
		var frame http2.Frame
		frame, err = f.ReadFrame()
		ended := false
		switch frame := frame.(type) {
		case *http2.MetaHeadersFrame:
			path, body, ended = frame.PseudoValue("path"), "", frame.StreamEnded()
		case *http2.DataFrame:
			body, ended = body+string(frame.Data()), frame.StreamEnded()
		}
		if ended {
			err = s.answer(path, body)(f, frame.Header().StreamID)
		}
	}
}

func (s *h2Server) answer(path, body string) h2Fault {
	if path == "/warm" {
		s.warm.Done()
		s.warm.Wait()
		return succeed
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bodies = append(s.bodies, body); len(s.bodies) <= len(s.faults) {
		return s.faults[len(s.bodies)-1]
	}
	return succeed
}

func succeed(f *http2.Framer, stream uint32) error {
	var block bytes.Buffer
	if err := hpack.NewEncoder(&block).WriteField(hpack.HeaderField{Name: ":status", Value: "200"}); err != nil {
		return err
	}
	return f.WriteHeaders(http2.HeadersFrameParam{StreamID: stream, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: true})
}

func (s *h2Server) seen() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bodies
}

func TestAWriteIsNotResentAfterAnHTTP2Reset(t *testing.T) {
	for _, code := range []http2.ErrCode{http2.ErrCodeProtocol, http2.ErrCodeInternal, http2.ErrCodeCancel} {
		for _, fields := range writes {
			s, call := startH2(t, reset(code))
			r := call("url: '%s', "+fields, s.url)
			require.True(t, r.Unknown, "%s: %+v", fields, r)
			require.Contains(t, r.Error, code.String())
			require.Len(t, s.seen(), 1, fields)
		}
	}
}

func TestACallThatHTTP2TurnsAwayIsSentAgain(t *testing.T) {
	for name, fault := range map[string]h2Fault{"GOAWAY": goAway, "REFUSED_STREAM": reset(http2.ErrCodeRefusedStream)} {
		for _, fields := range append([]string{"method: GET"}, writes...) {
			s, call := startH2(t, fault)
			r := call("url: '%s', "+fields, s.url)
			require.True(t, r.OK, "%s, %s: %s", name, fields, r.Error)
			bodies := s.seen()
			require.Len(t, bodies, 2)
			require.Equal(t, bodies[0], bodies[1])
		}
		s, call := startH2(t, fault, fault, fault)
		require.True(t, call("method: POST, url: '%s'", s.url).Unsent, name)
	}
}

func TestHTTP2CallsShareAConnection(t *testing.T) {
	const calls = 5
	var arrived sync.WaitGroup
	var peers sync.Map
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		peers.Store(req.RemoteAddr, req.Proto)
		if req.URL.Path == "/together" {
			arrived.Done()
			arrived.Wait()
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	h := send.NewHTTP(nil)
	h.Trust(server.Certificate())
	call := callerOn(t, h)

	require.True(t, call("url: '%s'", server.URL).OK)
	arrived.Add(calls)
	var all sync.WaitGroup
	for range calls {
		all.Go(func() { assert.True(t, call("url: '%s/together'", server.URL).OK) })
	}
	all.Wait()
	var protocols []any
	for _, protocol := range peers.Range {
		protocols = append(protocols, protocol)
	}
	require.Equal(t, []any{"HTTP/2.0"}, protocols)
}
