// Package tracing sends a worker's sessions to OpenTelemetry collectors and to
// Langfuse, as spans for each session, turn, tool call and model call.
//
// The ids of a session's trace, its span and its turns' spans are derived from
// its first run id. Any worker can thus add to the trace, with nothing stored.
package tracing

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/internal/send"
)

// flushTimeout is how long a stopping worker waits for its collectors.
const flushTimeout = 1500 * time.Millisecond

// Tracer makes the spans. A nil Tracer is off.
type Tracer struct {
	tracer     trace.Tracer
	processors []sdktrace.SpanProcessor
	// content adds what was said, and tools' requests and data.
	content bool
}

// FromEnv returns a Tracer for the destinations that the process's environment
// names, or nil if it names none. One that is set up wrongly costs a warning.
func FromEnv(log *slog.Logger) *Tracer {
	if isTrue("OTEL_SDK_DISABLED") {
		return nil
	}
	t := &Tracer{content: isTrue("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")}
	var options []sdktrace.TracerProviderOption
	for name, open := range map[string]func() (sdktrace.SpanExporter, error){"OTLP": openOTLP, "Langfuse": openLangfuse} {
		switch exporter, err := open(); {
		case err != nil:
			log.Warn("Spans will not be sent", "to", name, "error", err)
		case exporter != nil:
			// It drops spans, and never blocks, when its queue is full.
			processor := sdktrace.NewBatchSpanProcessor(&reporting{SpanExporter: exporter, log: log.With("to", name)})
			t.processors, options = append(t.processors, processor), append(options, sdktrace.WithSpanProcessor(processor))
		}
	}
	if len(options) == 0 {
		return nil
	}
	service, _ := resource.Merge(resource.NewSchemaless(attribute.String("service.name", "offstage")), resource.Environment()) // neither has a schema
	options = append(options, sdktrace.WithResource(service), sdktrace.WithIDGenerator(derivedIDs{}))
	t.tracer = sdktrace.NewTracerProvider(options...).Tracer("github.com/offstage/offstage")
	return t
}

// Close sends what is queued, and gives up on a collector that is slow to take it.
func (t *Tracer) Close() {
	if t == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	var all sync.WaitGroup
	for _, processor := range t.processors {
		all.Go(func() { _ = processor.Shutdown(ctx) }) // spans are not worth holding up a deploy
	}
	all.Wait()
}

func isTrue(variable string) bool { return strings.EqualFold(os.Getenv(variable), "true") }

// openOTLP leaves the address, headers and TLS to the exporters, which read them themselves.
func openOTLP() (sdktrace.SpanExporter, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	exporter, endpoint, protocol := os.Getenv("OTEL_TRACES_EXPORTER"), setting("ENDPOINT"), setting("PROTOCOL")
	switch {
	case exporter == "none", exporter == "" && endpoint == "":
		return nil, nil
	case exporter != "" && exporter != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q; it may be otlp or none", exporter)
	case endpoint != "" && !isWebAddress(endpoint):
		return nil, errors.New("the OTLP endpoint must start with http:// or https://")
	case protocol == "grpc":
		return otlptracegrpc.New(context.Background())
	case protocol == "", protocol == "http/protobuf":
		return otlptracehttp.New(context.Background())
	}
	return nil, fmt.Errorf("the OTLP protocol is %q; it may be http/protobuf or grpc", protocol)
}

func openLangfuse() (sdktrace.SpanExporter, error) {
	public, private := os.Getenv("LANGFUSE_PUBLIC_KEY"), os.Getenv("LANGFUSE_SECRET_KEY")
	base := cmp.Or(os.Getenv("LANGFUSE_BASE_URL"), os.Getenv("LANGFUSE_HOST"), "https://cloud.langfuse.com")
	switch {
	case public == "" && private == "":
		return nil, nil
	case public == "" || private == "":
		return nil, errors.New("set both LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY")
	case !isWebAddress(base):
		return nil, errors.New("LANGFUSE_BASE_URL must start with http:// or https://")
	}
	return otlptracehttp.New(context.Background(),
		otlptracehttp.WithEndpointURL(strings.TrimRight(base, "/")+"/api/public/otel/v1/traces"),
		// These replace OTEL_EXPORTER_OTLP_HEADERS, which are another collector's.
		otlptracehttp.WithHeaders(map[string]string{
			"Authorization":                "Basic " + base64.StdEncoding.EncodeToString([]byte(public+":"+private)),
			"x-langfuse-ingestion-version": "4",
		}))
}

func isWebAddress(address string) bool {
	u, err := url.Parse(address)
	return err == nil && send.OnTheWeb(u)
}

// reporting logs an outage once, where the SDK would print each failure.
type reporting struct {
	sdktrace.SpanExporter
	log     *slog.Logger
	failing atomic.Bool
}

func (r *reporting) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	err := r.SpanExporter.ExportSpans(ctx, spans)
	if was := r.failing.Swap(err != nil); err != nil && !was {
		r.log.Warn("Spans are being dropped; sessions are not affected", "error", new(secret.Set).Text(err.Error()))
	}
	return nil
}
