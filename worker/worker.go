// Package worker runs sessions: it wires playbooks, tools and models to a
// Temporal client.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/offstage/offstage/activities"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/model/provider"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/seal"
	"github.com/offstage/offstage/internal/snapshot"
	"github.com/offstage/offstage/internal/tracing"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/workflows"
)

// Options configures a Worker. The zero value reads its key from OFFSTAGE_KEY.
type Options struct {
	// TaskQueue is "offstage" by default.
	TaskQueue string
	// Key is a comma-separated list of keys, the first of which seals. Empty
	// means the value of OFFSTAGE_KEY.
	Key string
	// LookupEnv expands ${VAR} in playbooks. Nil means os.LookupEnv.
	LookupEnv func(name string) (string, bool)
	// Director judges the utterances that come without a verdict. Nil means the
	// model that the playbook names.
	Director model.Model
	// AgentModel, if set, stands in for every model that agent files name.
	AgentModel model.Model
	// OpenModel returns a model that a file names. Nil means provider.Open.
	OpenModel func(model.Spec) (model.Model, error)
	// StopTimeout is how long Stop lets running tools finish; a minute by default.
	StopTimeout time.Duration
	// Logger takes warnings about playbooks and the namespace. Nil means slog.Default.
	Logger *slog.Logger
}

// Worker runs the sessions of one task queue.
type Worker struct {
	client    client.Client
	options   Options
	temporal  worker.Worker
	library   *activities.Library
	flights   *activities.Flights
	http      *activities.HTTP
	functions *activities.Functions
	plugins   *activities.Plugins
	// failed takes the error that Temporal's worker cannot recover from.
	failed   chan error
	mcp      *activities.MCP
	mcpHooks mcpHooks
	tracer   *tracing.Tracer // nil when tracing is off

	mu         sync.Mutex
	loaded     map[string]loaded
	signatures map[string]signature
	started    bool
}

// NewKey returns a random key for Options.Key.
func NewKey() string { return seal.NewKey() }

// New returns a Worker with no playbooks. It does not poll until Start.
func New(c client.Client, o Options) (*Worker, error) {
	keys, err := seal.ParseKeys(cmp.Or(o.Key, os.Getenv(seal.EnvVar)))
	if err != nil {
		return nil, err
	}
	o.TaskQueue = cmp.Or(o.TaskQueue, wire.DefaultTaskQueue)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.StopTimeout = cmp.Or(o.StopTimeout, time.Minute)
	if o.LookupEnv == nil {
		o.LookupEnv = os.LookupEnv
	}
	if o.OpenModel == nil {
		o.OpenModel = provider.Open
	}
	snapshots := snapshot.NewCache(keys)
	w := &Worker{
		client: c, options: o, http: activities.NewHTTP(nil),
		library:   &activities.Library{Snapshots: snapshots, LookupEnv: o.LookupEnv},
		functions: &activities.Functions{Logger: o.Logger},
		plugins:   &activities.Plugins{Logger: o.Logger},
		loaded:    map[string]loaded{}, signatures: map[string]signature{},
	}
	w.tracer = tracing.FromEnv(o.Logger)
	w.temporal = worker.New(c, o.TaskQueue, w.temporalOptions())
	w.mcp = activities.NewMCP(activities.MCPOptions{HTTP: w.http, LookupEnv: o.LookupEnv, Logger: o.Logger, Hooks: w.hooksFor})
	flows := &workflows.Workflows{Keys: keys, Snapshots: snapshots}
	w.flights = &flows.Flights
	w.tracer.Observe(flows)
	flows.Register(w.temporal)
	(&activities.Activities{
		Keys: keys, Client: c, Flights: w.flights, Library: w.library, Director: w.tracer.Director(w.director),
		Models: w.tracer.Models(w.agentModel), Plugins: w.plugins,
		Runner: &activities.Runner{
			LookupEnv: o.LookupEnv,
			Observe:   w.tracer.Tool,
			Senders:   map[playbook.ToolType]activities.Sender{playbook.HTTP: w.http.Send, playbook.Function: w.sendFunction, playbook.MCP: w.mcp.Send},
		},
	}).Register(w.temporal)
	return w, nil
}

// LoadFile loads a playbook or an agent file under the name that playbook.Name
// gives it, and logs its warnings.
func (w *Worker) LoadFile(path string) error {
	p, diagnostics := playbook.Load(path)
	if err := diagnostics.Err(); err != nil {
		return err
	}
	for _, d := range diagnostics {
		w.options.Logger.Warn(d.String())
	}
	return w.Load(playbook.Name(path), p)
}

// Load makes p the playbook that new sessions get for name. It may be called
// while the worker runs; open sessions keep the playbook they began with.
func (w *Worker) Load(name string, p *playbook.Playbook) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.shelve(name, p)
}

// Playbooks lists the names that sessions may be started with.
func (w *Worker) Playbooks() []string { return w.library.Names() }

// Start lists the tools of the MCP servers, begins polling, and returns. A
// worker that fails to start cannot be used again.
func (w *Worker) Start() (err error) {
	defer func() {
		if err != nil {
			w.mcp.Close()
			w.stopAll()
			w.tracer.Close()
		}
	}()
	if err := w.shelveAll(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	w.library.SetAttributes(w.searchAttributes(ctx))
	if err := w.temporal.Start(); err != nil {
		return fmt.Errorf("start the worker: %w", err)
	}
	return nil
}

// Stop stops polling, and waits up to StopTimeout for running tools to finish.
func (w *Worker) Stop() {
	w.flights.Stop(w.temporal.Stop, w.options.StopTimeout)
	w.mcp.Close()
	w.http.Close()
	w.stopAll()
	w.tracer.Close()
}

func (w *Worker) temporalOptions() worker.Options {
	w.failed = make(chan error, 1)
	options := workflows.WorkerOptions(w.options.StopTimeout)
	options.OnFatalError = func(err error) { w.failed <- err } // called at most once
	options.Interceptors = w.tracer.Interceptors()
	return options
}

// Wait returns nil when ctx ends, or sooner the error that has made the worker
// give up polling, such as the deletion of its namespace. Call Stop either way.
func (w *Worker) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-w.failed:
		return fmt.Errorf("the worker cannot go on: %w", err)
	}
}

// Run starts the worker, and stops it when ctx ends or Wait reports an error.
func (w *Worker) Run(ctx context.Context) error {
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()
	return w.Wait(ctx)
}

func (w *Worker) director(named string) (model.Model, error) {
	if w.options.Director != nil {
		return w.options.Director, nil
	}
	if named != "" {
		spec, err := model.ParseSpec(named)
		if err != nil {
			return nil, err
		}
		return w.options.OpenModel(spec)
	}
	return nil, errors.New("the utterance has no verdict and there is no Director: send one, or give the worker a model")
}
