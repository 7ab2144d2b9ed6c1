package booking_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/examples/booking"
)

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

	call(http.StatusCreated, "POST", "/holds", `{"party": 7, "time": "18:00"}`)
	call(http.StatusGatewayTimeout, "POST", "/charges", `{"hold": "H2", "amount": 70}`)
	require.Equal(t, booking.Charge{ID: "C3", Hold: "H2", Amount: 70}, backend.Ledger()[2])
}
