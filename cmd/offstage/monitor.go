package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/pflag"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/internal/cli/metrics"
	"github.com/offstage/offstage/worker"
)

// healthTimeout is short enough for a probe that waits 3 seconds to get its answer.
const healthTimeout = 2 * time.Second

// monitor is the port of --metrics-listen. Without the flag it serves nothing.
type monitor struct {
	address string
	metrics temporal.MetricsHandler
	page    http.Handler
	server  *pageServer
}

func addMonitorFlag(set *pflag.FlagSet) *monitor {
	m := &monitor{metrics: temporal.MetricsNopHandler}
	set.StringVar(&m.address, "metrics-listen", "", "serve Prometheus /metrics and /healthz on `HOST:PORT`")
	return m
}

// openMonitor takes m's port, and has the connection that is yet to be made report to it.
func (a *app) openMonitor(m *monitor, connect *connectFlags) (err error) {
	if m.address == "" {
		return nil
	}
	if m.metrics, m.page, err = metrics.New(a.log); err != nil {
		return err
	}
	connect.metrics = m.metrics
	m.server, err = listen(m.address, "--metrics-listen")
	return err
}

// serveMonitor begins to answer, and returns what the ready line should add.
func (a *app) serveMonitor(running context.Context, m *monitor, c *cluster) string {
	if m.server == nil {
		return ""
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", m.page)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if running.Err() != nil {
			http.Error(w, "stopping", http.StatusServiceUnavailable)
		} else if err := c.health(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	})
	m.server.serve(mux, a.log)
	return "; metrics at " + m.server.url + "/metrics"
}

func (m *monitor) close() {
	if m.server != nil {
		m.server.close()
	}
}

// health gives no cause, since anyone may ask.
func (c *cluster) health(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	if _, err := c.temporal.CheckHealth(ctx, &temporal.CheckHealthRequest{}); err != nil {
		return errors.New("cannot reach Temporal")
	}
	return nil
}

// checkModels logs and measures which of w's playbooks have no model, and returns what the ready line should add.
func (a *app) checkModels(w *worker.Worker, into temporal.MetricsHandler) string {
	var lacking []string
	for _, name := range w.Playbooks() {
		missing := 0.0
		if a.warnOfModel(w, name) {
			missing, lacking = 1, append(lacking, name)
		}
		into.WithTags(map[string]string{"playbook": name}).Gauge("offstage_model_missing").Update(missing)
	}
	if lacking == nil {
		return ""
	}
	return "; no model for " + strings.Join(lacking, ", ") + " (see the log)"
}

func (a *app) warnOfModel(w *worker.Worker, name string) (missing bool) {
	err := w.MissingModel(name)
	if err != nil {
		a.log.Warn("A playbook has no model; to give it one, use --model PROVIDER/NAME", "playbook", name, "reason", err)
	}
	return err != nil
}
