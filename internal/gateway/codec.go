package gateway

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"net/http"

	"github.com/offstage/offstage/internal/local"
)

// CodecPath is where the Temporal UI, which cannot send a bearer token, finds the codec. With
// an API key, the path holds a hash of it that opens the codec and no other route.
func CodecPath(apiKey string) string {
	if apiKey == "" {
		return "/codec"
	}
	return "/codec/" + codecPass(apiKey)
}

// codecPass is also computed in docker-compose.yml.
func codecPass(apiKey string) string {
	sum := sha256.Sum256([]byte("offstage codec " + apiKey))
	return hex.EncodeToString(sum[:])
}

func (g *gateway) hasCodecPass(r *http.Request) bool {
	return g.APIKey != "" && subtle.ConstantTimeCompare([]byte(r.PathValue("pass")), []byte(codecPass(g.APIKey))) == 1
}

// codec lets in a page of another origin, which the UI is. No cookie counts, so
// the page must itself have the key, or else be on this machine.
func (g *gateway) codec() http.HandlerFunc {
	guarded := g.guard(g.Codec)
	return func(w http.ResponseWriter, r *http.Request) {
		if g.APIKey != "" || local.Request(r) {
			w.Header().Set("Access-Control-Allow-Origin", "*")
			w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, X-Namespace")
			w.Header().Set("Access-Control-Max-Age", "7200") // a page makes a request for each payload
		}
		switch {
		case r.Method == http.MethodOptions:
			w.WriteHeader(http.StatusNoContent)
		case g.hasCodecPass(r):
			g.Codec.ServeHTTP(w, r)
		default:
			guarded(w, r)
		}
	}
}

func (g *gateway) routeCodec(mux *http.ServeMux) {
	if g.Codec == nil {
		return
	}
	for _, path := range []string{"/codec/encode", "/codec/decode", "/codec/{pass}/encode", "/codec/{pass}/decode"} {
		mux.Handle("POST "+path, g.counted(mux, g.codec()))
		mux.Handle("OPTIONS "+path, g.codec())
	}
}
