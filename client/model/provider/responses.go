package provider

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"

	"github.com/offstage/offstage/client/model"
)

// betweenMessages parts the messages of one answer.
const betweenMessages = "\n\n"

// responsesAPI speaks OpenAI's Responses API. The provider is asked to store
// nothing, so reasoning comes encrypted, and goes back with the calls that it led to.
type responsesAPI struct {
	spec    model.Spec
	service responses.ResponseService
}

func (a *responsesAPI) generate(ctx context.Context, req model.Request, refused features, onText func(string)) (model.Response, error) {
	params, err := a.params(req, refused)
	if err != nil {
		return model.Response{}, err
	}
	var answer *responses.Response
	if onText == nil {
		answer, err = a.service.New(ctx, params)
	} else {
		answer, err = a.stream(ctx, params, onText)
	}
	switch {
	case err != nil:
		return model.Response{}, err
	case answer.Status == responses.ResponseStatusFailed:
		return model.Response{}, chatRefusal(http.StatusOK, []byte(answer.RawJSON()))
	}
	resp, end := a.read(answer)
	return end.checked(req, resp)
}

// stream returns the whole answer, which the last event holds.
func (a *responsesAPI) stream(ctx context.Context, params responses.ResponseNewParams, onText func(string)) (*responses.Response, error) {
	stream := a.service.NewStreaming(ctx, params)
	defer stream.Close()
	for item := int64(-1); stream.Next(); {
		switch event := stream.Current(); event.Type {
		case "response.output_text.delta":
			if item >= 0 && item != event.OutputIndex {
				onText(betweenMessages)
			}
			item = event.OutputIndex
			onText(event.Delta)
		case "response.completed", "response.incomplete", "response.failed":
			return &event.Response, nil
		case "error":
			return nil, &Error{Status: http.StatusOK, Code: event.Code, Param: event.Param, Detail: event.Message}
		}
	}
	if err := stream.Err(); err != nil {
		return nil, streamError(err)
	}
	return nil, &Error{Status: http.StatusOK}
}

func (a *responsesAPI) read(answer *responses.Response) (resp model.Response, end ending) {
	resp.InputTokens, resp.OutputTokens = int(answer.Usage.InputTokens), int(answer.Usage.OutputTokens)
	var messages []string
	var items []json.RawMessage
	refusal, portable := answer.IncompleteDetails.Reason == "content_filter", true
	for _, item := range answer.Output {
		items = append(items, json.RawMessage(item.RawJSON()))
		switch item.Type {
		case "message":
			var text strings.Builder
			for _, part := range item.Content {
				text.WriteString(part.Text)
				refusal = refusal || part.Type == "refusal"
			}
			if text.Len() > 0 {
				messages = append(messages, text.String())
			}
		case "function_call":
			call := item.AsFunctionCall()
			resp.Calls = append(resp.Calls, newCall(call.CallID, call.Name, call.Arguments))
			if call.Status == responses.ResponseFunctionToolCallStatusIncomplete {
				end = cutOff
			}
		case "reasoning":
			portable = portable && item.EncryptedContent != "" // or else it names something that was not stored
		}
	}
	if resp.Text = strings.Join(messages, betweenMessages); portable {
		keep(resp, opaque{Items: items, Bound: a.spec.String()})
	}
	switch {
	case refusal:
		end = declined
	case answer.Status != responses.ResponseStatusCompleted && answer.Status != "":
		end = cutOff
	}
	return resp, end
}

func (a *responsesAPI) params(req model.Request, refused features) (responses.ResponseNewParams, error) {
	params := responses.ResponseNewParams{
		Model: a.spec.Name, Store: openai.Bool(false), Reasoning: shared.ReasoningParam{Effort: shared.ReasoningEffort(req.Effort)},
		Input: responses.ResponseNewParamsInputUnion{OfInputItemList: a.input(req.Messages, refused)},
	}
	if refused&pastReasoning == 0 {
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	cache := openAICacheOf(req, refused)
	params.PromptCacheKey, params.PromptCacheOptions.Mode = cache.key, cache.mode
	if len(cache.parts) > 0 { // instructions can hold no breakpoint
		var parts responses.ResponseInputMessageContentListParam
		for _, text := range cache.parts {
			parts = append(parts, responses.ResponseInputContentParamOfInputText(text))
		}
		parts[0].OfInputText.PromptCacheBreakpoint = responses.NewResponseInputTextPromptCacheBreakpointParam()
		params.Input.OfInputItemList = slices.Insert(params.Input.OfInputItemList, 0, responses.ResponseInputItemParamOfMessage(parts, responses.EasyInputMessageRoleDeveloper))
	} else if system := systemPrompt(req); system != "" {
		params.Instructions = openai.String(system)
	}
	if req.Temperature != nil {
		params.Temperature = openai.Float(*req.Temperature)
	}
	if req.TopP != nil {
		params.TopP = openai.Float(*req.TopP)
	}
	if req.MaxTokens > 0 {
		params.MaxOutputTokens = openai.Int(int64(req.MaxTokens))
	}
	// Here a schema is strict unless it says not, which would make every property required.
	for _, tool := range req.Tools {
		schema, description, err := toolSchema(tool)
		if err != nil {
			return params, err
		}
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: &responses.FunctionToolParam{
			Name: tool.Name, Description: openai.String(description), Parameters: schema, Strict: openai.Bool(false),
		}})
	}
	if len(req.Schema) > 0 {
		schema, err := objectSchema(req.Schema)
		if err != nil {
			return params, err
		}
		params.Text.Format.OfJSONSchema = &responses.ResponseFormatTextJSONSchemaConfigParam{Name: answerName, Schema: schema, Strict: openai.Bool(false)}
	}
	return params, nil
}

func (a *responsesAPI) input(messages []model.Message, refused features) (out []responses.ResponseInputItemUnionParam) {
	for _, m := range normalize(messages) {
		switch items := turnOf(m, a.spec.String(), refused).Items; {
		case m.Role == model.RoleTool:
			result := responses.ResponseInputItemFunctionCallOutputParam{CallID: openai.String(m.CallID)}
			result.Output.OfString = openai.String(m.Content)
			out = append(out, responses.ResponseInputItemUnionParam{OfFunctionCallOutput: &result})
		case len(items) > 0 && sameCalls(items, m.Calls):
			for _, item := range items {
				out = append(out, param.Override[responses.ResponseInputItemUnionParam](item))
			}
		default:
			if m.Content != "" {
				out = append(out, responses.ResponseInputItemParamOfMessage(m.Content, responses.EasyInputMessageRole(m.Role)))
			}
			for _, call := range m.Calls {
				out = append(out, responses.ResponseInputItemParamOfFunctionCall(string(argumentsOf(call)), call.ID, call.Name))
			}
		}
	}
	return out
}

// sameCalls reports whether calls still have the ids that items gave them.
func sameCalls(items []json.RawMessage, calls []model.Call) bool {
	var ids []string
	for _, raw := range items {
		var item struct {
			CallID string `json:"call_id"`
		}
		if json.Unmarshal(raw, &item) == nil && item.CallID != "" {
			ids = append(ids, item.CallID)
		}
	}
	return slices.EqualFunc(ids, calls, func(id string, call model.Call) bool { return id == call.ID })
}
