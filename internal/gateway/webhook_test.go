package gateway_test

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/gateway"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

const linkBook = `
env: {API: "${API}"}
journeys: {j: {checkpoints: [{id: wait, on_enter: [link]}]}}
tools:
  - {id: link, method: POST, url: "{{ env.API }}/links", form: {notify: "{{ session.webhook_url }}"}, store_response_as: link}
pipelines: [{id: again, steps: [{tool: link}]}]
handlers: [{id: again, on: webhook.again, pipeline: again}]
`

func TestASessionsWebhookURL(t *testing.T) {
	t.Parallel()
	given := make(chan string, 8)
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		given <- req.PostFormValue("notify")
		_, _ = io.WriteString(w, req.PostFormValue("notify"))
	}))
	defer backend.Close()
	queue, key, quiet := testserver.TaskQueue(t), worker.NewKey(), slog.New(slog.DiscardHandler)
	c, err := client.New(testserver.Client(t), client.Options{TaskQueue: queue, Key: key})
	require.NoError(t, err)
	front := httptest.NewServer(gateway.New(gateway.Options{Client: c, APIKey: "sample-api-key", Logger: quiet}))
	defer front.Close()
	book, _ := playbook.Parse("link.yaml", []byte(linkBook))
	load := func(key, publicURL string) (*worker.Worker, error) {
		env := map[string]string{"API": backend.URL, wire.PublicURLEnv: publicURL}
		w, err := worker.New(testserver.Client(t), worker.Options{
			TaskQueue: queue, Key: key, Logger: quiet, StopTimeout: time.Second, LookupEnv: func(name string) (string, bool) { return env[name], true },
		})
		require.NoError(t, err)
		return w, w.Load("link", book)
	}
	run := func(key string) *worker.Worker {
		w, err := load(key, front.URL+"/v1/")
		require.NoError(t, err)
		require.NoError(t, w.Start())
		return w
	}
	const form = "application/x-www-form-urlencoded"
	deliver := func(url, contentType, body string, header ...string) int {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
		require.NoError(t, err)
		if req.Header.Set("Content-Type", contentType); header != nil {
			req.Header.Set(header[0], header[1])
		}
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		defer resp.Body.Close()
		return resp.StatusCode
	}

	_, err = load(key, "")
	require.ErrorContains(t, err, wire.PublicURLEnv)
	w := run(key)
	var urls []string
	for _, id := range []string{queue + "/a b", queue + "-other"} {
		_, err = c.Start(t.Context(), id, "link", nil)
		require.NoError(t, err)
		urls = append(urls, <-given)
	}
	s, url := c.Session(queue+"/a b"), urls[0]
	token := url[strings.LastIndex(url, "/"):]
	assert.Equal(t, http.StatusNotFound, deliver(urls[1][:len(urls[1])-len(token)]+token+"/paid", form, "a=1"), "the token is for one session")
	assert.Equal(t, http.StatusNotFound, deliver(url+"A/paid", form, "a=1"))
	assert.Equal(t, http.StatusBadRequest, deliver(url+"/paid", form, `{"a": `))

	w.Stop()
	for range 2 { // with no worker up
		assert.Equal(t, http.StatusOK, deliver(url+"/paid", form, "id=P1&card[brand]=caf%C3%A9"))
		assert.Equal(t, http.StatusOK, deliver(url+"/paid", form, "id=P1&status=paid"))
		assert.Equal(t, http.StatusOK, deliver(url+"/paid", "application/json", `{"n":1}`, "Webhook-Id", "msg_1"))
		assert.Equal(t, http.StatusOK, deliver(url+"/paid", form, "id=P2"))
	}
	defer run(worker.NewKey() + "," + key).Stop()
	_, err = s.Settled(t.Context())
	require.NoError(t, err)
	var payloads []string
	for e, err := range s.AllEvents(t.Context(), 0) {
		require.NoError(t, err)
		shown, _ := json.Marshal(e)
		assert.NotContains(t, string(shown), token[1:])
		if e.Type == wire.EventExternal {
			payloads = append(payloads, string(e.Payload))
		}
	}
	assert.Equal(t, []string{`{"id":"P1","card":{"brand":"café"}}`, `{"id":"P1","status":"paid"}`, `{"n":1}`, `{"id":"P2"}`, `{"id":"P2"}`}, payloads)

	_, err = s.Reset(t.Context(), client.ResetOptions{FromStart: true})
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, deliver(url+"/again", form, ""))
	assert.Equal(t, url, <-given, "after a new key and a reset")
}
