package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
)

// maxChatBytes leaves room for a long history and a platform's own metadata.
const maxChatBytes = 4 << 20

// chatRequest is what the gateway reads of a chat completion request.
type chatRequest struct {
	Model    string `json:"model"`
	Messages []struct {
		Role    wire.Role `json:"role"`
		Content content   `json:"content"`
	} `json:"messages"`
	Stream        bool `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	User string `json:"user"`

	// Call is Vapi's, and ElevenLabs holds whatever that platform's client was given.
	Call struct {
		ID string `json:"id"`
	} `json:"call"`
	ElevenLabs *struct {
		SessionID string `json:"session_id"`
	} `json:"elevenlabs_extra_body"`

	// body is the whole request, for the fields whose shape differs between platforms.
	body     lang.Value
	start    wire.Start
	session  string
	platform platform
}

// content is a message's text, sent as a string or as a list of parts.
type content string

// UnmarshalJSON implements json.Unmarshaler.
func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct {
		Text string `json:"text"`
	}
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text
	}
	*c = content(strings.Join(texts, "\n"))
	return nil
}

func readChat(r *http.Request) (chatRequest, error) {
	var req chatRequest
	body, err := readBody(r, maxChatBytes)
	if err != nil {
		return req, err
	}
	err = json.Unmarshal(body, &req)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return req, badRequest("the body has the wrong JSON type: it must be an object")
		}
		return req, badRequest("%q has the wrong JSON type", wrong.Field)
	}
	if err != nil {
		return req, badRequest("invalid JSON: %v", err)
	}

	var elevenLabsID string
	switch {
	case req.Call.ID != "":
		req.platform = vapi
	case req.ElevenLabs != nil:
		req.platform, elevenLabsID = elevenLabs, req.ElevenLabs.SessionID
	}
	req.platform = cmp.Or(platform(strings.ToLower(r.Header.Get(platformHeader))), req.platform, plain)
	req.session = cmp.Or(r.Header.Get("X-Session-Id"), req.Call.ID, elevenLabsID, r.Header.Get("X-LiveKit-Room-ID"), req.User)
	if req.body, err = lang.ParseJSON(body); err != nil {
		return req, badRequest("invalid JSON: %v", err)
	}
	req.start = wire.Start{Playbook: req.Model, Session: req.describeCall(r.Header)}
	switch {
	case req.Model == "":
		return req, badRequest(`"model" must be the name of a playbook`)
	case req.session == "":
		return req, badRequest("the request names no call: set the X-Session-Id header, call.id, elevenlabs_extra_body.session_id, X-LiveKit-Room-ID or user")
	case !slices.Contains([]platform{vapi, elevenLabs, liveKit, plain}, req.platform):
		return req, badRequest("%s must be %s, %s, %s or %s", platformHeader, vapi, elevenLabs, liveKit, plain)
	}
	return req, nil
}

// describeCall gathers what the platform says of the call. A header outranks the body.
func (req chatRequest) describeCall(header http.Header) wire.Session {
	text := func(name string, paths ...string) string {
		found := header.Get(name)
		for _, path := range paths {
			value, _ := lang.Lookup(req.body, path)
			number, _ := value.(string)
			found = cmp.Or(found, number)
		}
		return found
	}
	const extra = "elevenlabs_extra_body"
	s := wire.Session{
		Caller:   text("X-Caller", "customer.number", "call.customer.number", extra+".caller"),
		Callee:   text("X-Callee", "phoneNumber.number", "call.phoneNumber.number", extra+".callee"),
		Language: text("X-Language", extra+".language"),
		Timezone: text("X-Timezone", extra+".timezone"),
	}
	for _, path := range []string{"call.metadata", "metadata", extra, extra + ".metadata"} {
		found, _ := lang.Lookup(req.body, path)
		values, _ := found.(*lang.Dict)
		for name, value := range values.All() {
			// Vapi's count of turns would make each request a new start.
			if req.platform == vapi && slices.Contains([]string{"numAssistantTurns", "numUserTurns"}, name) || path == extra && name == "metadata" {
				continue
			}
			if s.Metadata == nil {
				s.Metadata = wire.Values{}
			}
			s.Metadata[name] = lang.JSON{Value: value}
		}
	}
	return s
}

func (req chatRequest) history() []wire.Message {
	messages := make([]wire.Message, len(req.Messages))
	for i, m := range req.Messages {
		if m.Role == "developer" {
			m.Role = wire.RoleSystem
		}
		messages[i] = wire.Message{Role: m.Role, Content: strings.ReplaceAll(string(m.Content), flushTag, "")}
	}
	return messages
}

// platform says how to make a platform play a filler that nothing follows yet.
type platform string

const (
	plain      platform = "plain"
	vapi       platform = "vapi"
	elevenLabs platform = "elevenlabs"
	// liveKit has no marker of its own, so an agent that asks for one translates it.
	liveKit platform = "livekit"

	// platformHeader overrides what the body suggests.
	platformHeader = "X-Offstage-Platform"

	flushTag = "<flush />"
)

// flush ends a filler in the platform's marker.
func (p platform) flush(filler string) string {
	switch p {
	case vapi, liveKit:
		return filler + flushTag
	case elevenLabs:
		return strings.TrimRight(filler, ".… ") + "... "
	}
	return filler
}
