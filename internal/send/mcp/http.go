package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/send"
)

// streamPatience is how long a handshake waits for the optional stream of
// notifications. Some servers and proxies hold back its headers.
const streamPatience = time.Second

// transport carries one session's HTTP requests. It sets their headers, and
// tells their exchanges what happened.
type transport struct {
	m       *Servers
	session *session
	// sse marks the older transport, whose answers all come on one GET.
	sse bool
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	own := t.session.target
	if !sameOrigin(req.URL, own.url) {
		return nil, errors.New("the server named another host to post to, and its headers are not sent there")
	}
	ctx, cancel := context.WithCancel(req.Context())
	unhook := context.AfterFunc(t.session.ctx, cancel)
	release := func() { unhook(); cancel() }

	x := rpcOf(ctx)
	req = req.Clone(ctx)
	req.Header.Set("User-Agent", send.UserAgent)
	if x == nil {
		maps.Copy(req.Header, own.header)
	} else {
		maps.Copy(req.Header, x.target.header)
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}

	var resp *http.Response
	var err error
	switch {
	case x != nil && (req.Method == http.MethodPost || t.sse):
		resp, err = t.request(req, x)
	case x != nil && x.handshake && req.Method == http.MethodGet && !t.session.opened():
		resp = t.optionalStream(req, cancel)
	default:
		resp, _, err = t.m.HTTP.RoundTrip(req.WithContext(send.WithGate(ctx, nil)), send.Safe) // this is not the call
	}
	if err != nil {
		release()
		return nil, err
	}
	body := &watchedBody{ReadCloser: resp.Body, closed: release}
	resp.Body = body
	switch {
	case x != nil && x.key != "" && streams(resp):
		body.read, resp.Body = x.keepEvents, withStandIns(body)
		x.note(func(p *progressSoFar) { p.events = append(p.events, "\n\n"...) }) // a resumed stream starts afresh
	case req.Header.Get("Mcp-Method") == "subscriptions/listen":
		// The SDK neither reopens this stream nor says that it has broken.
		body.broke = func() { t.m.retire(t.session) }
	}
	return resp, nil
}

// request sends the HTTP request of an rpc. The SDK closes the whole session on
// most bad answers, but not on an error from here, so a call's become errors.
func (t *transport) request(req *http.Request, x *rpc) (*http.Response, error) {
	if x.key != "" && !x.seen().tried && req.Header.Get(send.IdempotencyKey) == "" {
		req.Header.Set(send.IdempotencyKey, x.key)
	}
	began := time.Now()
	resp, sent, err := t.m.HTTP.RoundTrip(req, x.risk)
	p := progressSoFar{tried: true, sent: sent}
	if err == nil {
		err = t.read(req, resp, x, &p)
		if hookErr := x.responded(req.Context(), resp.StatusCode, time.Since(began)); hookErr != nil {
			err, p.forgotten, p.outdated, p.response = hookErr, false, false, nil
		}
		if err != nil {
			_ = resp.Body.Close()
		}
	}
	x.note(func(seen *progressSoFar) {
		if seen.tried && x.key != "" {
			return // this was only the notice that cancels the call
		}
		if p.broke = err; t.sse {
			p.response = seen.response // it comes on the stream, and may have already
		}
		*seen = p
	})
	return resp, err
}

// read looks at a response, and leaves its body for the SDK to read again.
func (t *transport) read(req *http.Request, resp *http.Response, x *rpc, p *progressSoFar) error {
	ok := resp.StatusCode/100 == 2
	if ok && streams(resp) {
		return nil
	}
	body, err := t.m.HTTP.ReadBody(req, resp)
	_ = resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))
	response := decodeResponse(body)
	switch {
	case !ok:
		p.refusal = new(refusal(resp, body, response))
		if x.handshake {
			t.session.noteRedirect(req, resp)
			return nil // the SDK picks a protocol version by these
		}
		if resp.StatusCode/100 == 3 {
			t.m.retire(t.session) // the next handshake follows it
		}
		p.outdated = resp.StatusCode == http.StatusBadRequest && hasCode(response, sdk.CodeHeaderMismatch)
		p.forgotten = (t.sse || req.Header.Get("Mcp-Session-Id") != "") && forgets(resp.StatusCode, body, response)
		return errors.New(p.refusal.Error)
	case err != nil:
		return err
	case len(body) > tool.MaxResponseBytes:
		return send.ErrAnswerTooLarge
	case response == nil && x.key != "" && !t.sse:
		return fmt.Errorf("the answer (HTTP %d) is not JSON-RPC", resp.StatusCode)
	}
	if p.response = response; x.key != "" && len(body) > tool.MaxDataBytes && response != nil {
		resp.Body = io.NopCloser(bytes.NewReader(encodedStandIn(response)))
	}
	return nil
}

func (x *rpc) responded(ctx context.Context, status int, latency time.Duration) error {
	t := x.target
	for _, hook := range t.after {
		response := Response{Server: t.server.ID, URL: t.url.String(), Session: t.session, Status: status, Latency: latency}
		if err := guarded(func() error { return hook(ctx, response) }); err != nil {
			return fmt.Errorf("after_mcp_response: %w", err)
		}
	}
	return nil
}

// optionalStream opens the stream of notifications, or says that there is none.
func (t *transport) optionalStream(req *http.Request, cancel func()) *http.Response {
	defer time.AfterFunc(streamPatience, cancel).Stop()
	resp, _, err := t.m.HTTP.RoundTrip(req, send.Safe)
	if err != nil {
		return &http.Response{StatusCode: http.StatusMethodNotAllowed, Body: http.NoBody}
	}
	return resp
}

func streams(resp *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/event-stream")
}

func refusal(resp *http.Response, body []byte, response *jsonrpc.Response) tool.Result {
	r := send.HTTPResult(resp, body, false)
	switch {
	case response != nil && response.Error != nil:
		r.Error += ": " + response.Error.Error()
	case resp.StatusCode/100 == 3:
		r.Error += "; only a handshake follows a redirect, and only on the same host, so give the final address"
	}
	return r
}

var aboutTheSession = regexp.MustCompile(`(?i)session[ -]?id|session not found|not initiali[sz]ed`)

// forgets reports whether a refusal means that the server has lost the session.
// The protocol says 404, but many servers answer 400.
func forgets(status int, body []byte, response *jsonrpc.Response) bool {
	if hasCode(response, jsonrpc.CodeInvalidParams) {
		return false
	}
	return status == http.StatusNotFound || status == http.StatusBadRequest && aboutTheSession.Match(body)
}

func hasCode(response *jsonrpc.Response, code int64) bool {
	if response == nil {
		return false
	}
	e, ok := errors.AsType[*jsonrpc.Error](response.Error)
	return ok && e.Code == code
}

// keepEvents gathers the stream that answers a call.
func (x *rpc) keepEvents(chunk []byte) (err error) {
	x.note(func(p *progressSoFar) {
		if len(p.events)+len(chunk) > tool.MaxResponseBytes {
			p.broke, err = send.ErrAnswerTooLarge, send.ErrAnswerTooLarge
		} else {
			p.events = append(p.events, chunk...)
		}
	})
	return err
}

// watchedBody tells of what is read from a response, and of its end.
type watchedBody struct {
	io.ReadCloser
	read   func([]byte) error
	broke  func()
	closed func()
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.read != nil {
		if err := b.read(p[:n]); err != nil {
			_ = b.ReadCloser.Close()
			return 0, err
		}
	}
	if b.broke != nil && err != nil && !errors.Is(err, io.EOF) {
		b.broke()
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}
