package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/internal/gateway"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
	"github.com/offstage/offstage/internal/testkit/metricstest"
)

// monitored puts one gateway, whose metrics and log can be read, in place of the rig's two.
func (r *rig) monitored(m model.Model) (page *metricstest.Page, log func() string) {
	page = metricstest.New(r.t)
	file, err := os.Create(filepath.Join(r.t.TempDir(), "log"))
	require.NoError(r.t, err)
	r.t.Cleanup(func() { file.Close() })
	server := httptest.NewServer(gateway.New(gateway.Options{
		Client: r.client, Talker: talker.New(talker.Options{Model: m}), Metrics: page.Handler, Logger: slog.New(slog.NewTextHandler(file, nil)),
	}))
	r.t.Cleanup(server.Close)
	r.replicas = [2]string{server.URL, server.URL}
	return page, func() string {
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
}

func TestATalkersOutageIsLoggedOnceAndCounted(t *testing.T) {
	var down atomic.Bool
	r := newRig(t, setup{script: func(fakemodel.Request) fakemodel.Reply {
		if down.Load() {
			return fakemodel.Reply{Status: http.StatusUnauthorized}
		}
		return fakemodel.Reply{Text: "Hello."}
	}})
	page, log := r.monitored(r.fake.Model(model.OpenAI))
	c := r.call()
	c = c.played(c.must()).says("my own words")
	down.Store(true)
	require.Equal(t, talker.DefaultApology, c.must())
	down.Store(false)
	require.Equal(t, "Hello.", c.must())

	for _, outcome := range []string{"failed", "ok"} {
		page.Await(1, "offstage_model_calls_total", "playbook=shop", "role=talker", "model=openai/fake", "outcome="+outcome)
	}
	page.Await(1, "offstage_gateway_degraded_replies_total", "playbook=shop", "via=chat")
	page.Await(3, "offstage_gateway_first_word_seconds_count", "playbook=shop", "via=chat")
	page.Await(3, "offstage_gateway_requests_total", "status=200")
	require.Regexp(t, `^[^\n]*level=WARN msg="A model failed" session=`+r.id+` playbook=shop role=talker model=openai/fake outcome=failed .*401[^\n]*\n$`, log())
	require.NotContains(t, page.Text(), r.id)
	require.NotContains(t, page.Text()+log(), "my own words")
}

func TestLiveConnectionsAndAMissingTalkerAreCounted(t *testing.T) {
	r := newRig(t, setup{})
	page, log := r.monitored(nil)
	l := r.live()
	require.Equal(t, greeting, l.hears())
	page.Await(1, "offstage_gateway_live_connections")
	page.Await(1, "offstage_gateway_first_word_seconds_count", "playbook=shop", "via=live")

	l.says("hello")
	page.Await(1, "offstage_model_calls_total", "playbook=shop", "outcome=no_model")
	r.until("it is logged", func() bool { return strings.Contains(log(), "outcome=no_model") })
	require.NoError(t, l.conn.CloseNow())
	page.Await(0, "offstage_gateway_live_connections")
	page.Await(1, "offstage_gateway_requests_total", "route=GET /v1/sessions/{id}/live", "status=101")
}

func TestARequestChoosesNoLabel(t *testing.T) {
	r := newRig(t, setup{})
	page, _ := r.monitored(nil)
	r.refuses("404 route_not_found", http.MethodGet, "/v1/chosen", "")
	r.refuses("404 session_not_found", http.MethodGet, "/v1/sessions/chosen", "")
	r.refuses("404 route_not_found", http.MethodGet, "/v1//chosen/../chosen", "")
	r.refuses("400 bad_input", http.MethodPost, "/v1/chat/completions", `{"model": "chosen", "user": ".."}`)
	page.Await(2, "offstage_gateway_requests_total", "route=other", "status=404")
	page.Await(1, "offstage_gateway_requests_total", "route=GET /v1/sessions/{id}", "status=404")
	page.Await(1, "offstage_gateway_requests_total", "route=POST /v1/chat/completions", "status=400")
	require.NotContains(t, page.Text(), "chosen")
}

func TestACallerWhoLeavesIsNoServerError(t *testing.T) {
	r := newRig(t, setup{})
	page := metricstest.New(t)
	ctx, leave := context.WithCancel(t.Context())
	leave()
	req := httptest.NewRequestWithContext(ctx, http.MethodGet, "/v1/sessions/"+r.id, nil)
	req.Header.Set("Authorization", "Bearer sesame")
	gateway.New(gateway.Options{Client: r.client, APIKey: "sesame", Metrics: page.Handler}).ServeHTTP(httptest.NewRecorder(), req)
	page.Await(1, "offstage_gateway_requests_total", "status=499")
}

func TestHealthNeedsNoKey(t *testing.T) {
	for want, health := range map[int]error{http.StatusOK: nil, http.StatusServiceUnavailable: errors.New("down")} {
		answer := httptest.NewRecorder()
		gateway.New(gateway.Options{APIKey: "sesame", Health: func(context.Context) error { return health }}).
			ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/healthz", nil))
		require.Equal(t, want, answer.Code, fmt.Sprint(answer.Body))
	}
}
