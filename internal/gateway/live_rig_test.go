package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
)

// loop is a voice loop on a live connection. It plays a reply only when a test says so.
type loop struct {
	*rig
	ctx     context.Context
	conn    *websocket.Conn
	replica int
	start   wire.LiveIn
	ids     int
	unacked []wire.LiveIn
	// reply is the one that has yet to be played, and text its words so far.
	reply wire.LiveOut
	text  string
}

type liveOut struct {
	wire.LiveOut
	Error json.RawMessage `json:"error"`
}

func (r *rig) connect(start wire.Start) *loop {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	r.t.Cleanup(cancel)
	l := &loop{rig: r, ctx: ctx, start: wire.LiveIn{Type: wire.LiveStart, Start: start}}
	l.dial()
	return l
}

func (r *rig) live() *loop { return r.connect(wire.Start{Playbook: "shop"}) }

// dial connects to the other replica from the last time.
func (l *loop) dial() {
	l.replica = 1 - l.replica
	conn, _, err := websocket.Dial(l.ctx, l.replicas[l.replica]+"/v1/sessions/"+l.id+"/live", nil) //nolint:bodyclose // the connection owns it
	require.NoError(l.t, err)
	l.t.Cleanup(func() { _ = conn.CloseNow() })
	l.conn, l.start.Resend, l.start.Playing = conn, l.unacked, l.text != ""
	require.NoError(l.t, wsjson.Write(l.ctx, conn, l.start))
}

func (l *loop) reconnect() {
	_ = l.conn.CloseNow()
	l.dial()
}

func (l *loop) write(m wire.LiveIn) (id string) {
	if m.Final || slices.Contains([]wire.LiveType{wire.LivePlayed, wire.LiveKeypad, wire.LiveSilence, wire.LiveHangup}, m.Type) {
		l.ids++
		m.ID = fmt.Sprint(l.ids)
		l.unacked = append(l.unacked, m)
	}
	_ = wsjson.Write(l.ctx, l.conn, m) // the next read shows a connection that has closed
	return m.ID
}

func (l *loop) says(text string) *loop {
	l.write(wire.LiveIn{Type: wire.LiveTranscript, Text: text, Final: true})
	return l
}

// read returns the next message, having done what a loop does with it.
func (l *loop) read() (m liveOut, err error) {
	if err := wsjson.Read(l.ctx, l.conn, &m); err != nil {
		return m, err
	}
	switch m.Type {
	case wire.LiveAck, wire.LiveError:
		l.unacked = slices.DeleteFunc(slices.Clone(l.unacked), func(in wire.LiveIn) bool { return in.ID == m.ID })
	case wire.LiveWords:
		l.reply, l.text = m.LiveOut, l.text+m.Text
	case wire.LiveDone:
		if m.Reply == l.reply.Reply {
			l.reply = m.LiveOut
		}
	default:
	}
	return m, nil
}

func (l *loop) next(kind wire.LiveType) liveOut {
	l.t.Helper()
	for {
		m, err := l.read()
		require.NoError(l.t, err, "waiting for %s, having heard %q", kind, l.text)
		if m.Type == kind {
			return m
		}
		require.NotEqual(l.t, wire.LiveError, m.Type, string(m.Error))
	}
}

// listens returns the next reply that has words other than fillers, without playing it.
func (l *loop) listens() string {
	l.t.Helper()
	for {
		for l.reply.Type != wire.LiveDone {
			l.next(wire.LiveDone)
		}
		if text := withoutFillers(l.text); text != "" {
			return text
		}
		l.plays(false, l.text)
	}
}

func withoutFillers(text string) string {
	return strings.Join(strings.Fields(strings.NewReplacer(filler, "", "One moment.", "").Replace(text)), " ")
}

// hears plays the next reply to its end, and returns it.
func (l *loop) hears() string {
	l.t.Helper()
	text := l.listens()
	l.plays(false, l.text)
	return text
}

func (l *loop) plays(cut bool, text string) *loop {
	l.write(wire.LiveIn{Type: wire.LivePlayed, Mark: l.reply.Mark, Text: text, Cut: cut})
	l.reply, l.text = wire.LiveOut{}, ""
	return l
}

// cutsIn stops the reply after the caller has heard text.
func (l *loop) cutsIn(text string) *loop {
	l.write(wire.LiveIn{Type: wire.LiveInterrupt})
	return l.plays(true, text)
}

// liveAtConfirm returns a loop that has reached the hard checkpoint before the booking.
func (r *rig) liveAtConfirm() *loop {
	l := r.live()
	require.Equal(r.t, greeting, l.hears())
	require.Equal(r.t, "I heard a repair. Shall I book it?", l.says("a repair").hears())
	return l
}

// closes requires the action, with no words before it, and then the end of the connection.
func (l *loop) closes() wire.Action {
	l.t.Helper()
	action := l.next(wire.LiveAction).Action
	require.Empty(l.t, withoutFillers(l.text))
	for {
		if _, err := l.read(); err != nil {
			require.Equal(l.t, websocket.StatusNormalClosure, websocket.CloseStatus(err))
			return *action
		}
	}
}
