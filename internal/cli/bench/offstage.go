package bench

import (
	"context"
	"fmt"
	"log/slog"

	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/scenario"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

// offstage is the product as a voice loop uses it, with sealing on.
type offstage struct {
	client *client.Client
	server scenario.Server
	// bySignal uses a signal and the turn query in place of the update.
	bySignal bool
}

func startOffstage(c temporal.Client, queue, key, backend string, p *playbook.Playbook) (stop func(), err error) {
	w, err := worker.New(c, worker.Options{
		TaskQueue: queue, Key: key, Logger: slog.New(slog.DiscardHandler),
		LookupEnv: func(string) (string, bool) { return backend, true },
	})
	if err != nil {
		return nil, err
	}
	if err := w.Load("bench", p); err != nil {
		return nil, err
	}
	return w.Stop, w.Start()
}

func (o offstage) start(ctx context.Context, id string) error {
	_, err := o.client.Start(ctx, id, "bench", nil)
	return err
}

func (o offstage) turn(ctx context.Context, id, input string, w work) error {
	turn, err := o.send(ctx, o.client.Session(id), w.input(input))
	if err != nil {
		return err
	}
	for _, use := range turn.Tools {
		if !use.OK || use.Recorded {
			return fmt.Errorf("a turn did not do its work: %s", use)
		}
	}
	if len(turn.Tools) != len(w.tools) {
		return fmt.Errorf("a turn made %d calls in place of %d", len(turn.Tools), len(w.tools))
	}
	return nil
}

func (o offstage) send(ctx context.Context, s *client.Session, in wire.Input) (wire.Turn, error) {
	if !o.bySignal {
		return s.Send(ctx, in)
	}
	if _, err := s.Signal(ctx, in); err != nil {
		return wire.Turn{}, err
	}
	return s.Await(ctx, in.ID)
}

func (o offstage) end(ctx context.Context, id string) error {
	s := o.client.Session(id)
	if _, err := s.Signal(ctx, wire.Input{Kind: wire.KindEnd}); err != nil {
		return err
	}
	_, err := s.Result(ctx)
	return err
}

// claiming is offstage for sessions that make the run_once call. It closes their
// claims, which no worker would once the run is over.
type claiming struct{ offstage }

func (c claiming) end(ctx context.Context, id string) error {
	if err := c.offstage.end(ctx, id); err != nil {
		return err
	}
	return c.discard(ctx, id)
}

func (o offstage) discard(ctx context.Context, id string) error {
	return o.server.Discard(ctx, id, "the benchmark was cut short", once.name+"_0")
}
