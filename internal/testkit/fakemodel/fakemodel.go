// Package fakemodel is a scripted server for tests that speaks OpenAI's chat
// completions and Responses API and Anthropic's Messages API, streamed and not. It
// refuses what those are documented to refuse, for each model in rules.go by its own rules.
//
//	fake := fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
//		return fakemodel.Reply{Text: "You said " + req.LastUser()}
//	})
//	m := fake.Model(model.OpenAI) // or fake.Env(), for provider.Open or a child process
package fakemodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/model/provider"
)

// APIKey is the key that Env and Model use. The server takes any.
const APIKey = "fake-model-key"

// Request is a request as the server read it. A forced Anthropic tool appears
// as Schema, and the end of what is marked for the cache as Stable.
type Request struct {
	model.Request
	Model  string
	Stream bool
	Header http.Header
	Body   json.RawMessage
	// Path tells the APIs apart.
	Path string
	// Reasoning counts the thinking blocks, or reasoning items, that were sent back.
	Reasoning int
}

// LastUser is the text of the last user message.
func (r Request) LastUser() string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == model.RoleUser {
			return m.Content
		}
	}
	return ""
}

// Reply is what to answer.
type Reply struct {
	// Text is streamed a word at a time. For a Request with a Schema it is the JSON, which is streamed a few letters at a time.
	Text string
	// A call with no ID is given one.
	Calls []model.Call

	// Status, if set, makes the reply an error with Text as its message.
	Status int
	// RetryAfter is that header's value.
	RetryAfter string
	// Delay holds back the whole reply.
	Delay time.Duration
	// Break ends a stream with an error after its Text.
	Break bool
	// Midway, if set, runs when a stream has sent its Text, before anything else.
	Midway func()
	// Stop, if set, is why the reply ends early.
	Stop Stop
}

// Stop is a reason for a reply to end early.
type Stop string

// The reasons.
const (
	Refused Stop = "refused"
	CutOff  Stop = "cut off"
)

// words sends r's Text in pieces, and reports whether the stream goes on.
func (r Reply) words(send func(word string)) bool {
	if strings.HasPrefix(r.Text, "{") {
		for letters := range slices.Chunk([]rune(r.Text), 4) {
			send(string(letters))
		}
	} else {
		for word := range strings.SplitAfterSeq(r.Text, " ") {
			send(word)
		}
	}
	if r.Midway != nil {
		r.Midway()
	}
	return !r.Break
}

// Server is a running fake.
type Server struct {
	// URL is the base URL for Anthropic's API. OpenAI's adds /v1.
	URL string

	t      testing.TB
	script func(Request) Reply

	mu       sync.Mutex
	requests []Request
}

// New starts a server that stops with the test. Requests run script concurrently.
func New(t testing.TB, script func(Request) Reply) *Server {
	s := &Server{t: t, script: script}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", s.handler(openAI{}))
	mux.Handle("POST /v1/responses", s.handler(responses{}))
	mux.Handle("POST /v1/messages", s.handler(anthropic{}))
	mux.Handle("POST /model/{model}/invoke", s.handler(anthropic{}))
	mux.Handle("POST /model/{model}/"+bedrockStream, s.handler(anthropic{}))
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Model returns a real client of this server, for any provider but Bedrock.
func (s *Server) Model(name string) model.Model { return s.Named(name, "fake") }

// Named is Model for a model with rules of its own.
func (s *Server) Named(name, modelName string) model.Model {
	at := provider.Endpoint{BaseURL: s.URL + "/v1", APIKey: APIKey}
	if name == model.Anthropic {
		at.BaseURL = s.URL
	}
	m, err := provider.New(model.Spec{Provider: name, Name: modelName}, at)
	require.NoError(s.t, err)
	return m
}

// Env gives the NAME=value pairs that point OpenAI, Gemini, Anthropic and Bedrock at this server.
func (s *Server) Env() []string {
	return []string{
		"OPENAI_BASE_URL=" + s.URL + "/v1", "OPENAI_API_KEY=" + APIKey,
		"GEMINI_BASE_URL=" + s.URL + "/v1", "GEMINI_API_KEY=" + APIKey,
		"ANTHROPIC_BASE_URL=" + s.URL, "ANTHROPIC_API_KEY=" + APIKey,
		"ANTHROPIC_BEDROCK_BASE_URL=" + s.URL, "AWS_BEARER_TOKEN_BEDROCK=" + APIKey,
		"AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
	}
}

// Setenv applies Env to this process until the test ends.
func (s *Server) Setenv() {
	for _, pair := range s.Env() {
		name, value, _ := strings.Cut(pair, "=")
		s.t.Setenv(name, value)
	}
}

// Requests returns every request so far, refused ones too.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// text is content that is either a string or a list of parts.
type text struct {
	whole string
	// marked counts the bytes up to the last mark for the cache.
	marked int
}

func (t *text) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &t.whole) == nil {
		return nil
	}
	var parts []struct {
		Text       string
		Control    object `json:"cache_control"`
		Breakpoint object `json:"prompt_cache_breakpoint"`
	}
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		if strings.TrimSpace(part.Text) == "" {
			return errors.New("a text block is blank")
		}
		if t.whole += part.Text; part.Control["type"] == "ephemeral" || part.Breakpoint["mode"] == "explicit" {
			t.marked = len(t.whole)
		}
	}
	return err
}

// object is a JSON object on its way out.
type object = map[string]any

// protocol is one API's encoding.
type protocol interface {
	// read fills in req from its Body, or says why the API would refuse it.
	read(req *Request) error
	whole(req Request, reply Reply) object
	stream(req Request, reply Reply, send func(event string, data any))
}

func (s *Server) handler(p protocol) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		req := Request{Model: r.PathValue("model"), Header: r.Header, Body: body, Path: r.URL.Path}
		err := cmp.Or(p.read(&req), checkCallsAnswered(req.Messages), checkSchemas(req.Tools))
		s.mu.Lock()
		s.requests = append(s.requests, req)
		serial := len(s.requests)
		s.mu.Unlock()

		var reply Reply
		if err != nil {
			reply = Reply{Status: http.StatusBadRequest, Text: err.Error()}
			if _, fair := errors.AsType[unsupported](err); !fair {
				s.t.Errorf("fakemodel: a real API would refuse this request: %v", err)
			}
		} else {
			reply = s.script(req)
		}
		reply.Calls = slices.Clone(reply.Calls)
		for i := range reply.Calls {
			call := &reply.Calls[i]
			call.ID = cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", serial, i))
			if call.Arguments == nil {
				call.Arguments = json.RawMessage("{}")
			}
		}
		select {
		case <-time.After(reply.Delay):
			answer(w, p, req, reply)
		case <-r.Context().Done():
		}
	}
}

func answer(w http.ResponseWriter, p protocol, req Request, reply Reply) {
	w.Header().Set("Content-Type", "application/json")
	switch {
	case reply.Status != 0:
		if reply.RetryAfter != "" {
			w.Header().Set("Retry-After", reply.RetryAfter)
		}
		w.WriteHeader(reply.Status)
		_ = json.NewEncoder(w).Encode(failure(reply.Text))
	case strings.HasSuffix(req.Path, bedrockStream):
		p.stream(req, reply, bedrockEvents(w))
	case req.Stream:
		w.Header().Set("Content-Type", "text/event-stream")
		p.stream(req, reply, func(event string, data any) {
			if event != "" {
				fmt.Fprintf(w, "event: %s\n", event)
			}
			if text, ok := data.(string); ok {
				fmt.Fprintf(w, "data: %s\n\n", text)
				return
			}
			encoded, _ := json.Marshal(data)
			fmt.Fprintf(w, "data: %s\n\n", encoded)
			_ = http.NewResponseController(w).Flush()
		})
	default:
		_ = json.NewEncoder(w).Encode(p.whole(req, reply))
	}
}

// failure is an error body that fits both APIs.
func failure(message string) object {
	return object{"type": "error", "error": object{"type": "scripted_error", "message": message}}
}

// The token counts of every reply.
const (
	InputTokens  = 11
	OutputTokens = 7
)

// checkCallsAnswered demands that each call's result follows it directly.
func checkCallsAnswered(messages []model.Message) error {
	var open []string
	for _, m := range messages {
		if m.Role == model.RoleTool {
			i := slices.Index(open, m.CallID)
			if i < 0 {
				return fmt.Errorf("the result for %q answers no call", m.CallID)
			}
			open = slices.Delete(open, i, i+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		for _, call := range m.Calls {
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the calls %q have no results", open)
	}
	return nil
}

// halves splits a call's arguments, so that a client has to join them.
func halves(arguments json.RawMessage) [2]string {
	runes := []rune(string(arguments))
	return [2]string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}
