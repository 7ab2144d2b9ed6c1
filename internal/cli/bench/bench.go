// Package bench measures a caller's wait against plain function calling, and a
// turn against a hand-written Temporal workflow, each in one run.
package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/google/uuid"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/internal/cli/bench/paced"
	"github.com/offstage/offstage/internal/cli/scenario"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

// Options sizes a run.
type Options struct {
	// Dial connects to the server. Each worker has a connection of its own.
	Dial func() (_ temporal.Client, namespace string, _ error)
	// Workers is how many each design gets.
	Workers int
	// Turns is how many are timed for each figure.
	Turns int
	// Sessions is how many run at once for throughput.
	Sessions int
	// LongTurns is the length of the long session; Open is how many sessions are
	// held open to weigh them.
	LongTurns, Open int
	// Script is the call whose waits are timed, Calls is how often for each figure, and Waits takes the result.
	Script string
	Calls  int
	Waits  func(*paced.Report)
	// Only picks from Measures by name; empty means all.
	Only []string
}

// Row is one comparison.
type Row struct {
	Name string `json:"name"`
	Work string `json:"work"`
	Unit string `json:"unit"`
	// Offstage is compared with Reference, which is what Against names.
	Offstage  float64 `json:"offstage"`
	Reference float64 `json:"reference"`
	Against   string  `json:"against"`
}

// Heading begins a Markdown table of Rows.
const Heading = "| Work | offstage | Compared with | Ratio |\n|---|---|---|---|"

// String gives the figures and their ratio as a row of that table.
func (r Row) String() string {
	ratio, direction := r.Offstage/r.Reference, "higher"
	if ratio < 1 {
		ratio, direction = 1/ratio, "lower"
	}
	return fmt.Sprintf("| %s | %.1f %s | %.1f (%s) | %.2fx %s |", r.Work, r.Offstage, r.Unit, r.Reference, r.Against, ratio, direction)
}

// design is a way to run sessions.
type design interface {
	start(ctx context.Context, id string) error
	turn(ctx context.Context, id, input string, w work) error
	end(ctx context.Context, id string) error
}

// run is one benchmark's workers, clients and mock.
type run struct {
	Options
	prefix, key, backend string
	playbook             *playbook.Playbook
	mock                 mock
	ours                 offstage
	baseline             *baseline
	ids                  []string // of the sessions that the current measurement has started
	started              int
	connections          []temporal.Client
	stops                []func()
}

// Measure is one part of a run.
type Measure struct {
	Name, About string
	take        func(*run, context.Context) ([]Row, error)
}

// Wait names the Measure whose Rows are also given to Options.Waits.
const Wait = "wait"

// Measures lists them in the order they are taken.
var Measures = []Measure{
	{Wait, "the caller's wait for the first useful word, against function calling", (*run).callersWait},
	{"turn", "two GETs and a POST to an instant backend, in one session", (*run).turnLatency},
	{"throughput", "the same turn, in --sessions sessions at once", (*run).throughput},
	{"kinds", "POSTs, a run_once POST, no tool, and a session's opening", (*run).otherTurns},
	{"slow", "the time added to three tools of 100 ms", (*run).slowTools},
	{"speech", "the speech query while tools run, against an idle session", (*run).speech},
	{"engine", "the engine alone, early and late in a session", (*run).engineAlone},
	{"long", "the end of a session of --long-turns turns, against its start", (*run).longSession},
	{"memory", "a worker's memory for each of --open sessions", (*run).memory},
}

// Run reports each Row as it is measured, and stops at the first error.
func Run(ctx context.Context, o Options, report func(Row)) error {
	r := newRun(o)
	backend := httptest.NewServer(&r.mock)
	defer backend.Close()
	r.backend = backend.URL
	defer r.close()
	if err := r.open(); err != nil {
		return err
	}
	for _, m := range Measures {
		if len(o.Only) > 0 && !slices.Contains(o.Only, m.Name) {
			continue
		}
		r.ids = nil
		rows, err := m.take(r, ctx)
		if err != nil {
			return errors.Join(fmt.Errorf("measure %s: %w", m.Name, err), r.abandon(ctx))
		}
		for _, row := range rows {
			row.Name = m.Name
			report(row)
		}
	}
	return nil
}

func newRun(o Options) *run {
	return &run{Options: o, prefix: "bench-" + uuid.NewString()[:8], key: worker.NewKey()}
}

func (r *run) connect() error {
	for range r.Workers + 1 {
		c, namespace, err := r.Dial()
		if err != nil {
			return err
		}
		r.ours.server = scenario.Server{Client: c, Namespace: namespace}
		r.connections = append(r.connections, c)
	}
	return nil
}

func (r *run) open() (err error) {
	if r.playbook, err = benchPlaybook(); err != nil {
		return err
	}
	if err := r.connect(); err != nil {
		return err
	}
	caller := r.connections[0]
	if r.ours.client, err = client.New(caller, client.Options{TaskQueue: r.prefix, Key: r.key}); err != nil {
		return err
	}
	r.baseline = &baseline{client: caller, queue: r.prefix + "-baseline", backend: r.backend}
	return r.startWorkers()
}

func (r *run) startWorkers() error {
	for _, c := range r.connections[1:] {
		stop, err := startOffstage(c, r.prefix, r.key, r.backend, r.playbook)
		if err != nil {
			return err
		}
		r.stops = append(r.stops, stop)
		if stop, err = startBaseline(c, r.baseline.queue); err != nil {
			return err
		}
		r.stops = append(r.stops, stop)
	}
	return nil
}

func (r *run) stopWorkers() {
	for _, stop := range r.stops {
		stop()
	}
	r.stops = nil
}

func (r *run) close() {
	if r.stopWorkers(); len(r.connections) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		_ = r.ours.server.DiscardQueue(ctx, r.prefix) // if it stays, it only holds a public key
	}
	for _, c := range r.connections {
		c.Close()
	}
}

func (r *run) newIDs(n int) []string {
	for range n {
		r.started++
		r.ids = append(r.ids, fmt.Sprint(r.prefix, "-", r.started))
	}
	return r.ids[len(r.ids)-n:]
}

func (r *run) newID() string { return r.newIDs(1)[0] }

// abandon terminates the sessions of a measurement that failed, as no worker
// will poll their task queues again.
func (r *run) abandon(ctx context.Context) error {
	r.stopWorkers()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err := forEach(ctx, r.ids, r.Sessions, r.ours.discard); err != nil {
		return fmt.Errorf("close the workflows whose ids begin %s: %w", r.prefix, err)
	}
	return nil
}

// inSession starts a session, uses it and ends it.
func (r *run) inSession(ctx context.Context, d design, use func(id string) error) error {
	id := r.newID()
	if err := d.start(ctx, id); err != nil {
		return err
	}
	if err := use(id); err != nil {
		return err
	}
	return d.end(ctx, id)
}
