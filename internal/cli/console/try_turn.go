package console

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
)

// turnLine is one line of a turn's answer. Pieces come first, then the reply, then the turn, which may outlast it.
type turnLine struct {
	Kind  talker.Kind `json:"kind,omitempty"`
	Text  string      `json:"text,omitempty"`
	Reply *spoken     `json:"reply,omitempty"`
	Turn  *timedTurn  `json:"turn,omitempty"`
	Error string      `json:"error,omitempty"`
}

type spoken struct {
	Text string `json:"text"`
	// Unworded means that a Talker model would have spoken, had there been one.
	Unworded     bool   `json:"unworded,omitempty"`
	Degraded     string `json:"degraded,omitempty"`
	FirstWordsMS int64  `json:"first_words_ms"`
	TalkerMS     int64  `json:"talker_ms"`
	// DirectorMS is 0 where the worker asked the Director.
	DirectorMS int64 `json:"director_ms"`
}

type timedTurn struct {
	wire.Turn
	MS int64 `json:"ms"`
}

// play gives the session an input, and answers it if it is an utterance. With no input, it says what is owed.
func (c *console) play(w http.ResponseWriter, r *http.Request) error {
	body, err := decode[struct{ Input *wire.Input }](r)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	t := turn{c.Talker, c.Client.Session(r.PathValue("id")), time.Now(), w}
	switch in := body.Input; {
	case in == nil:
		_, err = t.reply(r.Context(), func(ctx context.Context, say talker.Say) (talker.Result, error) {
			return t.talker.Speak(ctx, t.session, say)
		})
	case in.Kind == wire.KindUtterance:
		err = t.hear(r.Context(), *in)
	default:
		err = t.send(r.Context(), *in)
	}
	if err != nil {
		_ = t.write(turnLine{Error: refusalFor(err).Message}) // the browser has gone
	}
	return nil
}

type turn struct {
	talker  *talker.Talker
	session *client.Session
	began   time.Time
	w       http.ResponseWriter
}

func (t turn) write(line turnLine) error {
	if err := json.NewEncoder(t.w).Encode(line); err != nil {
		return err
	}
	return http.NewResponseController(t.w).Flush()
}

func (t turn) timed(done wire.Turn, err error) (*timedTurn, error) {
	return &timedTurn{done, time.Since(t.began).Milliseconds()}, err
}

func (t turn) send(ctx context.Context, in wire.Input) error {
	done, err := t.timed(t.session.Send(ctx, in))
	if err != nil {
		return err
	}
	return t.write(turnLine{Turn: done})
}

// hear waits for the turn beside the reply, since either may end first.
func (t turn) hear(ctx context.Context, in wire.Input) error {
	in.ID = rand.Text()
	var waiting errgroup.Group
	var done *timedTurn
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	waiting.Go(func() (err error) {
		done, err = t.timed(t.session.Await(ctx, in.ID))
		return err
	})
	result, err := t.reply(ctx, func(ctx context.Context, say talker.Say) (talker.Result, error) {
		return t.talker.Reply(ctx, t.session, in, say)
	})
	if err != nil || result.Input == "" { // the words were no decision, so an agent's question was put again
		return err
	}
	if err := waiting.Wait(); err != nil {
		return err
	}
	return t.write(turnLine{Turn: done})
}

func (t turn) reply(ctx context.Context, speak func(context.Context, talker.Say) (talker.Result, error)) (talker.Result, error) {
	var firstWords, talking, judging atomic.Int64
	result, err := speak(talker.WithTrace(ctx, talker.Trace{
		FirstWords: func(took time.Duration) { firstWords.Store(took.Milliseconds()) },
		Model: func(call talker.ModelCall) {
			switch {
			case call.Unused:
			case call.Director:
				judging.Add(call.Took.Milliseconds())
			default:
				talking.Add(call.Took.Milliseconds())
			}
		},
	}), func(piece talker.Piece) error { return t.write(turnLine{Kind: piece.Kind, Text: piece.Text}) })
	said := spoken{
		Text: result.Text, Unworded: errors.Is(err, talker.ErrNoModel),
		FirstWordsMS: firstWords.Load(), TalkerMS: talking.Load(), DirectorMS: judging.Load(),
	}
	if err != nil && !said.Unworded {
		return result, err
	}
	if result.Degraded != nil {
		said.Degraded = result.Degraded.Error()
	}
	return result, t.write(turnLine{Reply: &said})
}
