package provider

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/model"
)

// features is a set of the parts of a request that some servers refuse.
type features uint32

const (
	// nativeSchema is the API's own way of asking for structured output.
	nativeSchema features = 1 << iota
	temperature
	topP
	// tokenField is our first choice of a token limit's name, or of its default.
	tokenField
	streamUsage
	streaming
	// eagerInput has Claude stream a tool's input as it is written, and not a whole value at a time.
	eagerInput
	// cacheMarks say where a prompt's cached part ends, and cacheKey names that part.
	cacheMarks
	cacheKey
	chatEndpoint
	responsesEndpoint
	// pastReasoning is that of a conversation's earlier answers. Its refusal says nothing of other conversations.
	pastReasoning
	// anyEffort is the setting itself. The bits after it are its levels.
	anyEffort
)

func (f features) onResponses() bool { return f&(chatEndpoint|responsesEndpoint) == chatEndpoint }

func effortLevel(e model.Effort) features { return anyEffort << (1 + slices.Index(model.Efforts(), e)) }

// nextEffort is the level to try after one that is refused. Every model that has the setting takes low to high.
var nextEffort = map[model.Effort]model.Effort{model.EffortNone: "minimal", "minimal": "low", "max": "xhigh", "xhigh": "high"}

// without rewrites req so that it needs none of the refused features.
func without(refused features, req model.Request) model.Request {
	if refused&temperature != 0 {
		req.Temperature = nil
	}
	if refused&topP != 0 {
		req.TopP = nil
	}
	if refused&nativeSchema != 0 && len(req.Schema) > 0 {
		req.System += "\n\nAnswer with one JSON object and nothing else. Its JSON Schema is:\n" + string(req.Schema)
		req.Schema = nil
	}
	if refused&responsesEndpoint != 0 && len(req.Tools) > 0 && req.Effort == "" {
		req.Effort = model.EffortNone // with which chat completions still take tools
	}
	for req.Effort != "" && refused&(anyEffort|effortLevel(req.Effort)) != 0 {
		req.Effort = nextEffort[req.Effort]
	}
	return req
}

// blame picks a feature, not yet left out, that may have caused the refusal of req as it was sent.
func blame(err error, req model.Request, refused features) features {
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		return 0
	}
	said := strings.ToLower(refusal.Param + " " + refusal.Detail)
	names := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(said, word) })
	}
	invalid := refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusUnprocessableEntity
	absent := refusal.Status == http.StatusNotFound || refusal.Status == http.StatusMethodNotAllowed
	wantsResponses := names("v1/responses", "responses api", "not a chat model", "chatcompletion operation")
	effort := invalid && req.Effort != "" && !wantsResponses
	for _, suspect := range []struct {
		feature features
		likely  bool
	}{
		{chatEndpoint, (invalid || absent) && wantsResponses},
		{responsesEndpoint, absent && refused.onResponses() && refusal.Param == ""},
		{pastReasoning, invalid && names("signature", "encrypted", "reasoning_content", "reasoning_details")},
		{topP, invalid && req.TopP != nil && names("top_p")},
		{temperature, invalid && req.Temperature != nil && names("temperature")},
		{tokenField, invalid && names("max_tokens", "max_completion_tokens")},
		{eagerInput, invalid && names("eager_input_streaming")},
		{cacheKey, invalid && req.Stable > 0 && names("prompt_cache_key")},
		{cacheMarks, (invalid || refusal.Status == http.StatusForbidden) && req.Stable > 0 && names("cache", "caching")},
		{streamUsage, invalid && names("stream_options")},
		{streaming, invalid && refusal.Param == "stream" || refusal.Status == http.StatusForbidden && names("withresponsestream")},
		{nativeSchema, invalid && len(req.Schema) > 0 && names("tool_choice", "response_format")},
		{anyEffort, effort && names("unrecognized request argument", "unsupported parameter", "unknown parameter") && names("reasoning")},
		{effortLevel(req.Effort), effort && names("effort", "reasoning", "think")},
		// Servers word these refusals in too many ways to match.
		{nativeSchema, invalid && len(req.Schema) > 0},
		{anyEffort, effort},
	} {
		if suspect.likely && refused&suspect.feature == 0 {
			return suspect.feature
		}
	}
	return 0
}
