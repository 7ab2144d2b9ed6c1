package fakemodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
	System   text
	Messages []anthropicMessage
	Tools    []struct {
		Name, Description string
		InputSchema       json.RawMessage `json:"input_schema"`
		Eager             bool            `json:"eager_input_streaming"`
	}
	ToolChoice   struct{ Name string } `json:"tool_choice"`
	Temperature  *float64
	TopP         *float64 `json:"top_p"`
	MaxTokens    int      `json:"max_tokens"`
	Thinking     struct{ Type string }
	OutputConfig struct{ Effort model.Effort } `json:"output_config"`
}

func (anthropic) read(req *Request) error {
	var body anthropicRequest
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	req.Model, req.Stream = cmp.Or(req.Model, body.Model), body.Stream || strings.HasSuffix(req.Path, bedrockStream)
	req.Temperature, req.TopP, req.MaxTokens = body.Temperature, body.TopP, body.MaxTokens
	req.System, req.Stable = body.System.whole, body.System.marked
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
	req.Effort = cmp.Or(map[string]model.Effort{"disabled": model.EffortNone, "between_tools": "minimal"}[body.Thinking.Type], body.OutputConfig.Effort)
	rules := rulesOf(req.Model)
	if rules.reasons && req.Schema != nil {
		return unsupported("this model takes no forced tool_choice")
	}
	_, err := walkThinking(req)
	return cmp.Or(err, rules.check(*req))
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
	switch {
	case reply.Stop == Refused:
		return "refusal"
	case reply.Stop == CutOff:
		return "max_tokens"
	case len(reply.Calls) > 0:
		return "tool_use"
	}
	return "end_turn"
}

// content is a reply's blocks. A model that reasons thinks before its words, and again before each call.
func content(req Request, reply Reply) []object {
	signer, _ := walkThinking(&req) // read has checked it
	thinks, blocks := rulesOf(req.Model).reasons && req.Effort != model.EffortNone, []object{}
	add := func(block object) {
		if thinks {
			thought := object{"type": "thinking", "thinking": "", "signature": signer.sign()}
			signer.add(thought)
			blocks = append(blocks, thought)
		}
		signer.add(block)
		blocks = append(blocks, block)
	}
	if reply.Text != "" {
		add(object{"type": "text", "text": reply.Text})
	}
	for _, call := range reply.Calls {
		add(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": call.Arguments})
	}
	return blocks
}

// forced makes JSON the input of the tool that req forces, if any, and reports whether that is streamed as it is written.
func forced(req Request, reply Reply) (_ Reply, eager bool) {
	if req.Schema == nil || !json.Valid([]byte(reply.Text)) {
		return reply, false
	}
	var body anthropicRequest
	_ = json.Unmarshal(req.Body, &body) // read has checked it
	reply.Text, reply.Calls = "", []model.Call{{ID: "toolu_forced", Name: body.ToolChoice.Name, Arguments: json.RawMessage(reply.Text)}}
	return reply, body.Tools[0].Eager
}

func (anthropic) whole(req Request, reply Reply) object {
	reply, _ = forced(req, reply)
	return object{
		"id": "msg_fake", "type": "message", "role": "assistant", "model": req.Model, "content": content(req, reply),
		"stop_reason": stopReason(reply), "usage": object{"input_tokens": InputTokens, "output_tokens": OutputTokens},
	}
}

func (p anthropic) stream(req Request, reply Reply, send func(string, any)) {
	event := func(name string, data object) {
		data["type"] = name
		send(name, data)
	}
	opening := p.whole(req, Reply{})
	opening["stop_reason"] = nil
	event("message_start", object{"message": opening})
	written := reply
	reply, eager := forced(req, reply)
	for index, block := range content(req, reply) {
		start := func(field string, empty any) {
			begun := maps.Clone(block)
			begun[field] = empty
			event("content_block_start", object{"index": index, "content_block": begun})
		}
		delta := func(kind, field string, piece any) {
			event("content_block_delta", object{"index": index, "delta": object{"type": kind, field: piece}})
		}
		switch block["type"] {
		case "thinking":
			start("signature", "")
			delta("signature_delta", "signature", block["signature"])
		case "text":
			start("text", "")
			reply.words(func(word string) { delta("text_delta", "text", word) })
		default:
			start("input", object{})
			piece := func(text string) { delta("input_json_delta", "partial_json", text) }
			switch input := block["input"].(json.RawMessage); {
			case string(input) == "{}":
				piece("")
			case eager:
				written.words(piece)
			default:
				for _, half := range halves(input) {
					piece(half)
				}
			}
		}
		event("content_block_stop", object{"index": index})
	}
	if reply.Break {
		event("error", failure("the stream broke"))
		return
	}
	event("message_delta", object{"delta": object{"stop_reason": stopReason(reply)}, "usage": object{"output_tokens": OutputTokens}})
	event("message_stop", object{})
}
