package gateway

import (
	"context"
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
	Role      string     `json:"role,omitempty"`
	Content   string     `json:"content,omitempty"`
	ToolCalls []toolCall `json:"tool_calls,omitempty"`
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

	// A filler that arrives with the answer covers nothing.
	hold := ""
	result, err := g.talk(r, req, func(piece talker.Piece) error {
		if piece.Kind == talker.Hold {
			hold = piece.Text
		}
		return nil
	})
	if err != nil {
		return err
	}
	answer := &message{Role: "assistant", Content: strings.TrimSpace(result.Text + " " + strings.TrimSpace(hold)), ToolCalls: g.actionCalls(req, result)}
	reply.Object, reply.Usage = "chat.completion", &usage{}
	reply.Choices = []choice{{Message: answer, FinishReason: finishReason(answer.ToolCalls)}}
	writeJSON(w, http.StatusOK, reply)
	return nil
}

func finishReason(calls []toolCall) *string {
	if calls != nil {
		return new("tool_calls")
	}
	return new("stop")
}

func (g *gateway) actionCalls(req chatRequest, result talker.Result) []toolCall {
	calls := req.callFor(result)
	if calls == nil && result.Action != nil && result.Action.To != "" && req.platform != plain {
		g.Logger.Warn("no transfer was asked for: the request offers no transferCall or transfer_to_number, or reports on one", "session", req.session)
	}
	return calls
}

func (g *gateway) streamReply(w http.ResponseWriter, r *http.Request, req chatRequest, chunk completion) error {
	stream := eventStream{w: w}
	chunk.Object = "chat.completion.chunk"
	send := func(choices ...choice) error {
		chunk.Choices = append([]choice{}, choices...)
		return stream.send("", chunk)
	}
	result, err := g.talk(r, req, func(piece talker.Piece) error {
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
		// In a chunk of its own, as some platforms drop text that shares one with a call.
		calls := g.actionCalls(req, result)
		if calls != nil {
			_ = send(choice{Delta: &message{ToolCalls: calls}})
		}
		_ = send(choice{Delta: &message{}, FinishReason: finishReason(calls)})
		if req.StreamOptions.IncludeUsage {
			chunk.Usage = &usage{}
			_ = send()
		}
	}
	_ = stream.write("data: [DONE]")
	return nil
}

func (g *gateway) talk(r *http.Request, req chatRequest, say talker.Say) (talker.Result, error) {
	ctx, watcher := g.watch(r.Context(), "chat", req.session, req.start)
	conversation := talker.Conversation{
		Messages: req.history(), Streamed: req.Stream, Language: req.start.Session.Language,
		// These two ask for a reply only when the caller has spoken.
		StaysOpen: req.platform == vapi || req.platform == elevenLabs,
		Open:      watcher.open,
	}
	key := digest(req.session, req.Model, conversation.Messages, conversation.Streamed, conversation.StaysOpen)
	return g.replies.join(ctx, key, say, func(ctx context.Context, say talker.Say) (talker.Result, error) {
		result, err := g.Talker.Continue(ctx, g.Client.Session(req.session), conversation, say)
		if result.Degraded != nil {
			watcher.degraded(result.Degraded)
		}
		return result, err
	})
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
