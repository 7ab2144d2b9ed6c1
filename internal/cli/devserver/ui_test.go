package devserver_test

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/cli/devserver"
)

func TestUIAndHTTPAPI(t *testing.T) {
	t.Parallel()
	s := start(t, devserver.Options{UI: true})
	beginCall(t, dial(t, s.Address(), ""))
	const call = "/api/v1/namespaces/default/workflows/call"
	ui, api := s.UIURL(), "http://"+s.HTTPAddress()

	for _, tc := range []struct {
		name, method, url, host, site, origin string
		status                                int
		body                                  string
	}{
		{name: "page", url: ui + "/namespaces/default/workflows", status: 200, body: "<html"},
		{name: "no news", url: ui + "/api/v1/settings", status: 200, body: `"DisableNewsFetch":true,"NotifyOnNewVersion":false`},
		{name: "history", url: ui + call + "/history", status: 200, body: "workflowExecutionSignaledEventAttributes"},
		{name: "as localhost", url: ui + call, host: "localhost:8233", status: 200, body: "OffstagePlaybook"},
		{name: "foreign host", url: ui + call, host: "example.com", status: 403, body: "localhost"},
		{name: "write", method: "POST", url: ui + call + "/signal/word", site: "same-origin", origin: ui, status: 200},
		{name: "write from another site", method: "POST", url: ui + call + "/signal/word", site: "cross-site", status: 403},
		{name: "API", url: api + call, status: 200, body: "OffstagePlaybook"},
		{name: "API write", method: "POST", url: api + call + "/signal/word", status: 200},
		{name: "API write from a page", method: "POST", url: api + call + "/signal/word", origin: "http://example.com", status: 403, body: "web pages"},
		{name: "API write from a sandboxed page", method: "POST", url: api + call + "/terminate", origin: "null", status: 403},
		{name: "API by a foreign host", url: api + call, host: "example.com:7243", status: 403},
	} {
		t.Run(tc.name, func(t *testing.T) {
			req, err := http.NewRequestWithContext(t.Context(), tc.method, tc.url, strings.NewReader("{}"))
			require.NoError(t, err)
			req.Host = tc.host
			req.Header.Set("Sec-Fetch-Site", tc.site)
			if tc.origin != "" {
				req.Header.Set("Origin", tc.origin)
			}
			resp, err := http.DefaultClient.Do(req)
			require.NoError(t, err)
			defer resp.Body.Close()
			body, err := io.ReadAll(resp.Body)
			require.NoError(t, err)
			require.Equal(t, tc.status, resp.StatusCode, "%s", body)
			require.Contains(t, string(body), tc.body)
		})
	}

	require.NoError(t, s.Stop())
	for _, address := range []string{s.Address(), s.HTTPAddress(), strings.TrimPrefix(ui, "http://")} {
		require.True(t, strings.HasPrefix(address, "127.0.0.1:"), address)
		l, err := net.Listen("tcp", address)
		require.NoError(t, err, "Stop frees the port")
		require.NoError(t, l.Close())
	}
}
