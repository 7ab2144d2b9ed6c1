// Package demo plays one call of the booking example, as a voice loop would.
// The caller's words and their verdicts are scripted, so no model is needed;
// everything else that it prints is what happened.
package demo

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/examples/booking"
	"github.com/offstage/offstage/internal/cli/printer"
	"github.com/offstage/offstage/internal/pause"
)

const (
	// Playbook is the name under which a worker must have the example.
	Playbook = "booking"
	// Session is the call's id.
	Session = "demo-call"
	// ChargeTime is how slow the backend's bank should be, for the call to go on around it.
	ChargeTime = 800 * time.Millisecond
)

func says(id, text string, slots wire.Values, advance string) wire.Input {
	return wire.Input{ID: id, Kind: wire.KindUtterance, Text: text, Verdict: &wire.Verdict{Slots: slots, Advance: advance}}
}

var (
	request = says("request", "Four of us, tomorrow at seven.", wire.Values{"party": 4, "date": "tomorrow", "time": "7 pm"}, "booking.hold")
	choice  = says("choice", "Half past eight, then.", wire.Values{"time": "8:30 pm"}, "booking.hold")
	consent = says("consent", "Yes, go ahead.", nil, "booking.pay")
)

// reactions say what the playbook does about a status.
var reactions = map[wire.Status]string{
	401: "the token has expired: refresh it, and send again",
	409: "that time is taken: look for another",
	503: "a passing fault: wait, and try again",
}

type call struct {
	*client.Session
	backend *booking.Backend
	out     *printer.Printer
}

// Play runs the call on a worker whose BOOKING_URL leads to backend, and prints it.
func Play(ctx context.Context, sessions *client.Client, backend *booking.Backend, out *printer.Printer) error {
	c := call{sessions.Session(Session), backend, out}
	opening, err := sessions.Start(ctx, Session, Playbook, nil)
	if err != nil {
		return err
	}
	c.print(opening)
	for _, in := range []wire.Input{request, choice} {
		out.Input(in)
		turn, err := c.Send(ctx, in)
		if err != nil {
			return err
		}
		c.print(turn)
	}
	if err := c.pay(ctx); err != nil {
		return err
	}
	return c.sumUp(ctx)
}

func (c call) print(turn wire.Turn) {
	for i, use := range turn.Tools {
		if reaction, ok := reactions[use.Status]; ok {
			turn.Tools[i].Error = reaction
		}
	}
	c.out.Turn(turn)
	c.out.Gap()
}

// pay sends the caller's consent, and sends it again while the card is being charged.
func (c call) pay(ctx context.Context) error {
	c.out.Input(consent)
	var turn wire.Turn
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		turn, err = c.Send(ctx, consent)
		return err
	})
	group.Go(func() error { return c.duringCharge(ctx) })
	if err := group.Wait(); err != nil {
		return err
	}
	c.print(turn)
	return nil
}

func (c call) duringCharge(ctx context.Context) error {
	for len(c.backend.Ledger()) == 0 {
		if !pause.For(ctx, 5*time.Millisecond) {
			return fmt.Errorf("the deposit was never charged: %w", ctx.Err())
		}
	}
	began := time.Now()
	speech, err := c.Speech(ctx)
	if err != nil {
		return err
	}
	if speech.Busy {
		c.out.Note("the bank is slow, but speech is not: the session answered a query in %s", printer.Milliseconds(time.Since(began).Milliseconds()))
	}
	// By signal, since Temporal would itself merge a second update with the first.
	if _, err := c.Signal(ctx, consent); err != nil {
		return err
	}
	c.out.Note("the voice loop loses patience, and sends the same input again")
	return nil
}

func (c call) sumUp(ctx context.Context) error {
	result, err := c.Result(ctx)
	if err != nil {
		return err
	}
	ledger := c.backend.Ledger()
	if result.Outcome != "booked" || len(ledger) != 1 {
		return fmt.Errorf("the call ended as %q with %d charges, and should have been booked with one", result.Outcome, len(ledger))
	}
	c.out.Heading("Outcome: %s. The yes was sent twice, and the backend's own ledger has %d charge:", result.Outcome, len(ledger))
	c.out.Note("%s  $%d  deposit for table hold %s", ledger[0].ID, ledger[0].Amount, ledger[0].Hold)
	return nil
}
