package tracing

import (
	"context"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"

	"github.com/offstage/offstage/internal/workflows"
)

// setOnly makes settings, each NAME=VALUE, the only ones about tracing.
func setOnly(t *testing.T, settings string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OTEL_") || strings.HasPrefix(name, "LANGFUSE_") {
			t.Setenv(name, "")
		}
	}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

func TestWhenItIsOff(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1 "
	for settings, warning := range map[string]string{
		"":                                     "",
		endpoint + "OTEL_SDK_DISABLED=true":    "",
		endpoint + "OTEL_TRACES_EXPORTER=none": "",
		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=http/json":              "it may be http/protobuf or grpc",
		"OTEL_EXPORTER_OTLP_ENDPOINT=127.0.0.1:4318":                    "must start with http",
		"OTEL_TRACES_EXPORTER=zipkin":                                   "it may be otlp or none",
		"LANGFUSE_PUBLIC_KEY=pk":                                        "set both",
		"LANGFUSE_PUBLIC_KEY=pk LANGFUSE_SECRET_KEY=sk LANGFUSE_HOST=x": "must start with http",
	} {
		setOnly(t, settings)
		var log strings.Builder
		tracer := FromEnv(slog.New(slog.NewTextHandler(&log, nil)))
		require.Nil(t, tracer, settings)
		require.Equal(t, warning == "", log.Len() == 0, settings)
		require.Contains(t, log.String(), warning)

		var flows workflows.Workflows
		tracer.Observe(&flows)
		require.Nil(t, flows.OnTurn)
	}
}

type grpcCollector struct {
	collectorpb.UnimplementedTraceServiceServer
	exports chan *collectorpb.ExportTraceServiceRequest
}

func (c grpcCollector) Export(_ context.Context, req *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	c.exports <- req
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

func TestGRPC(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, c := grpc.NewServer(), grpcCollector{exports: make(chan *collectorpb.ExportTraceServiceRequest, 1)}
	collectorpb.RegisterTraceServiceServer(server, c)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	setOnly(t, "OTEL_BSP_SCHEDULE_DELAY=1 OTEL_SERVICE_NAME=desk OTEL_EXPORTER_OTLP_PROTOCOL=grpc OTEL_EXPORTER_OTLP_ENDPOINT=http://"+listener.Addr().String())
	tracer := FromEnv(slog.Default())
	defer tracer.Close()
	tracer.closed(workflows.Closed{Ref: workflows.TurnRef{Session: "call-\xff", Playbook: "book", FirstRun: "run"}, Began: time.Now().Add(time.Hour)})
	select {
	case export := <-c.exports:
		require.Equal(t, "desk", export.ResourceSpans[0].Resource.Attributes[0].Value.GetStringValue())
		span := export.ResourceSpans[0].ScopeSpans[0].Spans[0]
		require.Equal(t, "session book", span.Name)
		require.LessOrEqual(t, span.StartTimeUnixNano, span.EndTimeUnixNano)
	case <-time.After(20 * time.Second):
		t.Fatal("no span arrived")
	}
}
