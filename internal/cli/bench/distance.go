package bench

import (
	"context"
	"net"
	"time"
)

// Distant returns a loopback address that reaches a server with a round trip of rtt, until ctx ends.
func Distant(ctx context.Context, server string, rtt time.Duration) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", server)
			if err != nil {
				_ = near.Close() // which the client reports
				continue
			}
			go delay(far, near, rtt/2)
			go delay(near, far, rtt/2)
		}
	}()
	return listener.Addr().String(), nil
}

// delay passes each packet on so long after it came, however many are on their way.
func delay(to, from net.Conn, by time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 4096)
	go func() {
		defer close(packets)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if packets <- (packet{append([]byte(nil), buffer[:n]...), time.Now().Add(by)}); err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for p := range packets {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // if that end has gone, the other direction closes this one
	}
}
