// Command agents is the worker behind agents.yaml, with the small MCP server
// that the file uses. With OFFSTAGE_KEY and OPENAI_API_KEY set, in this folder:
//
//	offstage dev &
//	go run . &
//	offstage chat . --no-worker
//
// To sign in as a member, type {"kind": "slots", "slots": {"user_id": "1042"}}.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/offstage/offstage/worker"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	listener, err := net.Listen("tcp", "127.0.0.1:8765")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: shelves(), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // until Close
	defer server.Close()

	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return err
	}
	c, err := client.Dial(options)
	if err != nil {
		return err
	}
	defer c.Close()
	w, err := worker.New(c, worker.Options{})
	if err != nil {
		return err
	}
	register(w, &fines{})
	if err := w.LoadFile("agents.yaml"); err != nil {
		return err
	}
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()
	fmt.Println("ready")
	return w.Wait(ctx)
}

// register gives the worker everything that agents.yaml names.
func register(w *worker.Worker, f *fines) {
	worker.Func(w, "fines_owed", f.owed)
	worker.Func(w, "pay_fine", f.pay)

	w.Resolver("member", func(_ context.Context, entry worker.Entry) (string, error) {
		return "member " + entry.Run.User, nil
	})
	// The host says who is calling, in the slot user_id. A guest has none.
	w.AccessCheck(func(_ context.Context, run worker.Run, _ string) (bool, error) {
		return run.User != "", nil
	})
	w.Hook("audit", func(_ context.Context, e *worker.Event) error {
		log.Printf("%s: %s called %s in %v %s", e.Run.ID, e.Agent, e.Tool, e.Latency, e.Error)
		return nil
	})
	w.MCPHeaders("shelves", func(context.Context, worker.MCPRequest) (http.Header, error) {
		return http.Header{"Authorization": {"Bearer " + shelvesToken}}, nil
	})
}
