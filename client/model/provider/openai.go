package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/respjson"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/internal/pause"
)

const (
	openAIURL = "https://api.openai.com/v1/"
	// unsigned is what Gemini takes in place of a thought signature, on a call
	// that another model made.
	unsigned = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`
)

// openAIAPIs speaks chat completions, which every compatible server knows, until
// the server says that the model needs the Responses API.
type openAIAPIs struct {
	*connections
	chat      *chatAPI
	responses *responsesAPI
	// unknown are the features that only OpenAI's own servers have.
	unknown features
}

func newOpenAI(s service, spec model.Spec, at Endpoint) (api, error) {
	baseURL, err := s.baseURL(at)
	if err != nil {
		return nil, err
	}
	var options []option.RequestOption
	if spec.Provider == model.OpenAI {
		options = openai.DefaultClientOptions()
	}
	var unknown features
	if baseURL != openAIURL && spec.Provider != model.Azure {
		unknown = cacheKey | cacheMarks
	}
	server := connectionsTo(baseURL)
	options = append(options, option.WithBaseURL(baseURL), option.WithAPIKey(at.APIKey),
		option.WithHTTPClient(server.client()), option.WithMaxRetries(0), option.WithMiddleware(catchRefusal))
	return openAIAPIs{
		connections: server, unknown: unknown,
		chat:      &chatAPI{spec: spec, service: openai.NewChatCompletionService(options...), compatible: baseURL != openAIURL},
		responses: &responsesAPI{spec: spec, service: responses.NewResponseService(options...)},
	}, nil
}

func (a openAIAPIs) generate(ctx context.Context, req model.Request, refused features, onText func(string)) (model.Response, error) {
	if refused |= a.unknown; refused.onResponses() {
		return a.responses.generate(ctx, req, refused, onText)
	}
	return a.chat.generate(ctx, req, refused, onText)
}

// chatAPI speaks OpenAI's chat completions.
type chatAPI struct {
	spec    model.Spec
	service openai.ChatCompletionService
	// compatible servers mostly know max_tokens, which OpenAI's own has retired.
	compatible bool
}

// catchRefusal reads error answers before the SDK does, which loses the status
// when a compatible server's body is not shaped like OpenAI's.
func catchRefusal(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	resp, err := next(req)
	if err != nil || resp.StatusCode < http.StatusBadRequest {
		return resp, err
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	refusal := chatRefusal(resp.StatusCode, body)
	refusal.retryAfter = pause.RetryAfter(resp)
	return nil, refusal
}

func chatRefusal(status int, body []byte) *Error {
	var parsed struct {
		Error struct{ Code, Type, Param string }
	}
	_ = json.Unmarshal(body, &parsed) // whatever fits is enough
	return &Error{Status: status, Code: cmp.Or(parsed.Error.Code, parsed.Error.Type), Param: parsed.Error.Param, Detail: string(body)}
}

func (a *chatAPI) generate(ctx context.Context, req model.Request, refused features, onText func(string)) (model.Response, error) {
	params, err := a.params(req, refused)
	if err != nil {
		return model.Response{}, err
	}
	var answer chatAnswer
	if onText == nil {
		err = a.complete(ctx, params, &answer)
	} else {
		if refused&streamUsage == 0 {
			params.StreamOptions.IncludeUsage = openai.Bool(true)
		}
		err = a.stream(ctx, params, &answer, onText)
	}
	if err != nil {
		return model.Response{}, err
	}
	resp := model.Response{
		Text:        answer.text.String(),
		InputTokens: int(answer.usage.PromptTokens), OutputTokens: int(answer.usage.CompletionTokens),
	}
	for _, c := range answer.calls {
		call := newCall(c.id, c.name, c.arguments.String())
		if c.extra != nil {
			call.Opaque, _ = json.Marshal(opaque{ExtraContent: c.extra}) // it came from JSON
		}
		resp.Calls = append(resp.Calls, call)
	}
	if len(answer.reasoning.fields()) > 0 {
		keep(resp, opaque{chatReasoning: answer.reasoning, Bound: a.spec.String()})
	}
	return answer.ending(onText != nil).checked(req, resp)
}

func (a *chatAPI) complete(ctx context.Context, params openai.ChatCompletionNewParams, answer *chatAnswer) error {
	completion, err := a.service.New(ctx, params)
	if err != nil {
		return err
	}
	if len(completion.Choices) == 0 {
		return chatRefusal(http.StatusOK, []byte(completion.RawJSON()))
	}
	choice := completion.Choices[0]
	answer.text.WriteString(contentText(choice.Message.Content, choice.Message.JSON.Content))
	answer.finish, answer.usage, answer.refusal = choice.FinishReason, completion.Usage, choice.Message.Refusal != ""
	answer.reasoning.add(choice.Message.JSON.ExtraFields)
	for i, call := range choice.Message.ToolCalls {
		answer.addCall(int64(i), call.ID, call.Function.Name, call.Function.Arguments, call.AsFunction().JSON.ExtraFields)
	}
	return nil
}

func (a *chatAPI) stream(ctx context.Context, params openai.ChatCompletionNewParams, answer *chatAnswer, onText func(string)) error {
	stream := a.service.NewStreaming(ctx, params)
	defer stream.Close()
	end := errNoStream
	for stream.Next() {
		chunk := stream.Current()
		end = nil
		if chunk.JSON.Usage.Valid() {
			answer.usage = chunk.Usage
		}
		for _, choice := range chunk.Choices {
			text := contentText(choice.Delta.Content, choice.Delta.JSON.Content)
			answer.text.WriteString(text)
			onText(text)
			answer.finish, answer.refusal = cmp.Or(choice.FinishReason, answer.finish), answer.refusal || choice.Delta.Refusal != ""
			answer.reasoning.add(choice.Delta.JSON.ExtraFields)
			for _, call := range choice.Delta.ToolCalls {
				answer.addCall(call.Index, call.ID, call.Function.Name, call.Function.Arguments, call.JSON.ExtraFields)
			}
		}
	}
	return cmp.Or(streamError(stream.Err()), end)
}

func streamError(err error) error {
	if broken, ok := errors.AsType[*ssestream.StreamError](err); ok {
		return chatRefusal(http.StatusOK, broken.Event.Data)
	}
	return err
}

// contentText reads content that some servers send as a list of parts, which
// the SDK gives as raw JSON. Parts that are not text, such as reasoning, are left out.
func contentText(content string, field respjson.Field) string {
	raw := field.Raw()
	if !strings.HasPrefix(raw, "[") {
		return content
	}
	var parts []struct{ Type, Text string }
	_ = json.Unmarshal([]byte(raw), &parts) // whatever fits is enough
	var text strings.Builder
	for _, part := range parts {
		if part.Type == "text" || part.Type == "output_text" {
			text.WriteString(part.Text)
		}
	}
	return text.String()
}

// chatAnswer gathers an answer. The SDK's accumulator would drop thought
// signatures, and merge Gemini's calls, which come with no index.
type chatAnswer struct {
	text      strings.Builder
	calls     []*chatCall
	finish    string
	refusal   bool
	reasoning chatReasoning
	usage     openai.CompletionUsage
}

func (a *chatAnswer) ending(streamed bool) ending {
	switch {
	case a.refusal, strings.HasPrefix(a.finish, "content_filter"), a.finish == "refusal":
		return declined
	case a.finish == "length", a.finish == "model_length", a.finish == "error", a.finish == "abort", a.finish == "" && streamed && len(a.calls) > 0:
		return cutOff
	}
	return finished
}

type chatCall struct {
	index     int64
	id, name  string
	arguments strings.Builder
	extra     json.RawMessage
}

// addCall starts a call, or continues the latest one with that index.
func (a *chatAnswer) addCall(index int64, id, name, arguments string, extra map[string]respjson.Field) {
	var call *chatCall
	for _, earlier := range a.calls {
		if earlier.index == index {
			call = earlier
		}
	}
	if call == nil || (name != "" && (id == "" || id != call.id)) {
		call = &chatCall{index: index, id: id, name: name}
		a.calls = append(a.calls, call)
	}
	call.arguments.WriteString(arguments)
	if raw := extra["extra_content"].Raw(); strings.HasPrefix(raw, "{") {
		call.extra = json.RawMessage(raw)
	}
}

func (a *chatAPI) params(req model.Request, refused features) (openai.ChatCompletionNewParams, error) {
	cache := openAICacheOf(req, refused)
	params := openai.ChatCompletionNewParams{Model: a.spec.Name, Messages: a.messages(req, cache, refused), ReasoningEffort: shared.ReasoningEffort(req.Effort)}
	params.PromptCacheKey, params.PromptCacheOptions.Mode = cache.key, cache.mode
	if req.Temperature != nil {
		params.Temperature = openai.Float(*req.Temperature)
	}
	if req.TopP != nil {
		params.TopP = openai.Float(*req.TopP)
	}
	if limit := openai.Int(int64(req.MaxTokens)); req.MaxTokens > 0 {
		if a.compatible == (refused&tokenField == 0) {
			params.MaxTokens = limit
		} else {
			params.MaxCompletionTokens = limit
		}
	}
	for _, tool := range req.Tools {
		schema, description, err := toolSchema(tool)
		if err != nil {
			return params, err
		}
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{
			Name: tool.Name, Description: openai.String(description), Parameters: schema,
		}))
	}
	if len(req.Schema) > 0 {
		schema, err := objectSchema(req.Schema)
		if err != nil {
			return params, err
		}
		// Strict mode allows neither optional properties nor open objects.
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: answerName, Schema: schema, Strict: openai.Bool(false)},
		}
	}
	return params, nil
}

func (a *chatAPI) messages(req model.Request, cache openAICache, refused features) []openai.ChatCompletionMessageParamUnion {
	var out []openai.ChatCompletionMessageParamUnion
	if len(cache.parts) > 0 {
		parts := make([]openai.ChatCompletionContentPartTextParam, len(cache.parts))
		for i, text := range cache.parts {
			parts[i].Text = text
		}
		parts[0].PromptCacheBreakpoint = openai.NewChatCompletionContentPartTextPromptCacheBreakpointParam()
		out = append(out, openai.SystemMessage(parts))
	} else if system := systemPrompt(req); system != "" {
		out = append(out, openai.SystemMessage(system))
	}
	for _, m := range normalize(req.Messages) {
		switch m.Role {
		case model.RoleTool:
			out = append(out, openai.ToolMessage(m.Content, m.CallID))
		case model.RoleAssistant:
			out = append(out, openai.ChatCompletionMessageParamUnion{OfAssistant: a.assistantMessage(m, refused)})
		default:
			out = append(out, openai.UserMessage(m.Content))
		}
	}
	return out
}

func (a *chatAPI) assistantMessage(m model.Message, refused features) *openai.ChatCompletionAssistantMessageParam {
	message := &openai.ChatCompletionAssistantMessageParam{}
	message.SetExtraFields(turnOf(m, a.spec.String(), refused).fields())
	if m.Content != "" {
		message.Content.OfString = openai.String(m.Content)
	}
	for i, call := range m.Calls {
		param := &openai.ChatCompletionMessageFunctionToolCallParam{ID: call.ID}
		param.Function.Name, param.Function.Arguments = call.Name, string(argumentsOf(call))
		extra := opaqueOf(call).ExtraContent
		if extra == nil && i == 0 && a.spec.Provider == model.Gemini {
			extra = json.RawMessage(unsigned)
		}
		if extra != nil && a.compatible && (a.spec.Provider == model.Gemini || a.spec.Provider == model.OpenAI) {
			param.SetExtraFields(map[string]any{"extra_content": extra})
		}
		message.ToolCalls = append(message.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: param})
	}
	return message
}
