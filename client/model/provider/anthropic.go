package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/internal/pause"
)

const (
	// defaultMaxTokens fills a required field with a limit that every model takes.
	defaultMaxTokens = 4096
	// answerName names a structured answer's schema.
	answerName = "answer"
)

// messagesAPI speaks Anthropic's Messages API.
type messagesAPI struct {
	name    string
	service anthropic.MessageService
}

func newAnthropic(spec model.Spec, at Endpoint) (api, error) {
	// The SDK has more sources of credentials than a key, and each has a variable.
	other := cmp.Or(os.Getenv("ANTHROPIC_AUTH_TOKEN"), os.Getenv("ANTHROPIC_PROFILE"), os.Getenv("ANTHROPIC_FEDERATION_RULE_ID"))
	var options []option.RequestOption
	switch {
	case at.APIKey != "":
		options = append(options, option.WithEnvironmentProduction(), option.WithAPIKey(at.APIKey))
	case other != "":
		options = anthropic.DefaultClientOptions()
	case at.BaseURL == "":
		return nil, errors.New("set ANTHROPIC_API_KEY")
	}
	return newMessagesAPI(spec, at, options...), nil
}

func newBedrock(spec model.Spec, at Endpoint) (api, error) {
	config, err := awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithRegion(spec.Region))
	if err != nil {
		return nil, fmt.Errorf("load the AWS configuration: %w", err)
	}
	if config.Region == "" {
		return nil, errors.New("set AWS_REGION, or give the model a region")
	}
	if at.APIKey != "" {
		config.Credentials, config.BearerAuthTokenProvider = nil, bedrock.NewStaticBearerTokenProvider(at.APIKey)
	}
	return newMessagesAPI(spec, at, bedrock.WithConfig(config)), nil
}

func newMessagesAPI(spec model.Spec, at Endpoint, options ...option.RequestOption) *messagesAPI {
	if at.BaseURL != "" {
		options = append(options, option.WithBaseURL(at.BaseURL))
	}
	// Without a timeout of ours, the SDK refuses a large max_tokens unstreamed.
	// Its spans could carry a refusal's message, so they are off.
	options = append(options, option.WithHTTPClient(pool), option.WithMaxRetries(0),
		option.WithRequestTimeout(maxCall), option.WithoutOpenTelemetry())
	return &messagesAPI{name: spec.Name, service: anthropic.NewMessageService(options...)}
}

func (a *messagesAPI) generate(ctx context.Context, req model.Request, _ features, onText func(string)) (model.Response, error) {
	params, err := a.params(req)
	if err != nil {
		return model.Response{}, err
	}
	// This SDK has no fields for sampling, which only older models take.
	var sampling []option.RequestOption
	if req.Temperature != nil {
		sampling = append(sampling, option.WithJSONSet("temperature", *req.Temperature))
	}
	if req.TopP != nil {
		sampling = append(sampling, option.WithJSONSet("top_p", *req.TopP))
	}
	structured := len(req.Schema) > 0

	var message *anthropic.Message
	if onText == nil || structured {
		message, err = a.service.New(ctx, params, sampling...)
	} else {
		message, err = a.stream(ctx, params, sampling, onText)
	}
	if refusal, ok := errors.AsType[*anthropic.Error](err); ok {
		err = &Error{Status: refusal.StatusCode, Code: string(refusal.Type()), Detail: refusal.RawJSON(), retryAfter: pause.RetryAfter(refusal.Response)}
	}
	if err != nil {
		return model.Response{}, err
	}

	resp := responseOf(message)
	if message.StopReason == anthropic.StopReasonMaxTokens && (len(resp.Calls) > 0 || structured) {
		return model.Response{}, errCutOff
	}
	if structured && len(resp.Calls) > 0 {
		resp.Text, resp.Calls = string(resp.Calls[0].Arguments), nil
	}
	if structured && onText != nil {
		onText(resp.Text)
	}
	return resp, nil
}

func (a *messagesAPI) stream(ctx context.Context, params anthropic.MessageNewParams, options []option.RequestOption, onText func(string)) (*anthropic.Message, error) {
	stream := a.service.NewStreaming(ctx, params, options...)
	defer stream.Close()
	var message anthropic.Message
	for stream.Next() {
		event := stream.Current()
		if err := message.Accumulate(event); err != nil {
			return nil, err
		}
		onText(event.Delta.Text)
	}
	return &message, stream.Err()
}

func responseOf(message *anthropic.Message) model.Response {
	usage := message.Usage
	resp := model.Response{
		InputTokens:  int(usage.InputTokens + usage.CacheReadInputTokens + usage.CacheCreationInputTokens),
		OutputTokens: int(usage.OutputTokens),
	}
	var text strings.Builder
	var thoughts []thinking
	for _, block := range message.Content {
		switch block.Type {
		case "text":
			text.WriteString(block.Text)
		case "thinking", "redacted_thinking":
			thoughts = append(thoughts, thinking{Text: block.Thinking, Signature: block.Signature, Redacted: block.Data})
		case "tool_use":
			resp.Calls = append(resp.Calls, newCall(block.ID, block.Name, string(block.Input), opaque{Thinking: thoughts}))
			thoughts = nil
		}
	}
	resp.Text = text.String()
	return resp
}

func (a *messagesAPI) params(req model.Request) (anthropic.MessageNewParams, error) {
	params := anthropic.MessageNewParams{
		Model:     a.name,
		MaxTokens: int64(cmp.Or(req.MaxTokens, defaultMaxTokens)),
	}
	if system := systemPrompt(req); system != "" {
		params.System = []anthropic.TextBlockParam{{Text: system}}
	}
	// Tool results belong to the user's turn, and come first in it.
	var user []anthropic.ContentBlockParamUnion
	for _, m := range normalize(req.Messages) {
		switch m.Role {
		case model.RoleAssistant:
			params.Messages = append(params.Messages, anthropic.NewUserMessage(user...), anthropic.NewAssistantMessage(assistantBlocks(m)...))
			user = nil
		case model.RoleTool:
			user = append(user, anthropic.NewToolResultBlock(toolUseID(m.CallID), m.Content, m.IsError))
		default:
			user = append(user, anthropic.NewTextBlock(m.Content))
		}
	}
	params.Messages = append(params.Messages, anthropic.NewUserMessage(user...))

	tools := req.Tools
	if len(req.Schema) > 0 {
		// The API's output format allows no open objects, and compiles each new
		// schema before it answers. A forced tool has neither drawback.
		tools = []model.Tool{{Name: answerName, Description: "Give your answer.", Schema: req.Schema}}
		params.ToolChoice = anthropic.ToolChoiceParamOfTool(answerName)
	}
	for _, tool := range tools {
		schema, err := objectSchema(tool.Schema)
		if err != nil {
			return params, err
		}
		delete(schema, "type") // the SDK writes it
		param := anthropic.ToolParam{Name: tool.Name, InputSchema: anthropic.ToolInputSchemaParam{ExtraFields: schema}}
		if tool.Description != "" {
			param.Description = anthropic.String(tool.Description)
		}
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &param})
	}
	return params, nil
}

func assistantBlocks(m model.Message) []anthropic.ContentBlockParamUnion {
	var blocks []anthropic.ContentBlockParamUnion
	for _, call := range m.Calls {
		for _, thought := range opaqueOf(call).Thinking {
			if thought.Redacted != "" {
				blocks = append(blocks, anthropic.NewRedactedThinkingBlock(thought.Redacted))
			} else {
				blocks = append(blocks, anthropic.NewThinkingBlock(thought.Signature, thought.Text))
			}
		}
	}
	if m.Content != "" {
		blocks = append(blocks, anthropic.NewTextBlock(m.Content))
	}
	for _, call := range m.Calls {
		blocks = append(blocks, anthropic.NewToolUseBlock(toolUseID(call.ID), argumentsOf(call), call.Name))
	}
	return blocks
}

var notInToolUseID = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// toolUseID fits another provider's call id to this API's alphabet.
func toolUseID(id string) string { return notInToolUseID.ReplaceAllString(id, "_") }
