package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/google/uuid"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/bench/paced"
)

// functionPhone is plain function calling: one prompt, every function on offer, and nothing stored.
// A function makes its step's requests, and then the model words the reply, unless that is a fixed line.
type functionPhone struct {
	*theatre
	call    *paced.Call
	request model.Request
	turns   int
}

func (p *functionPhone) dial(context.Context) error {
	script := p.call.Script
	p.request = model.Request{System: script.Instructions(), Messages: []model.Message{{Role: model.RoleAssistant, Content: script.Greeting}}}
	for _, t := range script.Turns {
		if t.Step != nil {
			schema, _ := json.Marshal(t.Step.Schema()) // it holds only text
			p.request.Tools = append(p.request.Tools, model.Tool{Name: t.Step.Function, Description: t.Step.When, Schema: schema})
		}
	}
	return nil
}

func (p *functionPhone) hear(ctx context.Context, kind, text string) error {
	if kind != paced.Final {
		return nil
	}
	m, err := p.model(model.Spec{Provider: model.OpenAI, Name: p.call.ID})
	if err != nil {
		return err
	}
	turn := p.call.Script.Turns[p.turns]
	p.turns++
	add := func(m model.Message) { p.request.Messages = append(p.request.Messages, m) }
	add(model.Message{Role: model.RoleUser, Content: text})
	for {
		resp, err := m.Generate(ctx, p.request, func(text string) { p.call.Note(paced.Said, text) })
		if err != nil {
			return err
		}
		if add(model.Message{Role: model.RoleAssistant, Content: resp.Text, Calls: resp.Calls}); len(resp.Calls) == 0 {
			return nil
		}
		results := []json.RawMessage{}
		for _, r := range turn.Step.Requests {
			result, err := baselineCall(ctx, baselineRequest{r.Method, p.call.Backend + r.Path})
			if err != nil {
				return err
			}
			results = append(results, result)
		}
		data, _ := json.Marshal(results) // it came from JSON
		if add(model.Message{Role: model.RoleTool, CallID: resp.Calls[0].ID, Content: string(data)}); p.call.Fixed {
			p.call.Note(paced.Said, turn.Reply)
			add(model.Message{Role: model.RoleAssistant, Content: turn.Reply})
			return nil
		}
	}
}

func (p *functionPhone) hangUp() {}

// chatPhone is a voice platform that has the gateway as its model.
type chatPhone struct {
	*theatre
	call    *paced.Call
	history []openai.ChatCompletionMessageParamUnion
}

func (p *chatPhone) dial(ctx context.Context) error {
	p.history = append(p.history, openai.SystemMessage("Answer the phone."))
	return p.reply(ctx)
}

func (p *chatPhone) hear(ctx context.Context, kind, text string) error {
	if kind != paced.Final {
		return nil
	}
	p.history = append(p.history, openai.UserMessage(text))
	return p.reply(ctx)
}

func (p *chatPhone) reply(ctx context.Context) error {
	chat := openai.NewChatCompletionService(option.WithBaseURL(p.gateway.URL+"/v1"), option.WithHTTPClient(pooled), option.WithMaxRetries(0))
	stream := chat.NewStreaming(ctx, openai.ChatCompletionNewParams{Model: p.call.ID, Messages: p.history}, option.WithHeader("X-Session-Id", p.call.ID))
	defer stream.Close()
	var said strings.Builder
	for stream.Next() {
		for _, choice := range stream.Current().Choices {
			p.call.Note(paced.Said, choice.Delta.Content)
			said.WriteString(choice.Delta.Content)
		}
	}
	p.history = append(p.history, openai.AssistantMessage(said.String()))
	return stream.Err()
}

func (p *chatPhone) hangUp() {}

// livePhone is a voice loop on a live connection, whose turn ends with the recogniser's final transcript.
type livePhone struct {
	gateway string
	call    *paced.Call
	conn    *websocket.Conn
}

func (p *livePhone) dial(ctx context.Context) error { return p.connect(ctx, p.call.ID, p.call.ID) }

func (p *livePhone) connect(ctx context.Context, session, playbook string) (err error) {
	if p.conn, _, err = websocket.Dial(ctx, p.gateway+"/v1/sessions/"+session+"/live", nil); err != nil { //nolint:bodyclose // the connection owns it
		return err
	}
	return p.ask(ctx, wire.LiveIn{Type: wire.LiveStart, Start: wire.Start{Playbook: playbook}})
}

func (p *livePhone) hear(ctx context.Context, kind, text string) error {
	switch kind {
	case paced.Speaking:
		return wsjson.Write(ctx, p.conn, wire.LiveIn{Type: wire.LiveSpeaking, Speaking: true})
	case paced.Interim:
		return wsjson.Write(ctx, p.conn, wire.LiveIn{Type: wire.LiveTranscript, Text: text})
	case paced.Predicted:
		// A voice detector needs about as long to notice the quiet.
		return errors.Join(
			wsjson.Write(ctx, p.conn, wire.LiveIn{Type: wire.LiveTranscript, Text: text, Stable: true}),
			wsjson.Write(ctx, p.conn, wire.LiveIn{Type: wire.LiveSpeaking}))
	case paced.Quiet:
		return nil
	}
	return p.ask(ctx, wire.LiveIn{Type: wire.LiveTranscript, ID: uuid.NewString(), Text: text, Final: true})
}

// ask sends a message, and plays the reply to it.
func (p *livePhone) ask(ctx context.Context, in wire.LiveIn) error {
	if err := wsjson.Write(ctx, p.conn, in); err != nil {
		return err
	}
	for said := ""; ; {
		var out struct {
			wire.LiveOut
			Error json.RawMessage
		}
		if err := wsjson.Read(ctx, p.conn, &out); err != nil {
			return err
		}
		switch out.Type {
		case wire.LiveError:
			return fmt.Errorf("the gateway answered %s", out.Error)
		case wire.LiveWords:
			p.call.Note(paced.Said, out.Text)
			said += out.Text
		case wire.LiveDone:
			if said != "" {
				return wsjson.Write(ctx, p.conn, wire.LiveIn{Type: wire.LivePlayed, ID: uuid.NewString(), Mark: out.Mark, Text: said})
			}
		}
	}
}

func (p *livePhone) hangUp() {
	if p.conn != nil {
		_ = p.conn.CloseNow()
	}
}
