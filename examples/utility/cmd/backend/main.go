// Command backend serves the utility example's APIs. GET /records lists its payments and what its CRM holds.
package main

import (
	"flag"
	"time"

	"github.com/offstage/offstage/examples/internal/sample"
	"github.com/offstage/offstage/examples/utility"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8091", "the `HOST:PORT` to serve on")
	outageTime := flag.Duration("outage-time", 15*time.Second, "how long an outage takes to look up")
	settleTime := flag.Duration("settle-time", 8*time.Second, "how long after a payment its webhook is sent")
	flag.Parse()
	sample.Serve("UTILITY_URL", *address, utility.NewBackend(*outageTime, *settleTime))
}
