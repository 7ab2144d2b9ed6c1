package codec

import (
	"context"
	"net/http"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/proxy"
	"go.temporal.io/sdk/converter"
	"google.golang.org/grpc"

	"github.com/offstage/offstage/client/wire"
)

// keepSealed is the header by which offstage's own commands get real payloads, and
// not masked ones, from a codec endpoint that turns out to be a gateway.
const keepSealed = "X-Offstage-Keep-Sealed"

// Remote is a user's codec server, called as Temporal's CLI calls it.
func Remote(endpoint, namespace string, header http.Header) converter.PayloadCodec {
	return converter.NewRemotePayloadCodec(converter.RemotePayloadCodecOptions{
		Endpoint: strings.TrimSuffix(strings.ReplaceAll(endpoint, "{namespace}", namespace), "/"),
		Client:   http.Client{Timeout: 10 * time.Second},
		ModifyRequest: func(r *http.Request) error {
			r.Header.Set("X-Namespace", namespace)
			r.Header.Set(keepSealed, "true")
			for name, values := range header {
				r.Header[name] = values
			}
			return nil
		},
	})
}

// Interceptor applies a codec to a connection. An outage of the codec then fails a request,
// which is retried. In a data converter it would make a workflow drop a signal.
//
// Claims are left alone. They are sealed, and a worker whose client has the codec
// as its data converter must be able to read them without it.
func Interceptor(c converter.PayloadCodec) grpc.UnaryClientInterceptor {
	apply, _ := converter.NewPayloadCodecGRPCClientInterceptor(converter.PayloadCodecGRPCClientInterceptorOptions{ // it has no cause to fail
		Codecs: []converter.PayloadCodec{c},
	})
	return func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if strings.HasPrefix(workflowID(req), wire.ClaimIDPrefix) {
			return invoke(ctx, method, req, reply, cc, options...)
		}
		return apply(ctx, method, req, reply, cc, invoke, options...)
	}
}

func workflowID(req any) string {
	switch req := req.(type) {
	case interface{ GetWorkflowId() string }:
		return req.GetWorkflowId()
	case interface {
		GetWorkflowExecution() *commonpb.WorkflowExecution
	}:
		return req.GetWorkflowExecution().GetWorkflowId()
	}
	return ""
}

// Decode applies a codec to a history that was downloaded without it.
func Decode(ctx context.Context, c converter.PayloadCodec, history *historypb.History) error {
	return proxy.VisitPayloads(ctx, history, proxy.VisitPayloadsOptions{
		SkipSearchAttributes: true,
		Visitor: func(_ *proxy.VisitPayloadsContext, payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
			return c.Decode(payloads)
		},
	})
}
