package paced

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// What the model says when it cannot give a turn's reply. Neither is a useful word.
const (
	goOn     = "Please go on."
	checking = "Let me see to that."
)

// request is what the model reads of a chat completion's.
type request struct {
	Model    string
	Stream   bool
	Messages []struct {
		Role      string
		Content   content
		ToolCalls []struct{ Function functionCall } `json:"tool_calls"`
	}
	Tools          []struct{ Function json.RawMessage }
	ResponseFormat struct {
		JSONSchema struct{ Schema json.RawMessage } `json:"json_schema"`
	} `json:"response_format"`
}

type functionCall struct {
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments"`
}

// content is text, or a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var parts []struct{ Text content }
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(c))
	}
	for _, part := range parts {
		*c += part.Text
	}
	return nil
}

// prompt lays a request out as providers do for their caches: tools, then the schema, then the messages.
func (r *request) prompt() string {
	var b bytes.Buffer
	for _, tool := range r.Tools {
		_ = json.Compact(&b, tool.Function) // it came from JSON
	}
	_ = json.Compact(&b, r.ResponseFormat.JSONSchema.Schema)
	for _, m := range r.Messages {
		b.WriteString("\n" + m.Role + "\n" + string(m.Content))
		for _, call := range m.ToolCalls {
			b.WriteString(call.Function.Name + call.Function.Arguments)
		}
	}
	return b.String()
}

func (r *request) offers(function string) bool {
	return slices.ContainsFunc(r.Tools, func(tool struct{ Function json.RawMessage }) bool {
		var f struct{ Name string }
		return json.Unmarshal(tool.Function, &f) == nil && f.Name == function
	})
}

// reading is how much of which turn a request holds.
type reading struct {
	*Turn
	said []string
	// answered means that a function's result follows the words.
	answered bool
}

// quoted parts a message that quotes a transcript into its utterances.
var quoted = regexp.MustCompile(`["\n]|: `)

func (s *Script) read(r *request) (latest reading) {
	for _, m := range r.Messages {
		if latest.answered = latest.answered || m.Role == "tool"; m.Role != "user" {
			continue
		}
		for _, part := range quoted.Split(string(m.Content), -1) {
			said := words(part)
			for i, t := range s.Turns {
				if whole := words(t.Caller); len(said) > 0 && slices.Equal(said, whole[:min(len(said), len(whole))]) {
					latest = reading{Turn: &s.Turns[i], said: said}
				}
			}
		}
	}
	return latest
}

// values are those that have been said so far, of the ones named.
func (h reading) values(names []string) (known object) {
	for _, name := range names {
		for _, v := range slices.Backward(h.Values) {
			if v.Name == name && holds(h.said, v.At) {
				known = append(known, member{name, marshal(v.Value)})
				break
			}
		}
	}
	return known
}

// answer is words, a JSON object or a function's call.
type answer struct{ function, text string }

// answer uses only what the request holds: no value or intent that is yet to be said, and no result that it is not shown.
func (s *Script) answer(r *request) answer {
	h, schema := s.read(r), r.ResponseFormat.JSONSchema.Schema
	if h.Turn == nil {
		h.Turn = &Turn{Reply: s.Greeting}
	}
	understood, reply := holds(h.said, h.ClearAt), h.Reply
	switch {
	case !understood:
		reply = goOn
	case !strings.Contains(strings.ToLower(r.prompt()), strings.ToLower(h.Given)):
		reply = checking
	}
	moves := understood && h.Step != nil
	if moves && !h.answered && r.offers(h.Step.Function) {
		var names []string
		for _, p := range h.Step.Parameters {
			names = append(names, p.Name)
		}
		return answer{h.Step.Function, h.values(names).String()}
	}
	if len(schema) == 0 {
		return answer{text: reply}
	}

	var fields object
	for _, field := range properties(schema) {
		switch field.name {
		case "slots":
			if known := h.values(properties(field.value).names()); len(known) > 0 {
				fields = append(fields, member{field.name, []byte(known.String())})
			}
		case "advance":
			if moves && bytes.Contains(field.value, marshal(h.Step.To)) {
				fields = append(fields, member{field.name, marshal(h.Step.To)})
			}
		case "reply":
			if reply != checking {
				fields = append(fields, member{field.name, marshal(reply)})
			}
		}
	}
	return answer{text: fields.String()}
}

// object is a JSON object that keeps its order.
type object []member

type member struct {
	name  string
	value json.RawMessage
}

func (o object) names() (names []string) {
	for _, m := range o {
		names = append(names, m.name)
	}
	return names
}

func (o object) String() string {
	var members []string
	for _, m := range o {
		members = append(members, string(marshal(m.name))+":"+string(m.value))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func properties(schema json.RawMessage) (o object) {
	var s struct{ Properties json.RawMessage }
	_ = json.Unmarshal(schema, &s) // what is no schema has no properties
	members := json.NewDecoder(bytes.NewReader(s.Properties))
	for open, _ := members.Token(); open == json.Delim('{') && members.More(); {
		key, _ := members.Token()
		name, _ := key.(string)
		o = append(o, member{name: name})
		_ = members.Decode(&o[len(o)-1].value)
	}
	return o
}

// marshal is for values that came from JSON or YAML.
func marshal(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}
