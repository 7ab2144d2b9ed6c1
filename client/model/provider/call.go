package provider

import (
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/offstage/offstage/client/model"
)

// opaque is the content of model.Call.Opaque. Each API reads only its own field,
// so a conversation can fall back from one provider to another.
type opaque struct {
	// ExtraContent holds Gemini's thought signature.
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
	// Blocks is the whole of an answer of Claude's that has thinking, and Items that
	// of an answer of the Responses API. They go with its first call.
	Blocks []block           `json:"blocks,omitempty"`
	Items  []json.RawMessage `json:"items,omitempty"`
	chatReasoning
	// Bound says where those are valid: after which conversation, or for which model.
	Bound string `json:"bound,omitempty"`
}

// turnOf returns what was kept of the answer that m repeats, if that is valid here.
func turnOf(m model.Message, bound string, refused features) opaque {
	if len(m.Calls) > 0 && refused&pastReasoning == 0 {
		if o := opaqueOf(m.Calls[0]); o.Bound == bound {
			return o
		}
	}
	return opaque{}
}

// keep puts o with an answer's first call. An answer with none is never sent back whole.
func keep(resp model.Response, o opaque) {
	if len(resp.Calls) > 0 {
		o.ExtraContent = opaqueOf(resp.Calls[0]).ExtraContent
		resp.Calls[0].Opaque, _ = json.Marshal(o) // it came from JSON
	}
}

func opaqueOf(call model.Call) opaque {
	var o opaque
	_ = json.Unmarshal(call.Opaque, &o) // another Model's data means nothing here
	return o
}

// newCall upholds what model.Call promises, whatever the server sent.
func newCall(id, name, arguments string) model.Call {
	call := model.Call{ID: id, Name: name, Arguments: json.RawMessage(arguments)}
	if id == "" {
		call.ID = "call_" + rand.Text()
	}
	if strings.TrimSpace(arguments) == "" {
		call.Arguments = json.RawMessage("{}")
	} else if !json.Valid(call.Arguments) {
		call.Arguments, _ = json.Marshal(arguments)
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
