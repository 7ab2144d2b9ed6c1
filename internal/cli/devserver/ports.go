package devserver

import (
	"errors"
	"fmt"
	"net"
	"strconv"

	"go.temporal.io/server/common/testing/freeport"
)

const loopback = "127.0.0.1"

// ports are everything a server listens on. The last three are private to it
// and differ from run to run. ui is zero when there is no UI.
type ports struct {
	frontend, http, ui        int
	history, matching, worker int
}

// choosePorts fills in free ports and proves the requested ones usable.
// Temporal binds its own sockets and treats a failure as fatal, so this is the
// place where a busy port can still be explained.
func choosePorts(o Options) (ports, error) {
	type request struct {
		use  string
		port *int
	}
	p := ports{frontend: o.Port, http: o.HTTPPort}
	requests := []request{{"Temporal", &p.frontend}, {"Temporal's HTTP API", &p.http}}
	if o.UI {
		p.ui = o.UIPort
		requests = append(requests, request{"the Temporal UI", &p.ui})
	}

	uses := map[int]string{}
	for _, r := range requests {
		port := *r.port
		if port == 0 {
			*r.port = freeport.MustGetFreePort()
			continue
		}
		if other, taken := uses[port]; taken {
			return ports{}, fmt.Errorf("port %d is given for both %s and %s", port, other, r.use)
		}
		uses[port] = r.use
		l, err := listen(port, r.use)
		if err != nil {
			return ports{}, err
		}
		_ = l.Close()
	}
	p.history, p.matching, p.worker = freeport.MustGetFreePort(), freeport.MustGetFreePort(), freeport.MustGetFreePort()
	return p, nil
}

func listen(port int, use string) (net.Listener, error) {
	l, err := net.Listen("tcp", address(port))
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("cannot use port %d for %s: %w", port, use, op.Err)
	}
	return l, err
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}
