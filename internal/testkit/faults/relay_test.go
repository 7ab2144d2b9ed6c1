package faults

import (
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// relay passes TCP connections on to the server.
type relay struct {
	net.Listener
	open sync.Map
	// roundTrip is the time.Duration that it adds to each.
	roundTrip atomic.Int64
}

func newRelay(t testing.TB, target string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r := &relay{Listener: listener}
	t.Cleanup(func() {
		listener.Close()
		r.cut()
	})
	go func() {
		for {
			in, err := listener.Accept()
			if err != nil {
				return
			}
			go r.pass(in, target)
		}
	}()
	return r
}

func (r *relay) pass(in net.Conn, target string) {
	out, err := net.Dial("tcp", target)
	if err != nil {
		in.Close()
		return
	}
	r.open.Store(in, nil)
	defer r.open.Delete(in)
	go r.carry(out, in)
	r.carry(in, out)
}

// carry copies one way, each piece half a round trip after it came, and then closes to.
func (r *relay) carry(to, from net.Conn) {
	type piece struct {
		due  time.Time
		data []byte
	}
	pieces := make(chan piece, 1024)
	go func() {
		defer close(pieces)
		for buf := make([]byte, 32<<10); ; {
			n, err := from.Read(buf)
			if err != nil {
				return
			}
			pieces <- piece{time.Now().Add(time.Duration(r.roundTrip.Load() / 2)), slices.Clone(buf[:n])}
		}
	}()
	defer to.Close()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // if to has gone, the other direction closes from
	}
}

func (r *relay) cut() {
	for conn := range r.open.Range {
		conn.(net.Conn).Close()
	}
}
