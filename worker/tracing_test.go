package worker_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	sdkworker "go.temporal.io/sdk/worker"
	"google.golang.org/protobuf/proto"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/mcptest"
	"github.com/offstage/offstage/worker"
)

// collector takes OTLP over HTTP.
type collector struct {
	*httptest.Server
	mu    sync.Mutex
	last  *http.Request
	raw   string
	spans []*tracepb.Span
}

func newCollector(t *testing.T) *collector {
	c := &collector{}
	c.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		var export collectorpb.ExportTraceServiceRequest
		assert.NoError(t, proto.Unmarshal(body, &export))
		c.mu.Lock()
		defer c.mu.Unlock()
		c.last, c.raw = req, c.raw+string(body)
		for _, resource := range export.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				c.spans = append(c.spans, scope.Spans...)
			}
		}
	}))
	t.Cleanup(c.Close)
	return c
}

// tree gives each span as its path from the root, in order.
func (c *collector) tree() (paths []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var path func(*tracepb.Span) string
	path = func(s *tracepb.Span) string {
		name := s.Name
		if kind := attribute(s, "offstage.input.kind"); kind != "" {
			name += " " + kind
		}
		for _, parent := range c.spans {
			if slices.Equal(parent.SpanId, s.ParentSpanId) && slices.Equal(parent.TraceId, s.TraceId) {
				return path(parent) + " > " + name
			}
		}
		return name
	}
	for _, s := range c.spans {
		paths = append(paths, path(s))
	}
	slices.Sort(paths)
	return paths
}

func (c *collector) named(name string) *tracepb.Span {
	return c.spans[slices.IndexFunc(c.spans, func(s *tracepb.Span) bool { return s.Name == name })]
}

func attribute(s *tracepb.Span, key string) string {
	for _, kv := range s.Attributes {
		if kv.Key == key {
			return kv.Value.GetStringValue()
		}
	}
	return ""
}

type director struct{}

func (director) String() string { return "acme/small" }

func (director) Generate(context.Context, model.Request, func(string)) (model.Response, error) {
	return model.Response{
		Text:        `{"slots": {"password": "planted-spoken"}, "call": {"tool": "echo", "args": {"api_key": "planted-argument", "part": "sprocket"}}}`,
		InputTokens: 12, OutputTokens: 3,
	}, nil
}

const traced = `
env: {TOKEN: "${TOKEN}"}
journeys: {j: {checkpoints: [{id: a, slots: {password: {}}, on_enter: [look], mcps: [stock], tools: [fail]}]}}
mcps: {stock: {url: "${STOCK}", headers: {Authorization: "Bearer {{ env.TOKEN }}"}}}
tools:
  - {id: look, type: function, idempotent: true}
  - {id: fail, type: function, run_once: true}`

// traceACall plays one session across two workers, and returns its id.
func traceACall(t *testing.T) (r *rig, id string) {
	server := mcptest.Start(t, mcptest.Stateful, mcptest.Tools(0))
	r = newRig(t, map[string]string{"STOCK": server.URL, "TOKEN": "planted-header"})
	r.options.Director = director{}
	run := func() (stop func()) {
		sdkworker.PurgeStickyWorkflowCache()
		w := r.worker(traced)
		worker.Func(w, "look", func(ctx context.Context, _ worker.Call, _ struct{}) (map[string]any, error) {
			return map[string]any{"token": "planted-result", "traced": trace.SpanContextFromContext(ctx).IsValid()}, nil
		})
		worker.Func(w, "fail", func(context.Context, worker.Call, struct{}) (any, error) {
			return nil, &worker.StatusError{Status: 403, Message: "planted-result is no good"}
		})
		return r.run(w)
	}
	stop := run()
	s := r.start(nil)
	s.send(wire.Input{Kind: wire.KindUtterance, Text: "A sprocket. My password is planted-spoken."})
	stop()

	stop = run()
	s.call("fail", nil)
	s.send(wire.Input{Kind: wire.KindEnd})
	_, err := s.Result(r.ctx)
	require.NoError(t, err)
	stop()

	stop = run()
	s.data("fail") // a query replays the closed session
	stop()
	return r, s.ID()
}

var wholeCall = []string{
	"session book",
	"session book > turn end",
	"session book > turn start",
	"session book > turn start > execute_tool look",
	"session book > turn utterance",
	"session book > turn utterance",
	"session book > turn utterance > chat director",
	"session book > turn utterance > execute_tool echo",
	"session book > turn utterance > execute_tool fail",
}

func TestSpansReachACollectorAndLangfuse(t *testing.T) {
	otlp, langfuse := newCollector(t), newCollector(t)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", otlp.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=red")
	t.Setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
	t.Setenv("LANGFUSE_HOST", langfuse.URL+"/")
	t.Setenv("LANGFUSE_BASE_URL", "")
	t.Setenv("LANGFUSE_PUBLIC_KEY", "pk")
	t.Setenv("LANGFUSE_SECRET_KEY", "sk")
	_, id := traceACall(t)

	for _, c := range []*collector{otlp, langfuse} {
		require.Equal(t, wholeCall, c.tree())
		require.NotContains(t, c.raw, "planted")
	}
	require.Equal(t, []string{"/v1/traces", "red", ""}, []string{otlp.last.URL.Path, otlp.last.Header.Get("X-Team"), otlp.last.Header.Get("Authorization")})
	require.Equal(t, []string{"/api/public/otel/v1/traces", "", "Basic cGs6c2s=", "4"}, []string{
		langfuse.last.URL.Path, langfuse.last.Header.Get("X-Team"), langfuse.last.Header.Get("Authorization"), langfuse.last.Header.Get("X-Langfuse-Ingestion-Version"),
	})
	for _, s := range otlp.spans {
		require.Equal(t, id, attribute(s, "langfuse.session.id"))
	}
	require.Contains(t, otlp.raw, "A sprocket. My password is ***.")
	require.Equal(t, `{"token":"***","traced":true}`, attribute(otlp.named("execute_tool look"), "langfuse.observation.output"))
	require.Equal(t, "stock", attribute(otlp.named("execute_tool echo"), "offstage.tool.server"))
	require.Equal(t, "*** is no good", otlp.named("execute_tool fail").Status.Message)
	require.Equal(t, "small", attribute(otlp.named("chat director"), "gen_ai.request.model"))
	require.Equal(t, `{"input":12,"output":3}`, attribute(otlp.named("chat director"), "langfuse.observation.usage_details"))
	require.Equal(t, "hangup", attribute(otlp.named("session book"), "offstage.outcome"))
}

func TestAVerdictFromTheGatewayHasASpan(t *testing.T) {
	otlp := newCollector(t)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", otlp.URL)
	r := newRig(t, nil)
	stop := r.run(r.worker(`journeys: {j: {checkpoints: [{id: a, slots: {name: {}}}]}}`))
	s, words := r.start(nil), wire.Input{ID: "1", Kind: wire.KindUtterance, Text: "Ann", Judging: true}
	f, err := s.Foresee(r.ctx, wire.Foresee{Input: words})
	require.NoError(t, err)
	require.NoError(t, s.Judged(r.ctx, wire.Judged{ID: "1", At: f.Prompt.At, Model: "acme/small", Verdict: &wire.Verdict{}}))
	s.send(words)
	stop()
	require.Contains(t, otlp.tree(), "turn utterance > chat director")
	require.Equal(t, "small", attribute(otlp.named("chat director"), "gen_ai.request.model"))
}

func TestSpansHoldNoContentUnasked(t *testing.T) {
	c := newCollector(t)
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", c.URL+"/spans")
	traceACall(t)
	require.Equal(t, wholeCall, c.tree())
	require.NotContains(t, c.raw, "sprocket")
}

func TestASessionThatIsNotSampledHasNoSpans(t *testing.T) {
	c := newCollector(t)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", c.URL)
	t.Setenv("OTEL_TRACES_SAMPLER", "parentbased_always_off")
	traceACall(t)
	require.Empty(t, c.tree())
}

func TestADeadCollectorHoldsUpNothing(t *testing.T) {
	asked, release := make(chan struct{}, 100), make(chan struct{})
	dead := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked <- struct{}{}; <-release }))
	defer dead.Close()
	defer close(release)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", dead.URL)
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "1")
	t.Setenv("OTEL_BSP_MAX_QUEUE_SIZE", "2")
	// With these, anything that waited for the collector would hang the test.
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")
	t.Setenv("OTEL_BSP_EXPORT_TIMEOUT", "3600000")
	r := newRig(t, nil)
	stop := r.run(r.worker(quoting))
	s := r.start(nil)
	<-asked
	for range 10 {
		s.send(judged(wire.Verdict{}))
	}
	stop()
}
