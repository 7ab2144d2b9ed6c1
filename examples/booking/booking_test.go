package booking_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/examples/booking"
	"github.com/offstage/offstage/internal/cli/scenario"
	"github.com/offstage/offstage/playbook"
)

func TestScenariosPassAndReachEverything(t *testing.T) {
	p, diagnostics := playbook.Parse("booking.yaml", []byte(booking.Playbook))
	require.Empty(t, diagnostics.String())
	paths, err := scenario.Find("scenarios")
	require.NoError(t, err)

	var events []wire.Event
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			s, err := scenario.Load(path)
			require.NoError(t, err)
			report, err := s.Run(t.Context())
			require.NoError(t, err)
			require.Empty(t, strings.Join(report.Differences, "\n"))
			events = append(events, report.Events...)
		})
	}
	require.Empty(t, scenario.Unreached(p, events))
}

// The demo's claim rests on this: a second request would be a second charge.
func TestBackendChargesEveryRequest(t *testing.T) {
	backend, token := booking.NewBackend(0), ""
	call := func(status int, method, path, body string) map[string]any {
		t.Helper()
		req, out := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
		req.Header = http.Header{"Authorization": {"Bearer " + token}, "Idempotency-Key": {"same"}}
		backend.ServeHTTP(out, req)
		require.Equal(t, status, out.Code, out.Body.String())
		var answer map[string]any
		require.NoError(t, json.Unmarshal(out.Body.Bytes(), &answer))
		return answer
	}
	call(http.StatusOK, "GET", "/healthz", "")
	call(http.StatusUnauthorized, "POST", "/charges", `{}`)
	call(http.StatusForbidden, "POST", "/token", `{"client_secret": "wrong"}`)
	token = call(http.StatusOK, "POST", "/token", `{"client_secret": "sample-client-secret"}`)["access_token"].(string)
	call(http.StatusBadRequest, "POST", "/holds", `{"party": "two"}`)
	call(http.StatusCreated, "POST", "/holds", `{"party": 2, "time": "18:00"}`)
	call(http.StatusCreated, "POST", "/charges", `{"hold": "H1", "amount": 20}`)
	call(http.StatusCreated, "POST", "/charges", `{"hold": "H1", "amount": 20}`)
	call(http.StatusOK, "POST", "/charges/C2/refund", "")
	call(http.StatusPaymentRequired, "PUT", "/holds/H1/booking", `{"charge": "C2"}`)
	call(http.StatusOK, "DELETE", "/holds/H1", "")
	call(http.StatusUnprocessableEntity, "POST", "/charges", `{"hold": "H1", "amount": 20}`)
	require.Equal(t, []booking.Charge{{ID: "C1", Hold: "H1", Amount: 20}, {ID: "C2", Hold: "H1", Amount: 20, Refunded: true}}, backend.Ledger())
}
