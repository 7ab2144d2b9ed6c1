package fakemodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/offstage/offstage/client/model"
)

type anthropic struct{}

type anthropicMessage struct {
	Role    model.Role
	Content []struct {
		Type, Text, ID, Name string
		Input                json.RawMessage
		ToolUseID            string `json:"tool_use_id"`
		IsError              bool   `json:"is_error"`
		Content              []struct{ Text string }
	}
}

type anthropicRequest struct {
	Model    string
	Stream   bool
	System   []struct{ Text string }
	Messages []anthropicMessage
	Tools    []struct {
		Name, Description string
		InputSchema       json.RawMessage `json:"input_schema"`
	}
	ToolChoice  struct{ Name string } `json:"tool_choice"`
	Temperature *float64
	TopP        *float64 `json:"top_p"`
	MaxTokens   int      `json:"max_tokens"`
}

func (anthropic) read(req *Request) error {
	var body anthropicRequest
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	req.Model, req.Stream = cmp.Or(req.Model, body.Model), body.Stream
	req.Temperature, req.TopP, req.MaxTokens = body.Temperature, body.TopP, body.MaxTokens
	for _, block := range body.System {
		req.System += block.Text
	}
	for _, tool := range body.Tools {
		if tool.Name == body.ToolChoice.Name {
			req.Schema = tool.InputSchema
		} else {
			req.Tools = append(req.Tools, model.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.InputSchema})
		}
	}
	for _, m := range body.Messages {
		if err := m.appendTo(req); err != nil {
			return err
		}
	}
	switch n := len(body.Messages); {
	case body.MaxTokens == 0:
		return errors.New("max_tokens is required")
	case n == 0 || body.Messages[0].Role != model.RoleUser || body.Messages[n-1].Role != model.RoleUser:
		return errors.New("the first and last messages must be the user's")
	}
	return nil
}

func (m anthropicMessage) appendTo(req *Request) error {
	if (m.Role != model.RoleUser && m.Role != model.RoleAssistant) || len(m.Content) == 0 {
		return fmt.Errorf("a message has the role %q and %d blocks", m.Role, len(m.Content))
	}
	message := model.Message{Role: m.Role}
	for _, block := range m.Content {
		switch block.Type {
		case "text":
			if strings.TrimSpace(block.Text) == "" {
				return errors.New("a text block is blank")
			}
			message.Content += block.Text
		case "tool_use":
			message.Calls = append(message.Calls, model.Call{ID: block.ID, Name: block.Name, Arguments: block.Input})
		case "tool_result":
			if message.Content != "" {
				return errors.New("tool results must come before text")
			}
			result := model.Message{Role: model.RoleTool, CallID: block.ToolUseID, IsError: block.IsError}
			for _, part := range block.Content {
				result.Content += part.Text
			}
			req.Messages = append(req.Messages, result)
		}
	}
	if message.Content != "" || len(message.Calls) > 0 {
		req.Messages = append(req.Messages, message)
	}
	return nil
}

func stopReason(reply Reply) string {
	if len(reply.Calls) > 0 {
		return "tool_use"
	}
	return "end_turn"
}

func (anthropic) whole(req Request, reply Reply) object {
	if req.Schema != nil && json.Valid([]byte(reply.Text)) {
		var body anthropicRequest
		_ = json.Unmarshal(req.Body, &body) // read has checked it
		reply = Reply{Calls: []model.Call{{ID: "toolu_forced", Name: body.ToolChoice.Name, Arguments: json.RawMessage(reply.Text)}}}
	}
	blocks := []object{}
	if reply.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": reply.Text})
	}
	for _, call := range reply.Calls {
		blocks = append(blocks, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": call.Arguments})
	}
	return object{
		"id": "msg_fake", "type": "message", "role": "assistant", "model": req.Model, "content": blocks,
		"stop_reason": stopReason(reply), "usage": object{"input_tokens": InputTokens, "output_tokens": OutputTokens},
	}
}

func (p anthropic) stream(req Request, reply Reply, send func(string, any)) {
	event := func(name string, data object) {
		data["type"] = name
		send(name, data)
	}
	index := 0
	block := func(start object, deltaType, field string, pieces []string) {
		event("content_block_start", object{"index": index, "content_block": start})
		for _, piece := range pieces {
			event("content_block_delta", object{"index": index, "delta": object{"type": deltaType, field: piece}})
		}
		event("content_block_stop", object{"index": index})
		index++
	}
	event("message_start", object{"message": p.whole(req, Reply{})})
	if reply.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", strings.SplitAfter(reply.Text, " "))
	}
	if reply.Break {
		event("error", failure("the stream broke"))
		return
	}
	for _, call := range reply.Calls {
		pieces := halves(call.Arguments)
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", pieces[:])
	}
	event("message_delta", object{"delta": object{"stop_reason": stopReason(reply)}, "usage": object{"output_tokens": OutputTokens}})
	event("message_stop", object{})
}
