package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"slices"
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

// hosted adds retries to an api, and learns which features its server refuses.
type hosted struct {
	spec model.Spec
	// choice is empty for a model at an endpoint of its own, which its spec would not open.
	choice  model.Choice
	api     api
	refused atomic.Uint32
	// unopened means that its last answer closed a block of reasoning that it had not opened.
	unopened atomic.Bool
}

// String gives "PROVIDER/NAME", which names the model in traces.
func (m *hosted) String() string { return m.spec.String() }

// Choice is for model.ChoiceOf.
func (m *hosted) Choice() model.Choice { return slices.Clone(m.choice) }

// Warm is for model.Warm.
func (m *hosted) Warm(context.Context) { m.api.warm() }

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
	req.Effort = cmp.Or(m.spec.Effort, req.Effort)
	refused := features(m.refused.Load())
	for retries := 0; ; {
		sent := without(refused, req)
		resp, err := m.attempt(ctx, sent, refused, len(req.Schema) > 0, onText)
		if err == nil || began {
			// Only an answer shows that the features were to blame. Its start will do, since many are cancelled.
			m.refused.Or(uint32(refused &^ pastReasoning))
		}
		if err == nil {
			return resp, nil
		}
		if began || ctx.Err() != nil {
			return model.Response{}, m.explain(ctx, err)
		}
		if suspect := blame(err, sent, refused); suspect != 0 {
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
func (m *hosted) attempt(ctx context.Context, req model.Request, refused features, json bool, onText func(string)) (model.Response, error) {
	thoughts := thoughtFilter{json: json, unopened: json || m.unopened.Load()}
	var filtered func(string)
	if onText != nil && refused&streaming == 0 {
		filtered = func(delta string) { onText(thoughts.pass(delta)) }
	}
	resp, err := m.api.generate(ctx, req, refused, filtered)
	err = cmp.Or(err, ctx.Err()) // a cancelled stream can seem to end well
	if resp.Text != "" && (!json || !opensJSON(resp.Text)) {
		m.unopened.Store(closesUnopened(resp.Text))
	}
	resp.Text = thoughtFilter{json: json, unopened: true}.whole(resp.Text)
	switch {
	case err != nil:
	case filtered != nil:
		onText(thoughts.rest())
	case onText != nil:
		onText(resp.Text)
	}
	return resp, err
}

func retryDelay(err error, retries int) (time.Duration, bool) {
	backoff := firstBackoff << retries
	backoff -= rand.N(backoff / 2)
	if refusal, ok := errors.AsType[*Error](err); ok {
		return max(backoff, refusal.retryAfter),
			retries < maxRetries && refusal.Temporary() && refusal.retryAfter <= maxRetryAfter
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
