package send

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang/media"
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
type HTTP struct {
	pool *pool
	// reading holds a semaphore for each origin that has given a large answer.
	reading sync.Map
}

// maxLargeAnswers is how many answers over tool.MaxDataBytes are read from one origin at once.
const maxLargeAnswers = 4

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
	body, err := h.ReadBody(req, resp)
	if err != nil {
		return tool.Unknown(fmt.Errorf("reading the answer (HTTP %d): %w", resp.StatusCode, Cause(ctx, err)))
	}
	return HTTPResult(resp, body, a.Tool.FromGraph)
}

// ReadBody decompresses up to one byte past tool.MaxResponseBytes. A large answer waits its turn.
func (h *HTTP) ReadBody(req *http.Request, resp *http.Response) ([]byte, error) {
	body, err := decompress(resp)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	start, err := io.ReadAll(io.LimitReader(body, tool.MaxDataBytes))
	if err != nil || len(start) < tool.MaxDataBytes {
		return start, err
	}
	stored, _ := h.reading.LoadOrStore(originOf(req.URL), semaphore.NewWeighted(maxLargeAnswers))
	turns := stored.(*semaphore.Weighted)
	if err := turns.Acquire(req.Context(), 1); err != nil {
		return nil, err
	}
	defer turns.Release(1)
	return io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), body), tool.MaxResponseBytes+1))
}

func newRequest(ctx context.Context, a Attempt) (*http.Request, error) {
	written := http.Header{}
	for _, header := range a.Request.Headers {
		written.Set(header.Name, header.Value)
	}
	var body io.Reader
	if a.Request.HasBody {
		text, contentType, err := writeBody(a, cmp.Or(written.Get("Content-Type"), a.Tool.BodyType, media.JSON))
		if err != nil {
			return nil, fmt.Errorf("body: %w", err)
		}
		body = strings.NewReader(text)
		written.Set("Content-Type", contentType)
	}
	req, err := http.NewRequestWithContext(ctx, a.Request.Method, a.Request.URL, body)
	if err != nil || !OnTheWeb(req.URL) {
		// The URL may hold secrets, so the message gives the template.
		return nil, fmt.Errorf("url: %.60s did not give an address that starts with http:// or https:// and a host", a.Tool.URL.Source())
	}
	req.Header.Set("User-Agent", UserAgent)
	req.Header.Set("Accept", "application/json, */*")
	if !a.Tool.ReadOnly() || a.Once != nil {
		req.Header.Set(IdempotencyKey, a.Key)
	}
	SignIn(req.Header, req.URL.User, a.Secrets)
	maps.Copy(req.Header, written)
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
	readData(&r, media.Parse(resp.Header.Get("Content-Type")), body, textKey)
	return r
}
