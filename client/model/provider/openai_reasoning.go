package provider

import (
	"encoding/json"
	"maps"

	"github.com/openai/openai-go/v3/packages/respjson"
)

// chatReasoning is the reasoning that some compatible servers put beside an answer, and
// want back with its calls: DeepSeek's and Kimi's as text, and OpenRouter's as signed parts.
type chatReasoning struct {
	Content string           `json:"reasoning_content,omitempty"`
	Details []map[string]any `json:"reasoning_details,omitempty"`
}

// add takes a message's unknown fields, or those of one delta of it.
func (r *chatReasoning) add(extra map[string]respjson.Field) {
	var more chatReasoning
	_ = json.Unmarshal([]byte(extra["reasoning_content"].Raw()), &more.Content) // most have neither
	_ = json.Unmarshal([]byte(extra["reasoning_details"].Raw()), &more.Details)
	r.Content += more.Content
	for _, part := range more.Details {
		n := len(r.Details)
		if n == 0 || part["type"] != "reasoning.text" || r.Details[n-1]["type"] != "reasoning.text" || textOf(r.Details[n-1], "signature") != "" {
			r.Details = append(r.Details, part)
			continue
		}
		// Text comes in pieces, and then the signature of the whole.
		part["text"] = textOf(r.Details[n-1], "text") + textOf(part, "text")
		maps.Copy(r.Details[n-1], part)
	}
}

func textOf(part map[string]any, key string) string {
	text, _ := part[key].(string)
	return text
}

// fields are what to add to the message that repeats the answer.
func (r chatReasoning) fields() map[string]any {
	fields := map[string]any{}
	if r.Content != "" {
		fields["reasoning_content"] = r.Content
	}
	if len(r.Details) > 0 {
		fields["reasoning_details"] = r.Details
	}
	return fields
}
