package gateway

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/offstage/offstage/internal/local"
)

// guard lets through those who have the key. With no key it lets through this
// machine, but not a web page that is open on it.
func (g *gateway) guard(next http.Handler) http.HandlerFunc {
	want := sha256.Sum256([]byte(g.APIKey))
	return g.handler(func(w http.ResponseWriter, r *http.Request) error {
		if g.APIKey != "" {
			scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
			got := sha256.Sum256([]byte(strings.TrimSpace(token)))
			if subtle.ConstantTimeCompare(got[:], want[:]) != 1 || !strings.EqualFold(scheme, "Bearer") {
				w.Header().Set("WWW-Authenticate", "Bearer")
				return refuse(http.StatusUnauthorized, "invalid_api_key", "send the gateway's API key as a bearer token")
			}
		} else if !local.Request(r) {
			return refuse(http.StatusForbidden, "not_local", "without %s the gateway answers only requests for localhost, from localhost", APIKeyEnv)
		}
		next.ServeHTTP(w, r)
		return nil
	})
}
