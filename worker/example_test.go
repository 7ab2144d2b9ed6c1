package worker_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"time"

	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

const trackingPlaybook = `
journeys:
  parcel:
    checkpoints:
      - id: look_up
        slots: {number: {type: str}}
        pipeline: look_up
        say_verbatim: "Parcel {{ slots.number }} is in {{ results.parcel.data.city }}."
        advance_when: [{when: pipeline.ok, judge: expr, to: parcel.done}]
      - {id: done, terminal: true, outcome: told}
pipelines: [{id: look_up, steps: [{tool: track}]}]
tools: [{id: track, type: function, store_response_as: parcel}]
`

// A worker of your own can give playbooks Go functions as tools.
func Example() {
	c, err := temporal.Dial(temporal.Options{HostPort: testserver.ExampleAddress(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	// In production, leave Key empty and set OFFSTAGE_KEY, which must outlast the sessions.
	w, err := worker.New(c, worker.Options{TaskQueue: "parcels", Key: worker.NewKey()})
	if err != nil {
		log.Fatal(err)
	}
	type query struct {
		Number string `json:"number"`
	}
	worker.Func(w, "track", func(_ context.Context, _ worker.Call, q query) (map[string]string, error) {
		return map[string]string{"number": q.Number, "city": "Lisbon"}, nil
	})

	// w.LoadFile does both of these steps for a file.
	p, diagnostics := playbook.Parse("tracking.yaml", []byte(trackingPlaybook))
	if err := diagnostics.Err(); err != nil {
		log.Fatal(err)
	}
	if err := w.Load("tracking", p); err != nil {
		log.Fatal(err)
	}

	// A program that is only a worker calls w.Run instead.
	if err := w.Start(); err != nil {
		log.Fatal(err)
	}
	defer w.Stop()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	sessions, err := client.New(c, client.Options{TaskQueue: "parcels"})
	if err != nil {
		log.Fatal(err)
	}
	turn, err := sessions.Start(ctx, fmt.Sprint("call-", time.Now().UnixNano()), "tracking", wire.Values{"number": "PT-204"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(turn.Say[0])
	// Output: Parcel PT-204 is in Lisbon.
}
