package gateway

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/offstage/offstage/client/talker"
)

// completion is a chat completion, or one chunk of it.
type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
}

type choice struct {
	Index        int      `json:"index"`
	Message      *message `json:"message,omitempty"`
	Delta        *message `json:"delta,omitempty"`
	FinishReason *string  `json:"finish_reason"`
}

type message struct {
	Role    string `json:"role,omitempty"`
	Content string `json:"content,omitempty"`
}

// usage is always zero: a turn's tokens are spent in several places, some later.
type usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
}

func (g *gateway) chat(w http.ResponseWriter, r *http.Request) error {
	req, err := readChat(r)
	if err != nil {
		return err
	}
	reply := completion{ID: "chatcmpl-" + rand.Text(), Created: time.Now().Unix(), Model: req.Model}
	if req.Stream {
		return g.streamReply(w, r, req, reply)
	}

	var text strings.Builder
	err = g.talk(r, req, func(piece talker.Piece) error {
		// A filler that arrives with the answer covers nothing.
		if piece.Kind != talker.Filler {
			text.WriteString(piece.Text)
		} else if text.Len() > 0 {
			text.WriteByte(' ')
		}
		return nil
	})
	if err != nil {
		return err
	}
	reply.Object, reply.Usage = "chat.completion", &usage{}
	reply.Choices = []choice{{Message: &message{Role: "assistant", Content: text.String()}, FinishReason: new("stop")}}
	writeJSON(w, http.StatusOK, reply)
	return nil
}

func (g *gateway) streamReply(w http.ResponseWriter, r *http.Request, req chatRequest, chunk completion) error {
	stream := eventStream{w: w}
	chunk.Object = "chat.completion.chunk"
	send := func(choices ...choice) error {
		chunk.Choices = append([]choice{}, choices...)
		return stream.send("", chunk)
	}
	err := g.talk(r, req, func(piece talker.Piece) error {
		delta := &message{Content: piece.Text}
		if !stream.begun {
			delta.Role = "assistant"
		}
		if piece.Kind == talker.Filler {
			delta.Content = req.platform.flush(piece.Text)
		}
		return send(choice{Delta: delta})
	})
	// From here a failed write means that the peer has gone, and there is no one to tell.
	switch {
	case err != nil && !stream.begun:
		return err
	case err != nil:
		_ = stream.send("", g.problemFor(r, err).body())
	default:
		_ = send(choice{Delta: &message{}, FinishReason: new("stop")})
		if req.StreamOptions.IncludeUsage {
			chunk.Usage = &usage{}
			_ = send()
		}
	}
	_ = stream.write("data: [DONE]")
	return nil
}

func (g *gateway) talk(r *http.Request, req chatRequest, say talker.Say) error {
	s, err := g.open(r.Context(), req.session, req.Model)
	if err != nil {
		return err
	}
	result, err := g.Talker.Continue(r.Context(), s, talker.Conversation{Messages: req.history(), Streamed: req.Stream}, say)
	if err != nil {
		return err
	}
	if result.Degraded != nil {
		g.Logger.Warn("a reply was degraded", "session", s.ID(), "error", result.Degraded)
	}
	return nil
}

func (g *gateway) models(w http.ResponseWriter, _ *http.Request) error {
	type entry struct {
		ID      string `json:"id"`
		Object  string `json:"object"`
		Created int64  `json:"created"`
		OwnedBy string `json:"owned_by"`
	}
	list := struct {
		Object string  `json:"object"`
		Data   []entry `json:"data"`
	}{Object: "list", Data: []entry{}}
	if g.Playbooks != nil {
		for _, name := range g.Playbooks() {
			list.Data = append(list.Data, entry{ID: name, Object: "model", OwnedBy: "offstage"})
		}
	}
	writeJSON(w, http.StatusOK, list)
	return nil
}
