package fakemodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/offstage/offstage/client/model"
)

// responses is OpenAI's Responses API, for a client that must leave nothing stored there.
type responses struct{}

type responsesItem struct {
	Type, ID, Name, Arguments, Output string
	Role                              model.Role
	Content                           text
	CallID                            string `json:"call_id"`
	Encrypted                         string `json:"encrypted_content"`
}

func (responses) read(req *Request) error {
	var body struct {
		Model, Instructions string
		Stream              bool
		Store               *bool
		Input               []responsesItem
		Tools               []struct {
			Name, Description string
			Parameters        json.RawMessage
			Strict            *bool
		}
		Text struct {
			Format struct{ Schema json.RawMessage }
		}
		Reasoning   struct{ Effort model.Effort }
		Temperature *float64
		TopP        *float64 `json:"top_p"`
		MaxTokens   int      `json:"max_output_tokens"`
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	req.Model, req.Stream, req.System, req.Schema = body.Model, body.Stream, body.Instructions, body.Text.Format.Schema
	req.Temperature, req.TopP, req.MaxTokens, req.Effort = body.Temperature, body.TopP, body.MaxTokens, body.Reasoning.Effort
	for _, tool := range body.Tools {
		if tool.Strict == nil || *tool.Strict {
			return fmt.Errorf("%s would be strict, and all its properties required", tool.Name)
		}
		req.Tools = append(req.Tools, model.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Parameters})
	}
	if body.Store == nil || *body.Store {
		return errors.New("the conversation would be stored")
	}
	reasoned := false
	for i, item := range body.Input {
		switch {
		case i == 0 && item.Role == "developer":
			req.System, req.Stable = item.Content.whole, item.Content.marked
		case item.Type == "reasoning" && item.Encrypted != "sealed by "+req.Model:
			return fmt.Errorf("the encrypted content of %s cannot be read", item.ID)
		case item.Type == "reasoning" && (i+1 == len(body.Input) || body.Input[i+1].ID == ""):
			return fmt.Errorf("%s lacks the item that followed it", item.ID)
		case item.Type == "reasoning":
			req.Reasoning++
			reasoned = true
		case item.ID != "" && !reasoned && reasons(*req):
			return fmt.Errorf("%s lacks its reasoning item", item.ID)
		default:
			reasoned = reasoned && item.ID != ""
			item.appendTo(req)
		}
	}
	return rulesOf(req.Model).check(*req)
}

func reasons(req Request) bool { return rulesOf(req.Model).reasons && req.Effort != model.EffortNone }

func (item responsesItem) appendTo(req *Request) {
	switch item.Type {
	case "function_call_output":
		req.Messages = append(req.Messages, model.Message{Role: model.RoleTool, CallID: item.CallID, Content: item.Output})
	case "function_call":
		if n := len(req.Messages); n == 0 || req.Messages[n-1].Role != model.RoleAssistant {
			req.Messages = append(req.Messages, model.Message{Role: model.RoleAssistant})
		}
		last := &req.Messages[len(req.Messages)-1]
		last.Calls = append(last.Calls, model.Call{ID: item.CallID, Name: item.Name, Arguments: json.RawMessage(item.Arguments)})
	default:
		req.Messages = append(req.Messages, model.Message{Role: item.Role, Content: item.Content.whole})
	}
}

func (responses) whole(req Request, reply Reply) object {
	output := []object{}
	if reasons(req) {
		output = append(output, object{"type": "reasoning", "id": "rs_fake", "summary": []object{}, "encrypted_content": "sealed by " + req.Model})
	}
	if reply.Text != "" {
		output = append(output, object{
			"type": "message", "id": "msg_fake", "role": "assistant", "status": "completed",
			"content": []object{{"type": "output_text", "text": reply.Text, "annotations": []object{}}},
		})
	}
	for _, call := range reply.Calls {
		output = append(output, object{"type": "function_call", "id": "fc_" + call.ID, "call_id": call.ID, "name": call.Name, "arguments": string(call.Arguments)})
	}
	response := object{
		"id": "resp_fake", "object": "response", "created_at": 1, "model": req.Model, "status": "completed", "output": output,
		"parallel_tool_calls": true, "tool_choice": "auto", "tools": []object{},
		"usage": object{
			"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens,
			"input_tokens_details": object{"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens_details": object{"reasoning_tokens": 0},
		},
	}
	if reason := map[Stop]string{Refused: "content_filter", CutOff: "max_output_tokens"}[reply.Stop]; reason != "" {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	return response
}

func (p responses) stream(req Request, reply Reply, send func(string, any)) {
	sequence := 0
	event := func(name string, data object) {
		data["type"], data["sequence_number"] = name, sequence
		sequence++
		send(name, data)
	}
	whole := p.whole(req, reply)
	opening := maps.Clone(whole)
	opening["status"], opening["output"] = "in_progress", []object{}
	event("response.created", object{"response": opening})
	output := whole["output"].([]object)
	at := slices.IndexFunc(output, func(item object) bool { return item["type"] == "message" })
	if !reply.words(func(word string) {
		if word != "" {
			event("response.output_text.delta", object{"item_id": "msg_fake", "output_index": at, "content_index": 0, "delta": word, "logprobs": []object{}})
		}
	}) {
		event("error", object{"code": "server_error", "message": "the stream broke"})
		return
	}
	for i, item := range output {
		event("response.output_item.done", object{"output_index": i, "item": item})
	}
	event(fmt.Sprint("response.", whole["status"]), object{"response": whole})
}
