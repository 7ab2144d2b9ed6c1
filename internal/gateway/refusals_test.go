package gateway_test

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"
	"google.golang.org/grpc"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/internal/gateway"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

func TestEveryRefusalIsAnErrorObject(t *testing.T) {
	r := newRig(t, setup{})
	r.refuses(`404 "code":"route_not_found"`, http.MethodGet, "/v1/nothing", "")
	r.refuses(`405 "code":"method_not_allowed"`, http.MethodGet, "/v1/chat/completions", "")
	r.refuses(`400 "message":"the body has`, http.MethodPost, "/v1/chat/completions", "[]")
	for _, id := range []string{".", ".."} {
		r.refuses("400 no URL", http.MethodPost, "/v1/sessions", `{"playbook": "shop", "id": "`+id+`"}`)
		r.refuses("400 no URL", http.MethodPost, "/v1/chat/completions", `{"model": "shop", "user": "`+id+`"}`)
	}
}

func TestAnOutageIsNotBlamedOnTheWorkers(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	var line atomic.Pointer[net.Conn]
	dial := grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
		if down.Load() {
			return nil, net.ErrClosed
		}
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		line.Store(&conn)
		return conn, err
	})
	quiet := slog.New(slog.DiscardHandler)
	connection, err := temporal.Dial(temporal.Options{
		HostPort: testserver.Address(t), Logger: quiet, ConnectionOptions: temporal.ConnectionOptions{DialOptions: []grpc.DialOption{dial}},
	})
	require.NoError(t, err)
	defer connection.Close()
	sessions, err := client.New(connection, client.Options{})
	require.NoError(t, err)
	server := httptest.NewServer(gateway.New(gateway.Options{Client: sessions, Timeout: time.Second, Logger: quiet}))
	defer server.Close()

	down.Store(true)
	require.NoError(t, (*line.Load()).Close())
	r := &rig{t: t, replicas: [2]string{server.URL, server.URL}}
	r.refuses("502 cannot reach Temporal", http.MethodGet, "/v1/sessions/any", "")
}
