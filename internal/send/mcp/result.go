package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/send"
)

// callResult reads the answer to a tools/call.
func callResult(response *jsonrpc.Response, fromGraph bool) tool.Result {
	if response.Error != nil {
		return tool.Result{Error: cmp.Or(response.Error.Error(), "the server refused the request")}
	}
	if len(response.Result) > tool.MaxResponseBytes {
		return tool.Unknown(send.ErrAnswerTooLarge)
	}
	var answer struct {
		Content           []struct{ Type, Text string }
		StructuredContent json.RawMessage
		IsError           bool
		ResultType        string
	}
	if json.Unmarshal(response.Result, &answer) != nil {
		return tool.Unknown(errors.New("the answer is not a tool's result"))
	}
	if answer.ResultType == "input_required" {
		return tool.Result{Error: "the server asked for more input, which a tool cannot give"}
	}
	var texts []string
	for _, block := range answer.Content {
		if block.Type == "text" {
			texts = append(texts, block.Text)
		}
	}
	text, textKey := strings.Join(texts, "\n"), "text"
	if fromGraph {
		textKey = "value"
	}
	r := tool.Result{OK: !answer.IsError}
	if answer.StructuredContent != nil {
		send.ReadData(&r, answer.StructuredContent, textKey)
	}
	if r.Data.Value == nil {
		send.ReadData(&r, []byte(text), textKey)
	}
	if answer.IsError {
		r.Error = cmp.Or(text, "the tool reported an error")
	}
	return r
}

func decodeResponse(data []byte) *jsonrpc.Response {
	msg, _ := jsonrpc.DecodeMessage(data) // anything else is no response
	response, _ := msg.(*jsonrpc.Response)
	return response
}

// responseAmong finds the response in the server-sent events that answer one request.
func responseAmong(events []byte) *jsonrpc.Response {
	var data []byte
	for line := range bytes.Lines(events) {
		if field, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(data, field...)
		} else if len(bytes.TrimSpace(line)) == 0 && len(data) > 0 {
			if response := decodeResponse(data); response != nil {
				return response
			}
			data = nil
		}
	}
	return decodeResponse(data)
}
