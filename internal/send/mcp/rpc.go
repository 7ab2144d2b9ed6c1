package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/send"
)

// rpc is what became of one request, as the transport saw it. The SDK's
// errors cannot tell a call that never left from one that lost its answer.
type rpc struct {
	target    *target
	handshake bool
	// key is the idempotency key, and is set only for tools/call.
	key  string
	risk send.Risk

	mu sync.Mutex
	progressSoFar
}

type progressSoFar struct {
	// tried means that the transport was given the request, and sent that it may have left.
	tried, sent bool
	// forgotten means that the server does not know the session.
	forgotten bool
	// outdated means that the headers are not those that the tool's schema now asks for.
	outdated bool
	// refusal is an HTTP answer that is not a 2xx, and broke why there is none.
	refusal *tool.Result
	broke   error
	// Either holds the server's answer: as it is, or among a stream's events.
	response *jsonrpc.Response
	events   []byte
}

type rpcKey struct{}

func (x *rpc) in(ctx context.Context) context.Context {
	return context.WithValue(ctx, rpcKey{}, x)
}

func rpcOf(ctx context.Context) *rpc {
	x, _ := ctx.Value(rpcKey{}).(*rpc)
	return x
}

func (x *rpc) note(change func(*progressSoFar)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	change(&x.progressSoFar)
}

func (x *rpc) seen() progressSoFar {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.progressSoFar
}

// answer is the server's response to a tools/call, or nil.
func (x *rpc) answer() *jsonrpc.Response {
	p := x.seen()
	if p.broke != nil && p.events == nil {
		return nil
	}
	if p.response != nil {
		return p.response
	}
	return responseAmong(p.events)
}

// sessionGone reports whether the request failed for want of a session, and so was not acted on.
func (x *rpc) sessionGone() bool {
	p := x.seen()
	return p.forgotten || p.outdated || !p.tried
}

// failure is the result of a request that has no answer. err is the SDK's.
func (x *rpc) failure(ctx context.Context, err error) tool.Result {
	p := x.seen()
	switch {
	case p.forgotten:
		return tool.Unsent(fmt.Errorf("MCP server %s does not know the session that it has just opened", x.target.server.ID))
	case p.refusal != nil:
		return *p.refusal
	case p.sent:
		return tool.Unknown(p.cause(ctx, err))
	}
	return unsentBy(p.cause(ctx, err))
}

func (x *rpc) handshakeFailure(ctx context.Context, err error) tool.Result {
	p := x.seen()
	why := p.cause(ctx, err)
	if p.refusal != nil {
		why = &send.StatusError{Status: p.refusal.Status, Message: p.refusal.Error}
	}
	return unsentBy(fmt.Errorf("connecting to MCP server %s: %w", x.target.server.ID, why))
}

func (p progressSoFar) cause(ctx context.Context, err error) error {
	err = cmp.Or(p.broke, err, send.ErrConnectionLost)
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err // an address may hold a key
	}
	if errors.Is(err, sdk.ErrConnectionClosed) {
		err = send.ErrConnectionLost
	}
	return send.Cause(ctx, err)
}

// recording wraps a transport on which all answers share one stream, and hands
// each to its rpc. Streamable HTTP cannot be wrapped, and needs no such help.
type recording struct {
	sdk.Transport
	// pipe means that a write is the whole of sending.
	pipe bool
}

func (r recording) Connect(ctx context.Context) (sdk.Connection, error) {
	conn, err := r.Transport.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &recordingConn{Connection: conn, pipe: r.pipe}, nil
}

type recordingConn struct {
	sdk.Connection
	pipe    bool
	waiting sync.Map // jsonrpc.ID to *rpc
}

func (c *recordingConn) Write(ctx context.Context, msg jsonrpc.Message) error {
	x := rpcOf(ctx)
	req, ok := msg.(*jsonrpc.Request)
	if x == nil || !ok || !req.IsCall() {
		return c.Connection.Write(ctx, msg)
	}
	if x.key != "" {
		c.waiting.Store(req.ID, x)
		context.AfterFunc(ctx, func() { c.waiting.Delete(req.ID) })
	}
	if !c.pipe {
		return c.Connection.Write(ctx, msg)
	}
	// A pipe ignores ctx, and blocks while its server is not reading.
	x.note(func(p *progressSoFar) { p.tried, p.sent = true, true })
	written := make(chan error, 1)
	go func() { written <- c.Connection.Write(ctx, msg) }()
	select {
	case err := <-written:
		x.note(func(p *progressSoFar) { p.tried, p.sent = err == nil, err == nil }) // part of a line is no request
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *recordingConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	msg, err := c.Connection.Read(ctx)
	if response, ok := msg.(*jsonrpc.Response); ok {
		if x, ok := c.waiting.LoadAndDelete(response.ID); ok {
			x.(*rpc).note(func(p *progressSoFar) { p.response = response })
			msg = standIn(response)
		}
	}
	return msg, err
}
