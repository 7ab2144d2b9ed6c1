// Command functions is a worker for repairs.yaml, whose tools are a Go function
// and an activity on the TypeScript worker in courier/. docs/functions.md says
// how to run it.
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/offstage/offstage/worker"
)

type quoteArgs struct {
	Fault string `json:"fault" jsonschema:"What is wrong with the bike."`
}

type price struct {
	Euros int `json:"euros"`
}

func quote(_ context.Context, _ worker.Call, args quoteArgs) (price, error) {
	euros, ok := map[string]int{"flat": 15, "chain": 30, "brakes": 45}[args.Fault]
	if !ok {
		return price{}, fmt.Errorf("no price for %s", args.Fault)
	}
	return price{euros}, nil
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	options := envconfig.MustLoadDefaultClientOptions()
	options.Logger = slog.Default()
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return err
	}
	defer c.Close()

	w, err := worker.New(c, worker.Options{})
	if err != nil {
		return err
	}
	worker.Func(w, "quote", quote)
	if err := w.LoadFile("repairs.yaml"); err != nil {
		return err
	}
	return w.Run(ctx)
}
