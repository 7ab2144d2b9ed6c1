// Package metricstest lets a test read metrics as Prometheus would.
package metricstest

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/offstage/offstage/internal/cli/metrics"
)

// Page reports what Handler is told.
type Page struct {
	Handler client.MetricsHandler

	t    testing.TB
	page http.Handler
}

// New returns an empty Page.
func New(t testing.TB) *Page {
	handler, page, err := metrics.New(slog.Default())
	require.NoError(t, err)
	return &Page{Handler: handler, t: t, page: page}
}

// Text returns the page.
func (p *Page) Text() string {
	answer := httptest.NewRecorder()
	p.page.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}

// Await waits until there are series with that name and those labels, each "NAME=VALUE", and they add up to want.
func (p *Page) Await(want float64, name string, labels ...string) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(t *assert.CollectT) {
		var named []string
		sum, found := 0.0, false
		for line := range strings.Lines(p.Text()) {
			if !strings.HasPrefix(line, name+"{") && !strings.HasPrefix(line, name+" ") {
				continue
			}
			named = append(named, line)
			if !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(line, strings.Replace(label, "=", `="`, 1)+`"`) }) {
				value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
				sum, found = sum+value, true
			}
		}
		require.True(t, found && sum == want, "want %v of %s %v in:\n%s", want, name, labels, strings.Join(named, ""))
	}, 30*time.Second, 20*time.Millisecond)
}
