package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/offstage/offstage/internal/gateway"
)

func TestAWorkerWithNoModelSaysSo(t *testing.T) {
	s := newShell(t)
	fixed := s.write("fixed.yaml", "journeys: {j: {checkpoints: [{id: end, terminal: true}]}}")
	w := s.worker(s.write("greeting.yaml", greeter("Hi")), fixed, "--metrics-listen", "127.0.0.1:0")
	require.Contains(t, w.stdout.String(), "; no model for greeting (see the log); metrics at ")
	require.Regexp(t, `level=WARN msg="A playbook has no model.* playbook=greeting .*its own verdict`, w.stderr.String())
	_, page := get(t, w.stdout.await(t, `http://\S+/metrics`))
	require.Contains(t, page, `offstage_model_missing{playbook="greeting"} 1`)
	require.Contains(t, page, `offstage_model_missing{playbook="fixed"} 0`)
}

func TestTheGatewaysHealthFollowsTemporal(t *testing.T) {
	s := newShell(t)
	proxy := startProxy(s, nil)
	g := s.with("TEMPORAL_ADDRESS", proxy.address).with(gateway.APIKeyEnv, "sesame").
		serve("serve", "--listen", "127.0.0.1:0", "--tls-ca-path", proxy.ca, "--metrics-listen", "127.0.0.1:0")
	front, metrics := g.stdout.await(t, `(http://\S+)/v1`), g.stdout.await(t, `http://\S+/metrics`)

	status, _ := get(t, front+"/metrics")
	require.Equal(t, http.StatusUnauthorized, status, "the public port has no metrics")
	_, page := get(t, metrics)
	require.Contains(t, page, "offstage_gateway_live_connections 0")

	for _, c := range []struct {
		temporal codes.Code
		want     int
	}{{codes.OK, http.StatusOK}, {codes.Unavailable, http.StatusServiceUnavailable}, {codes.OK, http.StatusOK}} {
		proxy.refuse(func(*http.Request) codes.Code { return c.temporal })
		for _, base := range []string{front, strings.TrimSuffix(metrics, "/metrics")} {
			status, body := get(t, base+"/healthz")
			require.Equal(t, c.want, status, body)
		}
	}
}
