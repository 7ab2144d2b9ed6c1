package console

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGuard(t *testing.T) {
	const own, data = "http://127.0.0.1:8080", apiPath + "/cluster"
	type headers map[string]string
	for name, c := range map[string]struct {
		method, url, peer, pass string
		headers                 headers
		want                    int
	}{
		"the page":                  {url: own + "/", want: 200},
		"a link from another site":  {url: "http://localhost:8080/", headers: headers{"Sec-Fetch-Site": "cross-site"}, want: 200},
		"its own read":              {url: own + data, headers: headers{"Sec-Fetch-Site": "same-origin"}, want: 200},
		"a name that was rebound":   {url: "http://rebound.test:8080" + data, headers: headers{"Sec-Fetch-Site": "same-origin"}, want: 403},
		"the page by such a name":   {url: "http://localhost.rebound.test/", want: 403},
		"another machine":           {url: own + data, peer: "192.0.2.1:5000", want: 403},
		"another site's read":       {url: own + data, headers: headers{"Sec-Fetch-Site": "cross-site"}, want: 403},
		"another site's write":      {method: "POST", url: own + apiPath + "/try", headers: headers{"Origin": "https://other.test"}, want: 403},
		"another port's write":      {method: "POST", url: own + apiPath + "/try", headers: headers{"Origin": "http://127.0.0.1:3000"}, want: 403},
		"another port's fetch of /": {url: own + "/", headers: headers{"Origin": "http://127.0.0.1:3000"}, want: 403},
		"a sandboxed page":          {method: "POST", url: own + apiPath + "/try", headers: headers{"Origin": "null"}, want: 403},
		"the page, with no pass":    {url: own + "/console/app.js", pass: "P", want: 200},
		"data, with no pass":        {url: own + data, pass: "P", want: 401},
		"an escaped path":           {url: own + "/console/%61pi/cluster", pass: "P", want: 401},
		"data, with a wrong pass":   {url: own + data, pass: "P", headers: headers{passHeader: "Q"}, want: 401},
		"data, with the pass":       {url: own + data, pass: "P", headers: headers{passHeader: "P"}, want: 200},
		"a call, with no key":       {method: "POST", url: own + apiPath + "/try", headers: headers{"Origin": own}, want: 409},
	} {
		r, w := httptest.NewRequest(cmp.Or(c.method, http.MethodGet), c.url, strings.NewReader("{}")), httptest.NewRecorder()
		r.RemoteAddr = cmp.Or(c.peer, "127.0.0.1:5000")
		for header, value := range c.headers {
			r.Header.Set(header, value)
		}
		New(Options{Pass: c.pass}).ServeHTTP(w, r)
		assert.Equal(t, c.want, w.Code, name)
		assert.Contains(t, w.Header().Get("Content-Security-Policy"), "frame-ancestors 'none'", name)
		assert.Empty(t, w.Header().Get("Access-Control-Allow-Origin"), name)
	}
}
