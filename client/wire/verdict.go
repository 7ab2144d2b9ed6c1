package wire

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// Verdict is a reading of one caller turn.
type Verdict struct {
	Slots Values `json:"slots,omitempty"`
	// Spans gives, by slot, the caller's words that its value came from. A slot with "anchor: enforce" checks them.
	Spans json.RawMessage `json:"spans,omitempty"`
	// Advance is the target of an llm rule; Interrupt is an interrupt's id.
	Advance   string `json:"advance,omitempty"`
	Interrupt string `json:"interrupt,omitempty"`
	Call      *Call  `json:"call,omitempty"`
	// Note steers the Talker.
	Note string `json:"note,omitempty"`

	// A malformed verdict keeps its JSON, so it can be passed on as it came.
	malformed json.RawMessage
	err       error
}

// Call asks for one of the tools that the checkpoint offers.
type Call struct {
	Tool string `json:"tool"`
	Args Values `json:"args,omitempty"`
	// Again has the Director judge the turn once more, with the result. The verdict's Advance is left to that.
	Again bool `json:"again,omitempty"`
}

// plainVerdict is a Verdict without its JSON methods.
type plainVerdict Verdict

// ParseVerdict reads a model's answer: one JSON object, with any words or code
// fence around it. A draft in a <think> block is no verdict, nor is one of two objects.
func ParseVerdict(text string) (*Verdict, error) {
	if v, err := decodeVerdict(text); err == nil {
		return v, nil
	}
	// Some chat templates open the block themselves, so only its end is sure to be here.
	if _, answer, closed := strings.Cut(text, "</think>"); closed {
		text = answer
	}
	if at := objectStart.FindStringIndex(text); at != nil && !strings.Contains(text[:at[0]], "<think>") {
		var object json.RawMessage
		rest := text[at[0]:]
		if json.NewDecoder(strings.NewReader(rest)).Decode(&object) == nil && !objectStart.MatchString(rest[len(object):]) {
			text = string(object)
		}
	}
	return decodeVerdict(text)
}

// objectStart tells a JSON object from a brace among words.
var objectStart = regexp.MustCompile(`\{\s*["}]`)

// decodeVerdict takes an object, with or without a code fence. Workflows decode
// their inputs with it, so taking more would change how a history replays.
func decodeVerdict(text string) (*Verdict, error) {
	text = strings.TrimSpace(text)
	if fenced, ok := strings.CutPrefix(text, "```"); ok {
		text = strings.TrimSuffix(strings.TrimLeft(fenced, "jsonJSON"), "```")
	}
	var v plainVerdict
	if err := decodeObject([]byte(text), &v); err != nil {
		return nil, fmt.Errorf("malformed verdict: %w", err)
	}
	return (*Verdict)(&v), nil
}

// Err reports why a decoded verdict is malformed, or nil if it is not.
func (v *Verdict) Err() error { return v.err }

// UnmarshalJSON takes a verdict, or a string that holds one. A
// wrong shape is kept for Err, so that it costs the verdict and not the input.
func (v *Verdict) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	if parsed, err := decodeVerdict(text); err == nil {
		*v = *parsed
	} else {
		*v = Verdict{malformed: append(json.RawMessage(nil), data...), err: err}
	}
	return nil
}

// MarshalJSON implements json.Marshaler.
func (v Verdict) MarshalJSON() ([]byte, error) {
	if v.err != nil {
		return v.malformed, nil
	}
	return json.Marshal(plainVerdict(v))
}
