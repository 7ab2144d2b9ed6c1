package send

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/pause"
	"github.com/offstage/offstage/internal/secret"
)

const (
	IdempotencyKey = "Idempotency-Key"
	UserAgent      = "offstage"
)

var (
	ErrConnectionLost = errors.New("the connection was lost")
	ErrAnswerTooLarge = fmt.Errorf("its answer is over %d MiB and was not read", tool.MaxResponseBytes>>20)
)

// HTTP sends HTTP tools on pooled connections.
type HTTP struct{ pool *pool }

// NewHTTP returns an HTTP with an empty pool.
func NewHTTP(dial Dialer) *HTTP { return &HTTP{pool: newPool(dial)} }

// Close drops the idle connections.
func (h *HTTP) Close() { h.pool.closeIdle() }

// Send is a Sender. It follows no redirect.
func (h *HTTP) Send(ctx context.Context, a Attempt) tool.Result {
	req, err := newRequest(ctx, a)
	if err != nil {
		return tool.Unsent(err)
	}
	resp, sent, err := h.RoundTrip(req, RiskOf(a.Call))
	if err != nil && !sent {
		return tool.Unsent(Cause(ctx, err))
	}
	if err != nil {
		return tool.Unknown(Cause(ctx, err))
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, tool.MaxResponseBytes+1))
	if err != nil {
		return tool.Unknown(fmt.Errorf("reading the answer (HTTP %d): %w", resp.StatusCode, Cause(ctx, err)))
	}
	return HTTPResult(resp, body, a.Tool.FromGraph)
}

func newRequest(ctx context.Context, a Attempt) (*http.Request, error) {
	var body io.Reader
	if a.Request.HasBody {
		body = bytes.NewReader(lang.AppendJSON(nil, a.Request.Body.Value))
	}
	req, err := http.NewRequestWithContext(ctx, a.Request.Method, a.Request.URL, body)
	if err != nil || !OnTheWeb(req.URL) {
		// The URL may hold secrets, so the message gives the template.
		return nil, fmt.Errorf("url: %.60s did not give an address that starts with http:// or https:// and a host", a.Tool.URL.Source())
	}
	req.Header.Set("User-Agent", UserAgent)
	req.Header.Set("Accept", "application/json, */*")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if !a.Tool.ReadOnly() || a.Once != nil {
		req.Header.Set(IdempotencyKey, a.Key)
	}
	SignIn(req.Header, req.URL.User, a.Secrets)
	for _, header := range a.Request.Headers {
		req.Header.Set(header.Name, header.Value)
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	return req, nil
}

// OnTheWeb reports whether u can be requested.
func OnTheWeb(u *url.URL) bool { return u.Host != "" && (u.Scheme == "http" || u.Scheme == "https") }

// SignIn sends a URL's user and password, if it has them, as basic authentication.
func SignIn(header http.Header, user *url.Userinfo, secrets *secret.Set) {
	if user != nil {
		password, _ := user.Password()
		(&http.Request{Header: header}).SetBasicAuth(user.Username(), password)
		secrets.AddHeader(header.Get("Authorization"))
	}
}

// Cause words a transport's error for a person.
func Cause(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return ErrConnectionLost
	}
	return err
}

// HTTPResult makes a raw result of an answer.
func HTTPResult(resp *http.Response, body []byte, fromGraph bool) tool.Result {
	r := tool.Result{Status: resp.StatusCode, OK: resp.StatusCode/100 == 2}
	if !r.OK {
		r.Error = statusText(r.Status)
		r.RetryAfter = pause.RetryAfter(resp)
	}
	if len(body) > tool.MaxResponseBytes {
		r.Truncated = ErrAnswerTooLarge.Error()
		return r
	}
	textKey := "text"
	if fromGraph {
		textKey = "raw"
	}
	r.Data.Value = DataOf(body, textKey)
	return r
}

// DataOf reads a body as JSON, or else as text under textKey.
func DataOf(body []byte, textKey string) lang.Value {
	if data, err := lang.ParseJSON(bytes.TrimPrefix(body, []byte("\ufeff"))); err == nil {
		return data
	}
	return lang.NewDict().Set(textKey, strings.ToValidUTF8(string(body), "\ufffd"))
}
