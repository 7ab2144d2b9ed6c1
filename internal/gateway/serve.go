package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/offstage/offstage/internal/local"
)

// drainTimeout is how long replies that are under way get to finish.
const drainTimeout = 20 * time.Second

// Listen opens the gateway's port. With no API key the address must be loopback.
func Listen(address, apiKey string) (net.Listener, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, fmt.Errorf("the gateway's address must be HOST:PORT: %w", err)
	}
	if apiKey == "" && !local.Host(address) {
		return nil, fmt.Errorf("set %s to listen on %s; without it the gateway listens only on loopback", APIKeyEnv, address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s for the gateway: %w", address, cmp.Or(errors.Unwrap(err), err))
	}
	return listener, nil
}

// Serve runs a gateway until ctx ends, then lets its replies finish.
func Serve(ctx context.Context, listener net.Listener, o Options) error {
	// There is no WriteTimeout, which would cut streams; each write has a deadline.
	server := &http.Server{
		Handler:           New(o),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		BaseContext: func(net.Listener) context.Context {
			return context.WithValue(context.Background(), stoppingKey{}, ctx)
		},
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve the gateway: %w", err)
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(draining); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

type stoppingKey struct{}

// untilStopping returns a context that also ends when the server begins to stop,
// for a connection that would outlast any wait.
func untilStopping(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if server, ok := ctx.Value(stoppingKey{}).(context.Context); ok {
		forget := context.AfterFunc(server, cancel)
		context.AfterFunc(ctx, func() { forget() })
	}
	return ctx, cancel
}
