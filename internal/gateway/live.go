package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/pause"
)

// live serves a live connection. It only carries messages: the Talker takes the turns.
func (g *gateway) live(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	if err := wire.CheckSessionID(id); err != nil {
		return badRequest("%v", err)
	}
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		return refuse(http.StatusUpgradeRequired, "upgrade_required", "this route takes a WebSocket")
	}
	// The guard has judged the Origin.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return nil // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	g.meters.addLive(1)
	defer g.meters.addLive(-1)
	conn.SetReadLimit(maxChatBytes)
	ctx, stop := untilStopping(r.Context())
	defer stop()

	socket := liveSocket{gateway: g, conn: conn, r: r}
	switch err := socket.serve(ctx, id); {
	case err == nil:
		_ = conn.Close(websocket.StatusNormalClosure, "the call is over")
	case ctx.Err() != nil:
		_ = conn.Close(websocket.StatusServiceRestart, "the gateway is stopping")
	case !errors.Is(err, talker.ErrDisconnected):
		p := g.problemFor(r, err)
		_ = socket.send(wire.LiveOut{Type: wire.LiveError, Err: p})
		if p.status < http.StatusInternalServerError && p.status != http.StatusTooManyRequests {
			_ = conn.Close(websocket.StatusPolicyViolation, p.Code)
		} else {
			_ = conn.Close(websocket.StatusTryAgainLater, p.Code)
		}
	}
	return nil
}

type liveSocket struct {
	*gateway
	conn *websocket.Conn
	r    *http.Request
}

func (s liveSocket) serve(ctx context.Context, id string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	in := make(chan wire.LiveIn)
	go s.read(ctx, in)
	go s.ping(ctx)

	var first wire.LiveIn
	select {
	case first = <-in:
	case <-time.After(writeTimeout):
	case <-ctx.Done():
	}
	if first.Type != wire.LiveStart || first.Playbook == "" {
		return badRequest(`the first message must be {"type": "start", "playbook": NAME}`)
	}
	ctx, watcher := s.watch(ctx, "live", id, first.Start)
	return s.Talker.Live(ctx, s.Client.Session(id), talker.Connection{
		Start: first, In: in, Send: s.send,
		Open: watcher.open, Degraded: watcher.degraded,
	})
}

// read ends with the connection. Ending it by ctx would leave no way to say why.
func (s liveSocket) read(ctx context.Context, in chan<- wire.LiveIn) {
	defer close(in)
	for {
		_, data, err := s.conn.Read(context.WithoutCancel(ctx))
		if err != nil {
			return
		}
		var m wire.LiveIn
		if err := json.Unmarshal(data, &m); err != nil {
			problem := badRequest("a message must be a JSON object")
			if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
				problem = badRequest("%q has the wrong JSON type", wrong.Field)
			}
			_ = s.send(wire.LiveOut{Type: wire.LiveError, ID: m.ID, Err: problem})
			continue
		}
		select {
		case in <- m:
		case <-ctx.Done():
		}
	}
}

// ping frees the connection of a peer that has gone without a word.
func (s liveSocket) ping(ctx context.Context) {
	for pause.For(ctx, pingEvery) {
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
		if s.conn.Ping(brief) != nil {
			_ = s.conn.CloseNow()
		}
		cancel()
	}
}

func (s liveSocket) send(m wire.LiveOut) error {
	out := struct {
		wire.LiveOut
		Error *problem `json:"error,omitempty"`
	}{LiveOut: m}
	if m.Err != nil {
		out.Error = s.problemFor(s.r, m.Err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	if wsjson.Write(ctx, s.conn, out) != nil {
		return talker.ErrDisconnected
	}
	return nil
}
