package provider

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/offstage/offstage/client/model"
)

// opaque is the content of model.Call.Opaque. Each API reads only its own field,
// so a conversation can fall back from one provider to another.
type opaque struct {
	// ExtraContent holds Gemini's thought signature.
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
	// Thinking holds the signed blocks that came before one of Claude's calls.
	Thinking []thinking `json:"thinking,omitempty"`
}

type thinking struct {
	Text      string `json:"text,omitempty"`
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
}

func opaqueOf(call model.Call) opaque {
	var o opaque
	_ = json.Unmarshal(call.Opaque, &o) // another Model's data means nothing here
	return o
}

// newCall upholds what model.Call promises, whatever the server sent.
func newCall(id, name, arguments string, o opaque) model.Call {
	call := model.Call{ID: id, Name: name, Arguments: json.RawMessage(arguments)}
	if id == "" {
		call.ID = "call_" + rand.Text()
	}
	if strings.TrimSpace(arguments) == "" {
		call.Arguments = json.RawMessage("{}")
	} else if !json.Valid(call.Arguments) {
		call.Arguments, _ = json.Marshal(arguments)
	}
	if len(o.ExtraContent) > 0 || len(o.Thinking) > 0 {
		call.Opaque, _ = json.Marshal(o)
	}
	return call
}

// argumentsOf gives a call's arguments as the object that both APIs demand back.
func argumentsOf(call model.Call) json.RawMessage {
	if !strings.HasPrefix(strings.TrimSpace(string(call.Arguments)), "{") {
		return json.RawMessage("{}")
	}
	return call.Arguments
}

// objectSchema gives a schema's keywords, with the two that servers insist on.
// The values stay raw, as a model fills properties in the order it reads them.
func objectSchema(schema json.RawMessage) (map[string]any, error) {
	var raw map[string]json.RawMessage
	if len(schema) > 0 {
		if err := json.Unmarshal(schema, &raw); err != nil {
			return nil, fmt.Errorf("a schema is not a JSON object: %w", err)
		}
	}
	keywords := map[string]any{"type": "object", "properties": json.RawMessage("{}")}
	for keyword, value := range raw {
		keywords[keyword] = value
	}
	delete(keywords, "$schema") // Gemini refuses it
	return keywords, nil
}
