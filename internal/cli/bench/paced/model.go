package paced

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/offstage/offstage/internal/pause"
)

// Speed is a model's pace.
type Speed struct {
	FirstTokenMS int `json:"first_token_ms"`
	PerSecond    int `json:"per_second"`
}

// Speeds are those of a usual hosted model, and of a fast one.
var Speeds = []Speed{{400, 60}, {200, 200}}

func (s Speed) String() string {
	return fmt.Sprintf("%d ms to the first token, %d tokens a second", s.FirstTokenMS, s.PerSecond)
}

// due is when the token at an index is sent.
func (s Speed) due(index int) time.Duration {
	return time.Duration(s.FirstTokenMS)*time.Millisecond + time.Duration(index)*time.Second/time.Duration(s.PerSecond)
}

// token is the one rule for prompts, words, JSON and function calls: up to eight letters with the
// space or mark before them, three digits, four marks, or a run of space.
var token = regexp.MustCompile(`[^\n\p{L}\p{N}]?\p{L}{1,8}|\p{N}{1,3}| ?[^\s\p{L}\p{N}]{1,4}|\s+`)

func tokens(text string) []string { return token.FindAllString(text, -1) }

type delta struct {
	Role      string     `json:"role,omitempty"`
	Content   string     `json:"content,omitempty"`
	ToolCalls []toolCall `json:"tool_calls,omitempty"`
}

type toolCall struct {
	Index    int          `json:"index"`
	ID       string       `json:"id,omitempty"`
	Type     string       `json:"type,omitempty"`
	Function functionCall `json:"function"`
}

// complete answers a chat completion at the call's speed. A request that is given up still costs its prompt.
func (c *Call) complete(w http.ResponseWriter, r *http.Request, req *request, began time.Time) {
	a := c.Script.answer(req)
	number := c.asked(began, req)
	id, finish := fmt.Sprint(c.ID, "-", number), "stop"
	// part is a piece of the answer. The first says what kind of answer it is.
	part := func(text string, first bool) delta {
		switch {
		case a.function == "":
			return delta{Role: "assistant", Content: text}
		case first:
			return delta{Role: "assistant", ToolCalls: []toolCall{{ID: id, Type: "function", Function: functionCall{a.function, text}}}}
		}
		return delta{ToolCalls: []toolCall{{Function: functionCall{Arguments: text}}}}
	}
	if a.function != "" {
		finish = "tool_calls"
	}
	body := func(object, key string, d delta, finish any) []byte {
		return marshal(map[string]any{
			"id": id, "object": object, "created": began.Unix(), "model": req.Model,
			"choices": []any{map[string]any{"index": 0, key: d, "finish_reason": finish}},
		})
	}
	chunk := func(d delta, finish any) {
		fmt.Fprintf(w, "data: %s\n\n", body("chat.completion.chunk", "delta", d, finish))
		_ = http.NewResponseController(w).Flush() // a reader that has gone ends the context
	}

	w.Header().Set("Content-Type", map[bool]string{true: "text/event-stream", false: "application/json"}[req.Stream])
	name, pieces := len(tokens(a.function)), tokens(a.text)
	for i, piece := range pieces {
		if !pause.For(r.Context(), time.Until(began.Add(c.Speed.due(name+i)))) {
			c.Note(Dropped, fmt.Sprintf("%d, after %q", number, strings.Join(pieces[:i], "")))
			return
		}
		if req.Stream {
			chunk(part(piece, i == 0), nil)
		}
	}
	c.Note(Answered, fmt.Sprintf("%d: %s%s", number, a.function, a.text))
	if !req.Stream {
		_, _ = w.Write(body("chat.completion", "message", part(a.text, true), finish))
		return
	}
	chunk(delta{}, finish)
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// asked records a request, and returns its number in the call. Its cached tokens are the longest
// beginning that it shares with an earlier one of this call: other calls, being identical, would flatter everyone.
func (c *Call) asked(at time.Time, req *request) int {
	prompt, offer := req.prompt(), "words"
	if len(req.Tools) > 0 {
		offer = "tools"
	} else if fields := properties(req.ResponseFormat.JSONSchema.Schema); len(fields) > 0 {
		offer = strings.Join(fields.names(), ", ")
	}
	heard := strings.Join(c.Script.read(req).said, " ")

	c.mu.Lock()
	defer c.mu.Unlock()
	seen := 0
	for _, earlier := range c.prompts {
		shared := 0
		for shared < min(len(prompt), len(earlier)) && prompt[shared] == earlier[shared] {
			shared++
		}
		seen = max(seen, shared)
	}
	c.prompts = append(c.prompts, prompt)
	c.events = append(c.events, Event{
		At: seconds(at), Kind: Asked, Text: fmt.Sprintf("%d (%s) on %q", len(c.prompts), offer, heard),
		prompt: prompt, seen: seen,
	})
	return len(c.prompts)
}
