package bench

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// The designs take turns for this many rounds, so that drift affects both.
	rounds = 5
	// rest lets the server finish what the last turn left it, as it would
	// between two turns of a real call.
	rest = 5 * time.Millisecond
)

// samples are times in milliseconds.
type samples []float64

func (s *samples) time(f func() error) error {
	began := time.Now()
	err := f()
	*s = append(*s, milliseconds(time.Since(began)))
	return err
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func (s samples) percentile(p int) float64 {
	return slices.Sorted(slices.Values(s))[len(s)*p/100]
}

// sampler adds n samples of one design.
type sampler func(ctx context.Context, d design, n int, into *samples) error

// compare returns the medians of ours and of the baseline.
func (r *run) compare(ctx context.Context, label string, ours design, n int, sample sampler) (Row, error) {
	designs, taken := []design{ours, r.baseline}, make([]samples, 2)
	for round := range rounds + 1 {
		for i, d := range designs {
			into, count := &taken[i], max(1, n/rounds)
			if round == 0 {
				into, count = new(samples), min(count, 3) // to warm up
			}
			if err := sample(ctx, d, count, into); err != nil {
				return Row{}, err
			}
		}
	}
	return Row{Work: label, Unit: "ms p50", Offstage: taken[0].percentile(50), Reference: taken[1].percentile(50), Against: "baseline"}, nil
}

// turns times turns of one session, less the time that a slow backend takes.
func (r *run) turns(w work) sampler {
	return func(ctx context.Context, d design, n int, into *samples) error {
		return r.inSession(ctx, d, func(id string) error {
			for i := range n {
				time.Sleep(rest)
				r.mock.slept.Store(0)
				if err := into.time(func() error { return d.turn(ctx, id, fmt.Sprint(i), w) }); err != nil {
					return err
				}
				(*into)[len(*into)-1] -= milliseconds(time.Duration(r.mock.slept.Load()))
			}
			return nil
		})
	}
}

// eachInItsOwnSession takes one sample per session.
func eachInItsOwnSession(one sampler) sampler {
	return func(ctx context.Context, d design, n int, into *samples) error {
		for range n {
			if err := one(ctx, d, 1, into); err != nil {
				return err
			}
		}
		return nil
	}
}

// fromTheStart times a session's start together with the turns that follow it.
func (r *run) fromTheStart(turns ...work) sampler {
	return eachInItsOwnSession(func(ctx context.Context, d design, _ int, into *samples) error {
		id := r.newID()
		time.Sleep(rest)
		err := into.time(func() error {
			err := d.start(ctx, id)
			for i := 0; i < len(turns) && err == nil; i++ {
				err = d.turn(ctx, id, fmt.Sprint(i), turns[i])
			}
			return err
		})
		if err != nil {
			return err
		}
		return d.end(ctx, id)
	})
}

type comparison struct {
	label  string
	ours   design
	sample sampler
}

func (r *run) compareAll(ctx context.Context, n int, all ...comparison) ([]Row, error) {
	var rows []Row
	for _, c := range all {
		row, err := r.compare(ctx, c.label, c.ours, n, c.sample)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (r *run) turnLatency(ctx context.Context) ([]Row, error) {
	return r.compareAll(ctx, r.Turns,
		comparison{"two GETs and a POST", r.ours, r.turns(mixed)},
		comparison{"the same by signal and query", offstage{client: r.ours.client, bySignal: true}, r.turns(mixed)})
}

func (r *run) otherTurns(ctx context.Context) ([]Row, error) {
	return r.compareAll(ctx, r.Turns,
		comparison{"three POSTs", r.ours, r.turns(threePosts)},
		comparison{"one POST", r.ours, eachInItsOwnSession(r.turns(onePost))},
		comparison{"one run_once POST", claiming{r.ours}, eachInItsOwnSession(r.turns(once))},
		comparison{"no tool", r.ours, r.turns(noTool)},
		comparison{"a session's opening turn", r.ours, r.fromTheStart()},
		comparison{"the opening, then two GETs and a POST", r.ours, r.fromTheStart(mixed)})
}

func (r *run) slowTools(ctx context.Context) ([]Row, error) {
	return r.compareAll(ctx, r.Turns/3,
		comparison{"time added to three 100 ms tools", r.ours, r.turns(slow)},
		comparison{"the same with tools of 95 to 105 ms", r.ours, r.turns(uneven)})
}

func (r *run) throughput(ctx context.Context) ([]Row, error) {
	row, err := r.compare(ctx, fmt.Sprintf("two GETs and a POST, %d sessions", r.Sessions), r.ours, r.Turns*15, r.turnsPerSecond)
	row.Unit = "turns/s"
	return []Row{row}, err
}

// turnsPerSecond adds one sample: the rate at which all the sessions get through n turns.
func (r *run) turnsPerSecond(ctx context.Context, d design, n int, into *samples) error {
	ids := r.newIDs(r.Sessions)
	if err := forEach(ctx, ids, r.Sessions, d.start); err != nil {
		return err
	}
	var taken atomic.Int64
	began := time.Now()
	err := forEach(ctx, ids, r.Sessions, func(ctx context.Context, id string) error {
		for turn := taken.Add(1); turn <= int64(n); turn = taken.Add(1) {
			if err := d.turn(ctx, id, fmt.Sprint(turn), mixed); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	*into = append(*into, float64(n)/time.Since(began).Seconds())
	return forEach(ctx, ids, r.Sessions, d.end)
}

func forEach(ctx context.Context, ids []string, atOnce int, f func(context.Context, string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, id := range ids {
		group.Go(func() error { return f(ctx, id) })
	}
	return group.Wait()
}
