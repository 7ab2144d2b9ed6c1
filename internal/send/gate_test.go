package send

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGateIsPassedOnceThereIsAConnection(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		var requests atomic.Int32
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
		server.EnableHTTP2 = http2
		server.StartTLS()
		h := NewHTTP(nil)
		h.pool.dialer.TLSClientConfig.RootCAs = server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs

		risks := []Risk{Claimed, Safe, Safe, Write}
		for _, risk := range risks {
			for _, shut := range []error{nil, errors.New("too late")} {
				ctx := WithGate(t.Context(), func(context.Context) error { return shut })
				req, err := http.NewRequestWithContext(ctx, http.MethodPost, server.URL, nil)
				require.NoError(t, err)
				resp, sent, err := h.RoundTrip(req, risk)
				require.Equal(t, shut == nil, sent, err)
				if err == nil {
					require.Equal(t, http2, resp.ProtoMajor == 2)
					require.NoError(t, resp.Body.Close())
				}
			}
		}
		h.Close()
		server.Close()
		require.EqualValues(t, len(risks), requests.Load())
	}
}
