package workflows_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"

	"github.com/offstage/offstage/internal/testkit/testserver"
)

// relay stands between a worker and Temporal. It passes a request on by calling send.
type relay func(ctx context.Context, request any, send func() error) error

func (r *rig) dial(by relay, codecs ...converter.PayloadCodec) temporal.Client {
	intercept := func(ctx context.Context, method string, request, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		return by(ctx, request, func() error { return invoke(ctx, method, request, reply, cc, opts...) })
	}
	c, err := temporal.Dial(temporal.Options{
		HostPort: testserver.Address(r.T), Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
		DataConverter:     converter.NewCodecDataConverter(converter.GetDefaultDataConverter(), codecs...),
		ConnectionOptions: temporal.ConnectionOptions{DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(intercept)}},
	})
	require.NoError(r, err)
	r.Cleanup(c.Close)
	return c
}

// through connects by way of a function that sees each request first, and may refuse it.
func (r *rig) through(see func(ctx context.Context, request any) error) temporal.Client {
	return r.dial(func(ctx context.Context, request any, send func() error) error {
		if err := see(ctx, request); err != nil {
			return err
		}
		return send()
	})
}

// gate holds up the worker's requests of one type while it is shut.
type gate[Request any] struct {
	shut    atomic.Bool
	waiting atomic.Int32
}

func (g *gate[Request]) see(ctx context.Context, request any) error {
	if _, ok := request.(Request); !ok {
		return nil
	}
	g.waiting.Add(1)
	defer g.waiting.Add(-1)
	for g.shut.Load() && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	return ctx.Err()
}
