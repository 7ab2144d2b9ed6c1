// Package mcptest runs real go-sdk MCP servers for tests, and records what
// reaches them.
package mcptest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

// Transport is how a Server is reached.
type Transport string

// The transports. JSON is Stateful with plain responses in place of streams.
const (
	Stateful  Transport = "stateful"
	Stateless Transport = "stateless"
	JSON      Transport = "json"
	SSE       Transport = "sse"
)

// Transports lists them all.
var Transports = []Transport{Stateful, Stateless, JSON, SSE}

// Request is an HTTP request that reached a Server.
type Request struct {
	*http.Request
	// RPC is the JSON-RPC method, if it has one.
	RPC  string
	Text string
}

// Gate may answer a request in the server's place, and reports whether it did.
type Gate func(http.ResponseWriter, Request) bool

// Server is an MCP server on a loopback port.
type Server struct {
	*mcp.Server
	URL string

	t         testing.TB
	transport Transport
	http      *httptest.Server

	mu       sync.Mutex
	handler  http.Handler
	gate     Gate
	requests []Request
}

// Tools returns a server whose tool echo answers with its arguments. It lists
// its tools pageSize at a time, or all at once for 0.
func Tools(pageSize int) *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ServerOptions{PageSize: pageSize})
	Add(s, "echo", Echo)
	return s
}

// Echo answers with its arguments, byte for byte, as structured content.
func Echo(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return &mcp.CallToolResult{StructuredContent: req.Params.Arguments}, nil
}

// Text is a result with one block of text.
func Text(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// Add gives s a tool whose one declared argument is the optional integer n.
func Add(s *mcp.Server, name string, h mcp.ToolHandler) {
	s.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer"}}}`)}, h)
}

// Start serves tools until the test ends.
func Start(t testing.TB, transport Transport, tools *mcp.Server) *Server {
	s := &Server{Server: tools, t: t, transport: transport}
	s.Forget()
	s.http = httptest.NewServer(s)
	s.URL = s.http.URL + "/mcp"
	t.Cleanup(s.Down)
	return s
}

// Forget makes the server lose its sessions, while its connections stay open.
func (s *Server) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	tools := func(*http.Request) *mcp.Server { return s.Server }
	s.handler = mcp.NewStreamableHTTPHandler(tools, &mcp.StreamableHTTPOptions{Stateless: s.transport == Stateless, JSONResponse: s.transport == JSON})
	if s.transport == SSE {
		s.handler = mcp.NewSSEHandler(tools, nil)
	}
}

// Down closes the port and cuts every connection.
func (s *Server) Down() {
	_ = s.http.Listener.Close() // it may be down already
	s.http.CloseClientConnections()
}

// Up opens the port again, as a server that has restarted.
func (s *Server) Up() {
	s.Forget()
	listener, err := net.Listen("tcp", s.http.Listener.Addr().String())
	require.NoError(s.t, err)
	s.http = &httptest.Server{Listener: listener, Config: &http.Server{Handler: s}}
	s.http.Start()
}

// SetGate puts gate in front of the server, or removes it if nil.
func (s *Server) SetGate(gate Gate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gate = gate
}

// Demand refuses, with a 401, the requests that have none of these Authorization headers.
func (s *Server) Demand(accepted ...string) {
	s.SetGate(func(w http.ResponseWriter, req Request) bool {
		given := req.Header.Get("Authorization")
		if slices.Contains(accepted, given) {
			return false
		}
		http.Error(w, "refused "+given, http.StatusUnauthorized)
		return true
	})
}

// Seen returns the requests with that JSON-RPC method, or all of them for "".
func (s *Server) Seen(rpc string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return rpc != "" && r.RPC != rpc })
}

func (s *Server) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	req.Body = io.NopCloser(bytes.NewReader(body))
	var message struct{ Method string }
	_ = json.Unmarshal(body, &message) // a GET has none
	seen := Request{Request: req.Clone(context.Background()), RPC: message.Method, Text: string(body)}
	s.mu.Lock()
	s.requests = append(s.requests, seen)
	gate, handler := s.gate, s.handler
	s.mu.Unlock()
	if gate == nil || !gate(w, seen) {
		handler.ServeHTTP(w, req)
	}
}
