// Package model is the one interface through which the Director, the Talker
// and agents reach a language model. Package provider implements it for hosted
// models; implement Model to use any other.
//
// Requests and responses are stored in workflow histories, so their JSON names
// never change.
package model

import (
	"context"
	"encoding/json"
)

// Model writes the next message of a conversation. It must be safe for
// concurrent use.
type Model interface {
	// Generate returns the whole answer. If onText is not nil, it also passes
	// the answer's text to it piece by piece, in order, before it returns. That holds for
	// an answer to a Schema too. Cancel ctx to leave the rest of an answer unwritten.
	//
	// An answer that was refused is an error, and so is one with calls that was cut off.
	// An error may be stored and shown, so it must not hold a key or the request.
	Generate(ctx context.Context, req Request, onText func(delta string)) (Response, error)
}

// Func adapts a function to Model.
type Func func(ctx context.Context, req Request, onText func(delta string)) (Response, error)

// Generate calls f.
func (f Func) Generate(ctx context.Context, req Request, onText func(delta string)) (Response, error) {
	return f(ctx, req, onText)
}

// Warm has m connect to its server, if it has a method Warm, so that its next request need not.
// Such a method returns at once, and asks the model nothing.
func Warm(ctx context.Context, m Model) {
	if warmer, ok := m.(interface{ Warm(context.Context) }); ok {
		warmer.Warm(ctx)
	}
}

// Request is a conversation so far. Zero values leave a setting to the provider.
type Request struct {
	System string `json:"system,omitempty"`
	// Stable is how many leading bytes of System stay the same from turn to turn, for the provider to cache.
	Stable   int       `json:"stable,omitempty"`
	Messages []Message `json:"messages,omitempty"`
	Tools    []Tool    `json:"tools,omitempty"`
	// Schema is the JSON Schema of an object to answer with, in Response.Text.
	// A model may stray from it, so check the answer. Do not set it with Tools.
	Schema      json.RawMessage `json:"schema,omitempty"`
	Temperature *float64        `json:"temperature,omitempty"`
	TopP        *float64        `json:"top_p,omitempty"`
	MaxTokens   int             `json:"max_tokens,omitempty"`
	// Effort is how hard to reason, unless the model's Spec says.
	Effort Effort `json:"effort,omitempty"`
}

// Effort is how much a model reasons before it answers. One that lacks a level
// takes the next toward "medium".
type Effort string

// EffortNone asks for the least that a model takes. It is for when a caller is waiting.
const EffortNone Effort = "none"

// Efforts lists the levels, least first.
func Efforts() []Effort {
	return []Effort{EffortNone, "minimal", "low", "medium", "high", "xhigh", "max"}
}

// Role says who a Message is from.
type Role string

// The roles.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleSystem    Role = "system"
	RoleTool      Role = "tool"
)

// Message is one turn of a conversation.
type Message struct {
	Role    Role   `json:"role"`
	Content string `json:"content,omitempty"`
	// Calls are what an assistant message asked for, as its Response gave them.
	// A tool message for each must follow.
	Calls []Call `json:"calls,omitempty"`
	// CallID names the call that a tool message answers, and IsError says that
	// it failed.
	CallID  string `json:"call_id,omitempty"`
	IsError bool   `json:"is_error,omitempty"`
}

// Tool is something that the model may ask for.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Schema is the JSON Schema of the arguments. Empty means that it takes none.
	Schema json.RawMessage `json:"schema,omitempty"`
}

// Call is a model's request for a tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is always valid JSON, and should be an object. If the model wrote
	// something that is not JSON, it is a string that holds what was written.
	Arguments json.RawMessage `json:"arguments"`
	// Opaque is data, such as a thought signature, that the provider demands back
	// with this call in later requests.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// Response is a model's answer.
type Response struct {
	Text         string `json:"text,omitempty"`
	Calls        []Call `json:"calls,omitempty"`
	InputTokens  int    `json:"input_tokens,omitempty"`
	OutputTokens int    `json:"output_tokens,omitempty"`
}
