package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/internal/pause"
)

const (
	// These fill a required field: with a limit that every model takes, or one that leaves room to think.
	plainMaxTokens, thinkingMaxTokens = 4096, 16384
	// answerName names a structured answer's schema.
	answerName = "answer"
)

// messagesAPI speaks Anthropic's Messages API.
type messagesAPI struct {
	*connections
	name    string
	service anthropic.MessageService
}

func newAnthropic(_ service, spec model.Spec, at Endpoint) (api, error) {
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
	return newMessagesAPI(spec, at, "https://api.anthropic.com", options...), nil
}

func newBedrock(_ service, spec model.Spec, at Endpoint) (api, error) {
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
	return newMessagesAPI(spec, at, "https://bedrock-runtime."+config.Region+".amazonaws.com", bedrock.WithConfig(config)), nil
}

// newMessagesAPI takes as usual the URL that options lead to.
func newMessagesAPI(spec model.Spec, at Endpoint, usual string, options ...option.RequestOption) *messagesAPI {
	server := connectionsTo(cmp.Or(at.BaseURL, usual))
	if at.BaseURL != "" {
		options = append(options, option.WithBaseURL(at.BaseURL))
	}
	// Without a timeout of ours, the SDK refuses a large max_tokens unstreamed.
	// Its spans could carry a refusal's message, so they are off.
	options = append(options, option.WithHTTPClient(server.client()), option.WithMaxRetries(0),
		option.WithRequestTimeout(maxCall), option.WithoutOpenTelemetry())
	return &messagesAPI{connections: server, name: spec.Name, service: anthropic.NewMessageService(options...)}
}

func (a *messagesAPI) generate(ctx context.Context, req model.Request, refused features, onText func(string)) (model.Response, error) {
	params, err := a.params(req, refused)
	if err != nil {
		return model.Response{}, err
	}
	structured := len(req.Schema) > 0
	if structured && onText != nil && refused&eagerInput == 0 {
		params.Tools[0].OfTool.EagerInputStreaming = anthropic.Bool(true)
	}
	var conversation string
	params.Messages, conversation = claudeMessages(req.Messages, newPrefix(params), refused)
	// This SDK has no fields for sampling, which only older models take.
	var sampling []option.RequestOption
	if req.Temperature != nil {
		sampling = append(sampling, option.WithJSONSet("temperature", *req.Temperature))
	}
	if req.TopP != nil {
		sampling = append(sampling, option.WithJSONSet("top_p", *req.TopP))
	}

	var message *anthropic.Message
	forced := forcedAnswer{onText: onText}
	switch {
	case onText == nil:
		message, err = a.service.New(ctx, params, sampling...)
	case structured:
		message, err = a.stream(ctx, params, sampling, forced.add)
	default:
		message, err = a.stream(ctx, params, sampling, func(event anthropic.MessageStreamEventUnion) { onText(event.Delta.Text) })
	}
	if refusal, ok := errors.AsType[*anthropic.Error](err); ok {
		err = &Error{Status: refusal.StatusCode, Code: string(refusal.Type()), Detail: refusal.RawJSON(), retryAfter: pause.RetryAfter(refusal.Response)}
	}
	if err != nil {
		return model.Response{}, err
	}

	resp, err := endingOf(message.StopReason).checked(req, responseOf(message, conversation))
	if err != nil || !structured || len(resp.Calls) == 0 {
		return resp, err
	}
	if onText == nil || forced.text.Len() == len(resp.Text) {
		forced.write(string(resp.Calls[0].Arguments)) // it did not come in pieces, as an empty object never does
	}
	resp.Text, resp.Calls = forced.text.String(), nil
	return resp, nil
}

// forcedAnswer is the text of an answer through a forced tool: any words, and the input of its first use.
// The SDK would give input that is not JSON as an empty object.
type forcedAnswer struct {
	onText func(string)
	text   strings.Builder
	uses   int
}

func (f *forcedAnswer) add(event anthropic.MessageStreamEventUnion) {
	if event.ContentBlock.Type == "tool_use" {
		f.uses++
	}
	if f.write(event.Delta.Text); f.uses == 1 {
		f.write(event.Delta.PartialJSON)
	}
}

func (f *forcedAnswer) write(delta string) {
	if f.text.WriteString(delta); f.onText != nil {
		f.onText(delta)
	}
}

func (a *messagesAPI) stream(ctx context.Context, params anthropic.MessageNewParams, options []option.RequestOption, onEvent func(anthropic.MessageStreamEventUnion)) (*anthropic.Message, error) {
	stream := a.service.NewStreaming(ctx, params, options...)
	defer stream.Close()
	var message anthropic.Message
	for stream.Next() {
		event := stream.Current()
		if err := message.Accumulate(event); err != nil {
			return nil, err
		}
		onEvent(event)
	}
	switch {
	case stream.Err() != nil:
		return nil, stream.Err()
	case message.Role == "" && len(message.Content) == 0:
		return nil, errNoStream
	}
	message.StopReason = cmp.Or(message.StopReason, anthropic.StopReasonMaxTokens) // it stopped short
	return &message, nil
}

func endingOf(reason anthropic.StopReason) ending {
	switch reason {
	case anthropic.StopReasonEndTurn, anthropic.StopReasonToolUse, anthropic.StopReasonStopSequence, "":
		return finished
	case anthropic.StopReasonRefusal:
		return declined
	}
	return cutOff
}

// responseOf reads the answer to the conversation with that digest.
func responseOf(message *anthropic.Message, conversation string) model.Response {
	usage := message.Usage
	resp := model.Response{
		InputTokens:  int(usage.InputTokens + usage.CacheReadInputTokens + usage.CacheCreationInputTokens),
		OutputTokens: int(usage.OutputTokens),
	}
	var text strings.Builder
	var blocks []block
	thought := false
	for _, b := range message.Content {
		switch b.Type {
		case "text":
			text.WriteString(b.Text)
		case "thinking", "redacted_thinking":
			thought = true
		case "tool_use":
			resp.Calls = append(resp.Calls, newCall(b.ID, b.Name, string(b.Input)))
		}
		blocks = append(blocks, block{Type: b.Type, Text: b.Text + b.Thinking, Signature: b.Signature + b.Data})
	}
	if resp.Text = text.String(); thought {
		keep(resp, opaque{Blocks: blocks, Bound: conversation})
	}
	return resp
}

// params is the request without its messages.
func (a *messagesAPI) params(req model.Request, refused features) (anthropic.MessageNewParams, error) {
	params := anthropic.MessageNewParams{Model: a.name, MaxTokens: int64(cmp.Or(req.MaxTokens, thinkingMaxTokens))}
	if req.MaxTokens == 0 && (req.Effort == model.EffortNone || refused&tokenField != 0) {
		params.MaxTokens = plainMaxTokens
	}
	switch req.Effort {
	case model.EffortNone:
		params.Thinking.OfDisabled = &anthropic.ThinkingConfigDisabledParam{}
	case "minimal":
		params.Thinking.OfBetweenTools = &anthropic.ThinkingConfigBetweenToolsParam{}
	default:
		params.OutputConfig.Effort = anthropic.OutputConfigEffort(req.Effort)
	}
	stable, rest := systemParts(req)
	if refused&cacheMarks != 0 {
		stable, rest = "", stable+rest
	}
	if stable != "" { // the tools come before it, and are cached with it
		params.System = []anthropic.TextBlockParam{{Text: stable, CacheControl: anthropic.NewCacheControlEphemeralParam()}}
	}
	if rest != "" {
		params.System = append(params.System, anthropic.TextBlockParam{Text: rest})
	}

	tools := req.Tools
	if len(req.Schema) > 0 {
		// The API's output format allows no open objects, and compiles each new
		// schema before it answers. A forced tool has neither drawback.
		tools = []model.Tool{{Name: answerName, Description: "Give your answer.", Schema: req.Schema}}
		params.ToolChoice = anthropic.ToolChoiceParamOfTool(answerName)
	}
	for _, tool := range tools {
		schema, description, err := toolSchema(tool)
		if err != nil {
			return params, err
		}
		// Given as extra fields, the keywords would come in another order each time.
		offered := anthropic.ToolParam{Name: tool.Name, InputSchema: param.Override[anthropic.ToolInputSchemaParam](schema)}
		if description != "" {
			offered.Description = anthropic.String(description)
		}
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &offered})
	}
	return params, nil
}
