package provider

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/internal/pause"
)

// A caller is waiting, so retries are few and soon. The SDKs' own are off: one
// of them sleeps for as long as Retry-After says.
const (
	maxRetries    = 2
	firstBackoff  = 200 * time.Millisecond
	maxRetryAfter = time.Second
	// maxCall bounds a call whose context does not.
	maxCall = 10 * time.Minute
)

// features is a set of the parts of a request that some servers refuse.
type features uint32

const (
	// nativeSchema is the API's own way of asking for structured output.
	nativeSchema features = 1 << iota
	temperature
	topP
	// tokenField is our first choice of max_tokens and max_completion_tokens.
	tokenField
	streamUsage
)

// hosted adds retries to an api, and learns which features its server refuses.
type hosted struct {
	spec    model.Spec
	api     api
	refused atomic.Uint32
}

// String gives "PROVIDER/NAME", which names the model in traces.
func (m *hosted) String() string { return m.spec.String() }

// Generate implements model.Model.
func (m *hosted) Generate(ctx context.Context, req model.Request, onText func(string)) (model.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, maxCall)
	defer cancel()

	began := false
	if deliver := onText; deliver != nil {
		onText = func(delta string) {
			if delta != "" {
				began = true
				deliver(delta)
			}
		}
	}
	refused := features(m.refused.Load())
	for retries := 0; ; {
		resp, err := m.attempt(ctx, without(refused, req), refused, onText)
		if err == nil {
			// Only a success shows that the features were to blame.
			m.refused.Or(uint32(refused))
			return resp, nil
		}
		if began || ctx.Err() != nil {
			return model.Response{}, m.explain(ctx, err)
		}
		if suspect := blame(err, req, refused); suspect != 0 {
			refused |= suspect
			continue
		}
		delay, ok := retryDelay(err, retries)
		if !ok || !pause.For(ctx, delay) {
			return model.Response{}, m.explain(ctx, err)
		}
		retries++
	}
}

// attempt asks once, and keeps the model's reasoning out of the answer.
func (m *hosted) attempt(ctx context.Context, req model.Request, refused features, onText func(string)) (model.Response, error) {
	var thoughts thoughtFilter
	var filtered func(string)
	if onText != nil {
		filtered = func(delta string) { onText(thoughts.pass(delta)) }
	}
	resp, err := m.api.generate(ctx, req, refused, filtered)
	if err == nil && onText != nil {
		onText(thoughts.rest())
	}
	resp.Text = withoutThoughts(resp.Text)
	return resp, err
}

// without rewrites req so that it needs none of the refused features.
func without(refused features, req model.Request) model.Request {
	if refused&temperature != 0 {
		req.Temperature = nil
	}
	if refused&topP != 0 {
		req.TopP = nil
	}
	if refused&nativeSchema != 0 && len(req.Schema) > 0 {
		req.System += "\n\nAnswer with one JSON object and nothing else. Its JSON Schema is:\n" + string(req.Schema)
		req.Schema = nil
	}
	return req
}

// blame picks a feature, not yet left out, that may have caused a refusal.
func blame(err error, req model.Request, refused features) features {
	refusal, ok := errors.AsType[*Error](err)
	if !ok || (refusal.Status != http.StatusBadRequest && refusal.Status != http.StatusUnprocessableEntity) {
		return 0
	}
	names := func(field string) bool { return strings.Contains(refusal.Param+" "+refusal.Detail, field) }
	for _, suspect := range []struct {
		feature features
		likely  bool
	}{
		{topP, req.TopP != nil && names("top_p")},
		{temperature, req.Temperature != nil && names("temperature")},
		{tokenField, req.MaxTokens > 0 && (names("max_tokens") || names("max_completion_tokens"))},
		{streamUsage, names("stream_options")},
		// Servers word this refusal in too many ways to match.
		{nativeSchema, len(req.Schema) > 0},
	} {
		if suspect.likely && refused&suspect.feature == 0 {
			return suspect.feature
		}
	}
	return 0
}

func retryDelay(err error, retries int) (time.Duration, bool) {
	backoff := firstBackoff << retries
	backoff -= rand.N(backoff / 2)
	if refusal, ok := errors.AsType[*Error](err); ok {
		return max(backoff, refusal.retryAfter),
			retries < maxRetries && refusal.passing() && refusal.retryAfter <= maxRetryAfter
	}
	_, unreached := errors.AsType[*url.Error](err)
	return backoff, retries < maxRetries && unreached
}

// explain names the model, and drops the URL, which may hold a key.
func (m *hosted) explain(ctx context.Context, err error) error {
	if unreached, ok := errors.AsType[*url.Error](err); ok {
		err = unreached.Err
	}
	if refusal, ok := errors.AsType[*Error](err); ok && !refusal.aboutKey() {
		slog.DebugContext(ctx, "a model refused a request", "model", m.spec.String(), "detail", refusal.Detail)
	}
	return fmt.Errorf("model %s: %w", m.spec, err)
}
