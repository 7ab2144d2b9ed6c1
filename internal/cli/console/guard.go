package console

import (
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/offstage/offstage/internal/local"
)

const passHeader = "X-Console-Pass"

// policy lets a page load and reach nothing but the console. Trusted types make it an error to parse any text as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func (c *console) guard(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy":      policy,
			"X-Content-Type-Options":       "nosniff",
			"X-Frame-Options":              "DENY",
			"Referrer-Policy":              "no-referrer",
			"Cross-Origin-Resource-Policy": "same-origin",
			"Cross-Origin-Opener-Policy":   "same-origin",
			"Cache-Control":                "no-store",
		} {
			w.Header().Set(name, value)
		}
		if err := c.admit(r); err != nil {
			c.fail(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	}
}

func (c *console) admit(r *http.Request) error {
	if !local.Request(r) {
		return refuse(http.StatusForbidden, "the console answers only requests for localhost, from localhost")
	}
	// Any site may link to the page. All else is checked as a write would be, since reads hold callers' words.
	asWrite := *r
	asWrite.Method = http.MethodPost
	linked := r.URL.Path == "/" && r.Header.Get("Origin") == ""
	if !linked && new(http.CrossOriginProtection).Check(&asWrite) != nil {
		return refuse(http.StatusForbidden, "the console answers only its own pages")
	}
	if c.Pass != "" && strings.HasPrefix(r.URL.Path, apiPath) && subtle.ConstantTimeCompare([]byte(r.Header.Get(passHeader)), []byte(c.Pass)) != 1 {
		return refuse(http.StatusUnauthorized, "This gateway has an API key, so open the console by the link that `offstage dev` printed.")
	}
	return nil
}
