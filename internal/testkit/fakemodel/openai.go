package fakemodel

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/offstage/offstage/client/model"
)

type openAI struct{}

func (openAI) read(req *Request) error {
	var body struct {
		Model    string
		Stream   bool
		Messages []struct {
			Role       model.Role
			Content    text
			ToolCallID string `json:"tool_call_id"`
			ToolCalls  []struct {
				ID       string
				Function struct{ Name, Arguments string }
			} `json:"tool_calls"`
		}
		Tools []struct {
			Function struct {
				Name, Description string
				Parameters        json.RawMessage
			}
		}
		ResponseFormat struct {
			JSONSchema struct{ Schema json.RawMessage } `json:"json_schema"`
		} `json:"response_format"`
		Temperature         *float64
		TopP                *float64     `json:"top_p"`
		MaxTokens           int          `json:"max_tokens"`
		MaxCompletionTokens int          `json:"max_completion_tokens"`
		Effort              model.Effort `json:"reasoning_effort"`
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	req.Model, req.Stream, req.Schema = body.Model, body.Stream, body.ResponseFormat.JSONSchema.Schema
	req.Temperature, req.TopP, req.MaxTokens = body.Temperature, body.TopP, cmp.Or(body.MaxTokens, body.MaxCompletionTokens)
	for _, tool := range body.Tools {
		req.Tools = append(req.Tools, model.Tool{Name: tool.Function.Name, Description: tool.Function.Description, Schema: tool.Function.Parameters})
	}
	for i, m := range body.Messages {
		if i == 0 && m.Role == model.RoleSystem {
			req.System, req.Stable = m.Content.whole, m.Content.marked
			continue
		}
		message := model.Message{Role: m.Role, Content: m.Content.whole, CallID: m.ToolCallID}
		for _, call := range m.ToolCalls {
			message.Calls = append(message.Calls, model.Call{ID: call.ID, Name: call.Function.Name, Arguments: json.RawMessage(call.Function.Arguments)})
		}
		req.Messages = append(req.Messages, message)
	}
	if body.Model == "" || len(body.Messages) == 0 {
		return errors.New("model and messages are required")
	}
	req.Effort = body.Effort
	rules := rulesOf(req.Model)
	if rules.reasons && len(req.Tools) > 0 && req.Effort != model.EffortNone {
		return unsupported("this model takes function tools on /v1/responses, or with reasoning_effort 'none'")
	}
	return rules.check(*req)
}

var openAIUsage = object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}

func finishReason(reply Reply) string {
	switch {
	case reply.Stop == Refused:
		return "content_filter"
	case reply.Stop == CutOff:
		return "length"
	case len(reply.Calls) > 0:
		return "tool_calls"
	}
	return "stop"
}

func (openAI) whole(req Request, reply Reply) object {
	var calls []object
	for _, call := range reply.Calls {
		calls = append(calls, object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": string(call.Arguments)}})
	}
	message := object{"role": "assistant", "content": reply.Text, "tool_calls": calls}
	return object{
		"id": "chatcmpl-fake", "object": "chat.completion", "created": 1, "model": req.Model, "usage": openAIUsage,
		"choices": []object{{"index": 0, "message": message, "finish_reason": finishReason(reply)}},
	}
}

func (openAI) stream(req Request, reply Reply, send func(string, any)) {
	chunk := func(choices []object, usage object) {
		send("", object{"id": "chatcmpl-fake", "object": "chat.completion.chunk", "created": 1, "model": req.Model, "choices": choices, "usage": usage})
	}
	delta := func(d object) { chunk([]object{{"index": 0, "delta": d}}, nil) }
	if !reply.words(func(word string) { delta(object{"role": "assistant", "content": word}) }) {
		send("", failure("the stream broke"))
		return
	}
	for i, call := range reply.Calls {
		delta(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name}}}})
		for _, half := range halves(call.Arguments) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": half}}}})
		}
	}
	chunk([]object{{"index": 0, "delta": object{}, "finish_reason": finishReason(reply)}}, nil)
	chunk([]object{}, openAIUsage)
	send("", "[DONE]")
}
