package worker

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"go.temporal.io/sdk/worker"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/internal/tracing"
	"github.com/offstage/offstage/internal/wiring"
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
	// AwaitPython makes an agent file wait for what this worker lacks, where Start would refuse it.
	// One waits anyway once `offstage-tools` has served this task queue.
	AwaitPython bool
	// StopTimeout is how long Stop lets running tools finish; a minute by default.
	StopTimeout time.Duration
	// BackendLimit is how many calls may be under way to one host, MCP server or function;
	// 512 by default. An eighth as many may be slow. The rest fail at once, unsent.
	BackendLimit int
	// Dispatch is how new sessions make their calls; Fast by default.
	Dispatch Dispatch
	// Temporal holds Temporal's own options, Worker Versioning among them. See
	// TemporalOptions for those that get another default.
	Temporal worker.Options
	// On, if set, is a worker of yours on TaskQueue for offstage to share, in place of
	// one made from Temporal. Start and Stop start and stop it.
	On worker.Worker
	// Logger takes warnings about playbooks and the namespace. Nil means slog.Default.
	Logger *slog.Logger
	// CallLogger takes a warning for each tool or model that fails, and a debug line
	// for each tool that succeeds. Nil means Logger.
	CallLogger *slog.Logger
}

// Dispatch says how a call becomes an activity.
type Dispatch string

const (
	// Fast makes quick calls in local activities, and sends slow ones ahead of their own.
	Fast Dispatch = "fast"
	// Plain makes each call one ordinary activity.
	Plain Dispatch = "plain"
)

// MarshalText implements encoding.TextMarshaler.
func (d Dispatch) MarshalText() ([]byte, error) { return []byte(d), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Dispatch) UnmarshalText(text []byte) error {
	if *d = cmp.Or(Dispatch(text), Fast); *d != Fast && *d != Plain {
		return fmt.Errorf("dispatch may be %s or %s, and not %q", Fast, Plain, text)
	}
	return nil
}

// TemporalOptions returns o with offstage's settings wherever it has none, for a
// worker that is to be Options.On. They let another worker take over within seconds,
// let running tools finish at a stop, name the playbook in each tool's log line and
// metrics, and put its span under its turn's.
// Call it once for each worker, and last: it moves the numbers of slots into a Tuner.
func TemporalOptions(o worker.Options) worker.Options { return temporalOptions(o, true) }

// temporalOptions spares each activity a header unless it may be traced.
func temporalOptions(o worker.Options, traced bool) worker.Options {
	o.Interceptors = append(slices.Clip(o.Interceptors), tracing.Interceptor(traced))
	return wiring.Options(o)
}

func (w *Worker) temporalOptions() worker.Options {
	options := w.options.Temporal
	options.WorkerStopTimeout = w.options.StopTimeout
	return temporalOptions(options, w.tracer != nil)
}
