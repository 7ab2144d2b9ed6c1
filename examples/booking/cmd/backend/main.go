// Command backend serves the booking example's API. GET /ledger lists its charges.
package main

import (
	"flag"

	"github.com/offstage/offstage/examples/booking"
	"github.com/offstage/offstage/examples/internal/sample"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8090", "the `HOST:PORT` to serve on")
	chargeTime := flag.Duration("charge-time", 0, "how long a charge takes to be answered")
	flag.Parse()
	sample.Serve("BOOKING_URL", *address, booking.NewBackend(*chargeTime))
}
