package client_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http/httptest"
	"time"

	"github.com/google/uuid"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/examples/booking"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/worker"
)

// A voice loop starts a session for each call, sends it what the caller says,
// and speaks the lines that come back.
func Example() {
	c, stop := connectToBookingWorker()
	defer stop()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	sessions, err := client.New(c, client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	callID := uuid.NewString()
	opening, err := sessions.Start(ctx, callID, "booking", nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(opening.Say[0])

	// With an ID, an input is safe to send again. With a Verdict, no model is asked for one.
	turn, err := sessions.Session(callID).Send(ctx, wire.Input{
		ID: "turn-1", Kind: wire.KindUtterance, Text: "Two of us, at six tomorrow.",
		Verdict: &wire.Verdict{Slots: wire.Values{"party": 2, "date": "tomorrow", "time": "6pm"}, Advance: "booking.hold"},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, use := range turn.Tools {
		fmt.Println(use.Name, use.Status)
	}
	fmt.Println(turn.Say[0])
	// Output:
	// Thanks for calling Juniper. When would you like a table, and for how many?
	// hold_table 401
	// refresh_token 200
	// hold_table 201
	// I'm holding a table for 2 at 18:00. May I charge the $20 deposit to your card?
}

// A signal returns at once, which leaves the voice loop free to speak while the tools run.
func ExampleSession_Signal() {
	c, stop := connectToBookingWorker()
	defer stop()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	sessions, err := client.New(c, client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	session := sessions.Session(uuid.NewString())
	if _, err := sessions.Start(ctx, session.ID(), "booking", wire.Values{"party": 4, "date": "2030-03-08"}); err != nil {
		log.Fatal(err)
	}
	id, err := session.Signal(ctx, wire.Input{
		Kind: wire.KindUtterance, Text: "Seven, please.",
		Verdict: &wire.Verdict{Slots: wire.Values{"time": "7pm"}, Advance: "booking.hold"},
	})
	if err != nil {
		log.Fatal(err)
	}

	// The speech view is a chat model's prompt. It already has the caller's words.
	speech, err := session.Speech(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(speech.Messages[1].Role, "said:", speech.Messages[1].Content)

	turn, err := session.Await(ctx, id)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(turn.Say[0])
	// Output:
	// user said: Seven, please.
	// I'm sorry, 19:00 is taken. I can offer 18:00 or 20:30.
}

// connectToBookingWorker stands in for `offstage dev examples/booking/booking.yaml` and its backend.
func connectToBookingWorker() (c temporal.Client, stop func()) {
	c, err := temporal.Dial(temporal.Options{HostPort: testserver.ExampleAddress(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	backend := httptest.NewServer(booking.NewBackend(0))
	env := map[string]string{"BOOKING_URL": backend.URL}
	w, err := worker.New(c, worker.Options{Key: "a key that only these examples use", LookupEnv: func(name string) (string, bool) {
		value, ok := env[name]
		return value, ok
	}})
	if err == nil {
		err = w.LoadFile("../examples/booking/booking.yaml")
	}
	if err == nil {
		err = w.Start()
	}
	if err != nil {
		log.Fatal(err)
	}
	return c, func() {
		w.Stop()
		backend.Close()
		c.Close()
	}
}
