package provider

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"regexp"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/offstage/offstage/client/model"
)

// block is one of an answer's content blocks. A tool_use stands for the answer's next call.
type block struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	// Signature is also the data of a redacted block.
	Signature string `json:"signature,omitempty"`
}

// prefix sums up what a thinking block is bound to: the system prompt, the tools and the messages before it.
type prefix struct{ hash.Hash }

func newPrefix(params anthropic.MessageNewParams) prefix {
	p := prefix{sha256.New()}
	p.add(params.System)
	p.add(params.Tools)
	return p
}

func (p prefix) add(part any) { _ = json.NewEncoder(p).Encode(part) } // what cannot be encoded fails the request

func (p prefix) digest() string { return hex.EncodeToString(p.Sum(nil)[:12]) }

// claudeMessages returns the conversation and its digest. An answer goes back as it came while all
// before it is unchanged, and otherwise without its thinking, for which the API would refuse the request.
func claudeMessages(messages []model.Message, before prefix, refused features) (out []anthropic.MessageParam, digest string) {
	add := func(m anthropic.MessageParam) {
		before.add(m)
		out = append(out, m)
	}
	// Tool results belong to the user's turn, and come first in it.
	var user []anthropic.ContentBlockParamUnion
	for _, m := range normalize(messages) {
		switch m.Role {
		case model.RoleAssistant:
			add(anthropic.NewUserMessage(user...))
			add(anthropic.NewAssistantMessage(assistantBlocks(m, turnOf(m, before.digest(), refused).Blocks)...))
			user = nil
		case model.RoleTool:
			user = append(user, anthropic.NewToolResultBlock(toolUseID(m.CallID), m.Content, m.IsError))
		default:
			user = append(user, anthropic.NewTextBlock(m.Content))
		}
	}
	add(anthropic.NewUserMessage(user...))
	return out, before.digest()
}

func assistantBlocks(m model.Message, blocks []block) (out []anthropic.ContentBlockParamUnion) {
	if blocks == nil {
		blocks = []block{{Type: "text", Text: m.Content}}
	}
	calls := m.Calls
	addCall := func() {
		out, calls = append(out, anthropic.NewToolUseBlock(toolUseID(calls[0].ID), argumentsOf(calls[0]), calls[0].Name)), calls[1:]
	}
	for _, b := range blocks {
		switch {
		case b.Type == "thinking":
			out = append(out, anthropic.NewThinkingBlock(b.Signature, b.Text))
		case b.Type == "redacted_thinking":
			out = append(out, anthropic.NewRedactedThinkingBlock(b.Signature))
		case b.Type == "text" && strings.TrimSpace(b.Text) != "":
			out = append(out, anthropic.NewTextBlock(b.Text))
		case b.Type == "tool_use" && len(calls) > 0:
			addCall()
		}
	}
	for len(calls) > 0 {
		addCall()
	}
	return out
}

var notInToolUseID = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// toolUseID fits another provider's call id to this API's alphabet.
func toolUseID(id string) string { return notInToolUseID.ReplaceAllString(id, "_") }
