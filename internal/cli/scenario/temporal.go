package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/cli/skip"
	"github.com/offstage/offstage/internal/engine/snapshot"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/pause"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/wiring"
	"github.com/offstage/offstage/internal/workflows"
)

// cleanUpTimeout is given even to a run that has been interrupted or has timed out.
const cleanUpTimeout = 10 * time.Second

// restPoll is how often a run looks whether its session has come to rest.
const restPoll = 5 * time.Millisecond

// Server says how to run a scenario through Temporal. Each run has a worker and
// a task queue of its own.
type Server struct {
	Client temporal.Client
	// Namespace must be that of the Client; "default" by default.
	Namespace string
	// Key seals the session; a random one by default.
	Key string
	// Plain makes each call one ordinary activity.
	Plain bool
}

// RunOn plays the scenario through a server, by signal and query. However it
// ends, it leaves no workflow open, since no one will poll its task queue again.
func (s *Scenario) RunOn(ctx context.Context, server Server) (*Report, error) {
	w := newWorld(s.file)
	defer w.close()
	server.Key, server.Namespace = cmp.Or(server.Key, seal.NewKey()), cmp.Or(server.Namespace, temporal.DefaultNamespace)
	r := &remote{Server: server, scenario: s, world: w, id: "scenario-" + uuid.NewString(), seen: map[turnKey]bool{}}
	report, err := r.run(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	report.Session = r.id
	return report, nil
}

// remote is a scenario's run on a server.
type remote struct {
	Server
	scenario *Scenario
	world    *world
	// id names the task queue, the first session, and the playbook, so that no two runs share a once_per claim.
	id     string
	stop   func()
	client *client.Client
	// session is the last of sessions, and events are those of the others.
	session  *client.Session
	sessions []string
	events   []wire.Event
	held     held

	mu sync.Mutex
	// turns come from the worker, since an expiry's has no id to ask by. seen
	// keeps out the repeats that a replay brings.
	turns []replay.Turn
	seen  map[turnKey]bool
}

type turnKey struct {
	session, input string
	version        int
}

func (r *remote) run(ctx context.Context) (_ *Report, err error) {
	if r.client, err = client.New(r.Client, client.Options{TaskQueue: r.taskQueue(), Key: r.Key}); err != nil {
		return nil, err
	}
	if err := r.startWorker(); err != nil {
		return nil, err
	}
	defer func() {
		r.held.close()
		r.stop()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
		defer cancel()
		err = errors.Join(err, r.discardTokens(ctx), r.claims().DiscardSalt(ctx, r.id), r.DiscardQueue(ctx, r.taskQueue()))
		for _, id := range r.sessions {
			err = errors.Join(err, r.Discard(ctx, id, "the scenario was cut short", r.world.claimNames()...))
		}
	}()
	if err := r.start(ctx); err != nil {
		return nil, err
	}
	for _, step := range r.scenario.file.Steps {
		if err := r.play(ctx, step); err != nil {
			return nil, err
		}
	}
	report, err := r.report(ctx)
	if err != nil {
		return nil, err
	}
	return report, r.finish(ctx)
}

func (r *remote) taskQueue() string { return skip.TaskQueue(r.id, r.scenario.file.Now) }

// start begins a session, in place of any that is under way.
func (r *remote) start(ctx context.Context) error {
	if r.session != nil {
		if _, err := r.settle(ctx); err != nil {
			return err
		}
		if err := r.Discard(ctx, r.session.ID(), "the caller called again"); err != nil {
			return err
		}
	}
	id := sessionID(r.id, len(r.sessions)+1)
	r.session, r.sessions = r.client.Session(id), append(r.sessions, id)
	// The opening turn may be waiting for an answer that only a later step lets come.
	opened := make(chan error, 1)
	go func() {
		_, err := r.client.StartWith(ctx, id, r.scenario.file.start(r.id))
		opened <- err
	}()
	for len(r.held.list()) == 0 {
		select {
		case err := <-opened:
			return cmp.Or(err, r.rest(ctx))
		case <-time.After(restPoll):
		}
	}
	return r.rest(ctx)
}

func (r *remote) startWorker() error {
	keys, err := seal.ParseKeys(r.Key)
	if err != nil {
		return err
	}
	library := &activities.Library{Snapshots: snapshot.NewCache(keys), LookupEnv: r.world.lookupEnv}
	if err := library.Add(r.id, r.scenario.Playbook); err != nil {
		return fmt.Errorf(`%w (or set it under "env")`, err)
	}
	flows := &workflows.Workflows{OnTurn: func(s workflows.Finished) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if key := (turnKey{s.Info.WorkflowExecution.ID, s.Input.ID, s.Turn.Version}); !r.seen[key] {
			r.seen[key] = true
			r.turns, _ = replay.AppendMasked(r.turns, replay.Turn{Input: s.Input, Turn: s.Turn, Events: slices.Clone(s.Events)}, s.Secrets()) // it came from JSON
			for _, use := range s.Turn.Tools {
				if strings.HasSuffix(use.Error, tool.ErrInterrupted.Error()) && !strings.HasPrefix(use.Error, "not sent") {
					r.held.abandon(use.Name)
				}
			}
		}
	}}
	w := worker.New(r.Client, r.taskQueue(), wiring.Options(worker.Options{
		WorkerStopTimeout: time.Second, Interceptors: []interceptor.WorkerInterceptor{&skip.Interceptor{Keys: keys}},
	}))
	r.stop = wiring.Register(w, flows, &activities.Activities{
		Keys: keys, Client: r.Client, Plain: r.Plain, Library: library, Runner: r.world.runner(r.held.hold), TokenPrefix: r.id,
		Director: func(string) (model.Model, error) { return nil, errNoModel },
		Models:   r.world.models, Plugins: r.world.plugins(r.scenario.Playbook.Agents),
	}, time.Second)
	return w.Start()
}

func (r *remote) play(ctx context.Context, step step) error {
	if step.callAgain {
		return r.start(ctx)
	}
	// A worker that stopped would lose the answers that it is holding back.
	if r.scenario.Rough && len(r.held.list()) == 0 {
		r.stop()
		if err := r.startWorker(); err != nil {
			return err
		}
		if err := r.skip(ctx, skip.Request{Continue: true}); err != nil {
			return err
		}
	}
	if step.wait > 0 {
		return r.wait(ctx, step.wait)
	}
	if step.input.Name == waitingApproval {
		state, err := r.session.State(ctx)
		if err != nil {
			return err
		}
		step.input = addressed(step.input, state)
	}
	_, err := r.session.Signal(ctx, step.input)
	if err == nil {
		err = r.rest(ctx)
	}
	if errors.Is(err, client.ErrEnded) {
		return nil
	}
	return err
}

// skip signals the session, and waits for what then falls due.
func (r *remote) skip(ctx context.Context, request skip.Request) error {
	err := r.Client.SignalWorkflow(ctx, r.session.ID(), "", skip.Signal, request)
	if _, closed := errors.AsType[*serviceerror.NotFound](err); err != nil && !closed {
		return err
	}
	return r.rest(ctx)
}

// wait lets time pass, stopping at each answer that falls due.
func (r *remote) wait(ctx context.Context, left time.Duration) error {
	for {
		d, due := r.held.next()
		if !due || d > left {
			d, due = left, false
		}
		if d > 0 {
			if err := r.skip(ctx, skip.Request{Skip: d}); err != nil {
				return err
			}
		}
		if r.held.pass(d); !due {
			return nil
		}
		if err := r.rest(ctx); err != nil {
			return err
		}
		left -= d
	}
}

// rest waits until all that the session is doing, if anything, waits for an answer that is held back.
func (r *remote) rest(ctx context.Context) error {
	for ; ; pause.For(ctx, restPoll) {
		held := r.held.list()
		state, err := r.session.State(ctx)
		if err != nil {
			return err
		}
		waiting := len(state.Background)
		for _, job := range state.Background {
			if i := slices.IndexFunc(held, func(a heldAnswer) bool { return strings.HasPrefix(a.step, job+"/") }); i >= 0 {
				held, waiting = slices.Delete(held, i, i+1), waiting-1
			}
		}
		if waiting == 0 && state.Busy == (len(held) > 0) && len(r.held.list()) == len(held)+len(state.Background) {
			return nil
		}
	}
}

// settle waits for the session, and gathers its events.
func (r *remote) settle(ctx context.Context) (wire.State, error) {
	for d, due := r.held.next(); due; d, due = r.held.next() {
		if err := r.wait(ctx, d); err != nil {
			return wire.State{}, err
		}
	}
	state, err := r.session.Settled(ctx)
	if err != nil {
		return state, err
	}
	for e, err := range r.session.AllEvents(ctx, 0) {
		if err != nil {
			return state, err
		}
		r.events = append(r.events, e)
	}
	return state, nil
}

func (r *remote) report(ctx context.Context) (*Report, error) {
	state, err := r.settle(ctx)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.scenario.check(r.world, state, r.events, r.turns)
}

// finish hangs up, and waits for the session to close.
func (r *remote) finish(ctx context.Context) error {
	r.held.close()
	_ = r.Client.CancelWorkflow(ctx, r.session.ID(), "") // it may have closed already
	_, _ = r.session.Result(ctx)                         // how it closed is not the scenario's concern
	return ctx.Err()
}

// Discard closes a workflow whose task queue no worker will poll again, for the
// given reason if it is still running, and its claims on the named calls.
func (s Server) Discard(ctx context.Context, id, reason string, claims ...string) error {
	described, err := s.Client.DescribeWorkflowExecution(ctx, id, "")
	info := described.GetWorkflowExecutionInfo()
	if info.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING {
		err = s.Client.TerminateWorkflow(ctx, id, "", reason)
	}
	if _, gone := errors.AsType[*serviceerror.NotFound](err); err != nil && !gone {
		return fmt.Errorf("clean up: %w", err)
	} else if info == nil {
		return nil // it never started
	}
	_ = s.Client.TerminateWorkflow(ctx, wire.FailedCallIDPrefix+id, "", "its session was a test") // few sessions have one
	return s.claims().Discard(ctx, info.GetFirstRunId(), claims...)
}
