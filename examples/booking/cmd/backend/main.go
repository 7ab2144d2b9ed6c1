// Command backend serves the booking example's API. GET /ledger lists its charges.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/offstage/offstage/examples/booking"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8090", "the `HOST:PORT` to serve on")
	chargeTime := flag.Duration("charge-time", 0, "how long a charge takes to be answered")
	flag.Parse()
	if err := serve(*address, booking.NewBackend(*chargeTime)); err != nil {
		fmt.Fprintln(os.Stderr, "backend:", err)
		os.Exit(1)
	}
}

// serve runs until SIGINT or SIGTERM, and then lets requests finish.
func serve(address string, handler http.Handler) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Printf("ready: BOOKING_URL=http://%s\n", listener.Addr())

	server := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second}
	stopped := make(chan error, 1)
	context.AfterFunc(ctx, func() {
		stop() // a second signal ends the process at once
		stopped <- server.Shutdown(context.Background())
	})
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return <-stopped
}
