// Package worker runs sessions: it wires playbooks, tools and models to a
// Temporal client.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/offstage/offstage/client/model/provider"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/engine/snapshot"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/internal/send/mcp"
	"github.com/offstage/offstage/internal/tracing"
	"github.com/offstage/offstage/internal/wiring"
	"github.com/offstage/offstage/internal/workflows"
	"github.com/offstage/offstage/playbook"
)

// Worker runs the sessions of one task queue.
type Worker struct {
	client    client.Client
	options   Options
	keys      *seal.Keys
	temporal  worker.Worker
	stop      func()
	library   *activities.Library
	http      *send.HTTP
	functions *send.Functions
	tasks     *send.Tasks
	plugins   *send.Plugins
	python    *send.Python
	// failed takes the error that Temporal's worker cannot recover from.
	failed   chan error
	mcp      *mcp.Servers
	mcpHooks mcpHooks
	tracer   *tracing.Tracer // nil when tracing is off

	mu         sync.Mutex
	loaded     map[string]loaded
	signatures map[string]signature
	started    bool
	polling    bool
	// unwatch is set once the worker looks for a Python worker, and ends that.
	unwatch func()
	// leaveKeys ends keepKeysKnown.
	leaveKeys func()
	// takeName registers a tool under its own name, on a worker that is shared.
	takeName func(id string) error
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
	o.StopTimeout = cmp.Or(o.StopTimeout, o.Temporal.WorkerStopTimeout, time.Minute)
	if err := o.Dispatch.UnmarshalText([]byte(o.Dispatch)); err != nil {
		return nil, err
	}
	if o.BackendLimit < 0 {
		return nil, fmt.Errorf("the backend limit cannot be %d", o.BackendLimit)
	}
	if o.LookupEnv == nil {
		o.LookupEnv = os.LookupEnv
	}
	if o.OpenModel == nil {
		o.OpenModel = provider.Open
	}
	w := &Worker{
		client: c, options: o, keys: keys, failed: make(chan error, 1), http: send.NewHTTP(nil),
		library:   &activities.Library{Snapshots: snapshot.NewCache(keys), LookupEnv: o.LookupEnv},
		functions: &send.Functions{Logger: o.Logger},
		tasks:     &send.Tasks{Client: c, TaskQueue: o.TaskQueue, Keys: keys},
		loaded:    map[string]loaded{}, signatures: map[string]signature{}, leaveKeys: func() {},
	}
	w.python = &send.Python{Tasks: w.tasks}
	w.plugins = &send.Plugins{Logger: o.Logger, Python: w.python}
	w.mcpHooks.providers = map[string]func(context.Context, *MCPRequest) error{}
	w.tracer = tracing.FromEnv(o.Logger)
	w.mcp = mcp.New(mcp.Options{HTTP: w.http, LookupEnv: o.LookupEnv, Logger: o.Logger, Hooks: w.hooksFor})
	flows, acts := &workflows.Workflows{DirectorName: w.directorName}, &activities.Activities{
		Keys: keys, Client: c, Logger: o.Logger, Plain: o.Dispatch == Plain, Library: w.library, Director: w.tracer.Director(w.director),
		Models: w.tracer.Models(w.agentModel), Plugins: w.plugins, CallLogger: o.CallLogger,
		Runner: &send.Runner{
			LookupEnv:    o.LookupEnv,
			Observe:      w.tracer.Tool,
			BackendLimit: o.BackendLimit,
			Senders:      map[playbook.ToolType]send.Sender{playbook.HTTP: w.http.Send, playbook.Function: w.sendFunction, playbook.MCP: w.mcp.Send},
		},
	}
	w.tracer.Observe(flows)
	if w.temporal = o.On; o.On != nil {
		taken := map[string]bool{}
		w.takeName = func(id string) (err error) {
			if !taken[id] {
				err = refusal("the tool "+id, func() { acts.RegisterTool(o.On, id) })
			}
			taken[id] = err == nil
			return err
		}
	}
	return w, refusal("offstage", func() {
		if w.temporal == nil {
			w.temporal = worker.New(c, o.TaskQueue, w.temporalOptions())
		}
		w.stop = wiring.Register(w.temporal, flows, acts, o.StopTimeout)
	})
}

// refusal returns the panic by which Temporal's SDK refuses an option or a name.
func refusal(what string, register func()) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the Temporal worker does not take %s: %v", what, p)
		}
	}()
	register()
	return nil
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
	return w.install(name, p)
}

// Playbooks lists the names that sessions may be started with.
func (w *Worker) Playbooks() []string { return w.library.Names() }

// Start lists the tools of the MCP servers, begins polling, and returns. A
// worker that fails to start cannot be used again.
func (w *Worker) Start() (err error) {
	defer func() {
		if err != nil {
			w.close()
		}
	}()
	if err := w.installAll(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	w.library.SetAttributes(w.searchAttributes(ctx))
	w.keepKeysKnown(w.namespace(ctx))
	if err := w.temporal.Start(); err != nil {
		return fmt.Errorf("start the worker: %w", err)
	}
	if err := w.installAwaited(); err != nil {
		w.stop()
		return err
	}
	// Only Run tells of a fatal error on a user's own worker. It panics if Stop has come first.
	go func() {
		defer func() { _ = recover() }()
		if err := w.temporal.Run(nil); err != nil {
			w.failed <- err
		}
	}()
	return nil
}

// Stop stops polling, and waits up to StopTimeout for running tools to finish.
func (w *Worker) Stop() {
	w.stop()
	w.close()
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
