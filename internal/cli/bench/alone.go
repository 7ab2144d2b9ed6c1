package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/version"
)

// These measurements compare offstage with itself.

func (r *run) speech(ctx context.Context) ([]Row, error) {
	var rows []Row
	for _, during := range []struct {
		label string
		work  work
	}{{"a 5 s tool", stalled}, {"turns of 100 ms tools", slow}, {"turns of instant tools", mixed}} {
		var busy, idle samples
		if err := r.inSession(ctx, r.ours, func(id string) error { return r.askSpeech(ctx, id, during.work, &busy, &idle) }); err != nil {
			return nil, err
		}
		for _, p := range []int{50, 99} {
			rows = append(rows, Row{
				Work: "speech query during " + during.label, Unit: fmt.Sprint("ms p", p),
				Offstage: busy.percentile(p), Reference: idle.percentile(p), Against: "idle session",
			})
		}
	}
	return rows, nil
}

// askSpeech times queries during turns, and as many between them.
func (r *run) askSpeech(ctx context.Context, id string, w work, busy, idle *samples) error {
	ask := func(into *samples) error {
		time.Sleep(rand.N(rest)) // so that queries fall on every part of a turn
		return into.time(func() error {
			_, err := r.ours.client.Session(id).Speech(ctx)
			return err
		})
	}
	for turn := 0; len(*busy) < 10*r.Turns; turn++ {
		done := make(chan error, 1)
		go func() { done <- r.ours.turn(ctx, id, fmt.Sprint(turn), w) }()
		var err error
		for err == nil && len(done) == 0 {
			err = ask(busy)
		}
		for err = errors.Join(err, <-done); err == nil && len(*idle) < len(*busy); {
			err = ask(idle)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// noEffects is enough for turns that bring a verdict and call no tool.
type noEffects struct{}

var errNoEffects = errors.New("the engine is running alone")

func (noEffects) Now() time.Time                                     { return time.Time{} }
func (noEffects) Sleep(time.Duration)                                {}
func (noEffects) Session() string                                    { return "" }
func (noEffects) Revised(time.Duration) bool                         { return false }
func (noEffects) Playbook() string                                   { return "" }
func (noEffects) Point() wire.Point                                  { return wire.Point{} }
func (noEffects) CallTool(tool.Call) tool.Result                     { return tool.Unsent(errNoEffects) }
func (noEffects) Judge(string, model.Request) (*wire.Verdict, error) { return nil, errNoEffects }

func (r *run) engineAlone(ctx context.Context) ([]Row, error) {
	const early, late, window, sessions = 10, 2000, 10, 20
	var atEarly, atLate, served samples
	for range sessions {
		e := dialog.Resume(r.playbook, noEffects{}, version.Current, nil)
		e.Start(r.playbook.Env, wire.Start{})
		for turn := range late + window {
			into := new(samples)
			if turn >= late {
				into = &atLate
			} else if turn >= early && turn < early+window {
				into = &atEarly
			}
			in := noTool.input(fmt.Sprint(turn))
			_ = into.time(func() error {
				e.Apply(in)
				return nil
			})
		}
	}
	if err := r.turns(noTool)(ctx, r.ours, r.Turns, &served); err != nil {
		return nil, err
	}
	row := func(against string, reference samples) Row {
		return Row{Work: "engine alone at turn 2,000, no tool", Unit: "µs p50", Offstage: 1000 * atLate.percentile(50), Reference: 1000 * reference.percentile(50), Against: against}
	}
	return []Row{row("turn 10", atEarly), row("through the server", served)}, nil
}

func (r *run) longSession(ctx context.Context) ([]Row, error) {
	var all samples
	if err := r.turns(mixed)(ctx, r.ours, r.LongTurns, &all); err != nil {
		return nil, err
	}
	n := max(1, len(all)/10)
	return []Row{{
		Work: fmt.Sprintf("the last %d of %d turns", n, len(all)), Unit: "ms p50",
		Offstage: all[len(all)-n:].percentile(50), Reference: all[:n].percentile(50), Against: fmt.Sprint("the first ", n),
	}}, nil
}

// memory weighs open sessions by what stopping the workers frees, which leaves
// out a server in the same process.
func (r *run) memory(ctx context.Context) ([]Row, error) {
	row := Row{Work: fmt.Sprintf("each of %d open sessions, after a turn", r.Open), Unit: "KB", Against: "baseline"}
	for d, into := range map[design]*float64{r.ours: &row.Offstage, r.baseline: &row.Reference} {
		ids := r.newIDs(r.Open)
		err := forEach(ctx, ids, r.Sessions, func(ctx context.Context, id string) error {
			return errors.Join(d.start(ctx, id), d.turn(ctx, id, "1", mixed))
		})
		if err != nil {
			return nil, err
		}
		held := liveBytes()
		r.stopWorkers()
		*into = (held - liveBytes()) / 1000 / float64(r.Open)
		if err := errors.Join(r.startWorkers(), forEach(ctx, ids, r.Sessions, d.end)); err != nil {
			return nil, err
		}
	}
	return []Row{row}, nil
}

func liveBytes() float64 {
	var m runtime.MemStats
	for range 3 {
		time.Sleep(300 * time.Millisecond) // for the workflows' goroutines to exit
		runtime.GC()
	}
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc + m.StackInuse)
}
