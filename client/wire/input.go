package wire

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kind says what an Input reports.
type Kind string

// The kinds of input, each with the fields it reads.
const (
	KindUtterance Kind = "utterance" // Text, Language, Verdict
	KindSlots     Kind = "slots"     // Slots, Provisional
	KindSilence   Kind = "silence"
	KindWebhook   Kind = "webhook"  // Name, Payload
	KindTimer     Kind = "timer"    // Name, Payload
	KindSpoke     Kind = "spoke"    // Text, FromVersion, Cut, Name
	KindNote      Kind = "note"     // Text
	KindSummary   Kind = "summary"  // Text
	KindApproval  Kind = "approval" // Name is the approval's id, Text the decision
	KindEnd       Kind = "end"
	// KindStart answers with the opening Turn. Its Slots and Session fill in what the
	// session lacks. With a Name, it is refused unless the session runs that
	// playbook and has not ended.
	KindStart Kind = "start"
)

var kinds = []Kind{
	KindUtterance, KindSlots, KindSilence, KindWebhook, KindTimer, KindSpoke,
	KindNote, KindSummary, KindApproval, KindEnd, KindStart,
}

// Input is one thing that happened in the call.
type Input struct {
	// ID makes resending safe: a repeated id is not applied again, and gets the
	// first one's Turn.
	ID   string `json:"id,omitempty"`
	Kind Kind   `json:"kind"`

	Text     string `json:"text,omitempty"`
	Language string `json:"language,omitempty"`
	// Verdict stands in for the Director's. Even an empty one does.
	Verdict *Verdict `json:"verdict,omitempty"`
	// Judging says that the sender is asking the Director, and will signal a Judged.
	Judging bool `json:"judging,omitempty"`
	// SettleMS holds back a turn that could lead to an unsafe call for this
	// long, so that a revision can overtake it.
	SettleMS int `json:"settle_ms,omitempty"`
	// Position numbers an utterance within the host's transcript. A later one
	// with the same non-zero Position is a revision: it replaces this one,
	// unless the session has already acted.
	Position int `json:"position,omitempty"`
	// Reports says that the host sends spoke inputs. An utterance then cannot set
	// off an unsafe call before the caller has heard what a tool led to, or while a
	// question is still unsaid: it is no answer to it.
	Reports bool `json:"reports,omitempty"`
	// Cut says that a reply was not heard to its end: the one that a spoke input
	// reports, or the last one before an utterance.
	Cut bool `json:"cut,omitempty"`

	Slots       Values `json:"slots,omitzero"`
	Provisional bool   `json:"provisional,omitempty"`

	// Session is kept as it was sent, since sessions of the first release ignore it.
	Session json.RawMessage `json:"session,omitempty"`

	// Name, on a spoke input, is the id of the latest utterance that the reply took up.
	Name    string          `json:"name,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`

	// FromVersion is the Version of the Speech that the Talker spoke from. On an
	// utterance it is optional, and is the Version when the words were said.
	FromVersion int `json:"from_version,omitempty"`

	// Sealed holds the real input, if a client has a key.
	Sealed []byte `json:"sealed,omitempty"`
}

// MaxSettleMS keeps a mistyped delay from freezing a call.
const MaxSettleMS = 10_000

// ParseInput decodes and validates an input. With an error it still returns
// the id, if it could read one.
func ParseInput(data []byte) (Input, error) {
	var in Input
	err := decodeObject(data, &in)
	if len(in.ID) > MaxIDBytes {
		return Input{}, fmt.Errorf("the input's id is over the limit of %d bytes", MaxIDBytes)
	}
	if size := sizeOf(data, in.Sealed); size > MaxInputBytes {
		err = fmt.Errorf("the input is %d bytes, over the limit of %d KiB", size, MaxInputBytes>>10)
	}
	if err == nil {
		err = in.Validate()
	}
	if err != nil {
		return Input{ID: in.ID}, err
	}
	return in, nil
}

// Validate reports what is wrong with in. A malformed Verdict is not an error
// here, since the caller's words still count.
func (in Input) Validate() error {
	switch {
	case !slices.Contains(kinds, in.Kind):
		return fmt.Errorf("the input's kind is %.40q; use one of %s", in.Kind, strings.Trim(fmt.Sprint(kinds), "[]"))
	case in.ID == OpeningID && in.Kind != KindStart:
		return fmt.Errorf("the id %q belongs to the opening turn; choose another", OpeningID)
	case in.Name == "" && (in.Kind == KindWebhook || in.Kind == KindTimer || in.Kind == KindApproval):
		return fmt.Errorf(`an input of kind %s needs a "name"`, in.Kind)
	case in.Kind == KindSlots && in.Slots == nil:
		return errors.New(`an input of kind slots needs "slots", an object`)
	case in.SettleMS < 0 || in.SettleMS > MaxSettleMS:
		return fmt.Errorf(`"settle_ms" must be from 0 to %d`, MaxSettleMS)
	}
	return nil
}

// ParseStart decodes and validates a workflow's argument.
func ParseStart(data []byte) (Start, error) {
	var s Start
	if err := decodeObject(data, &s); err != nil {
		return Start{}, err
	}
	if size := sizeOf(data, slices.Concat(s.Sealed, s.Session.Sealed)); size > MaxInputBytes {
		return Start{}, fmt.Errorf("the argument is %d bytes, over the limit of %d KiB", size, MaxInputBytes>>10)
	}
	if s.Playbook == "" {
		return Start{}, errors.New(`"playbook" is missing`)
	}
	return s, nil
}

// sizeOf measures JSON as its sender wrote it: without what a client sealed, and
// with the \u escapes that encoders add on the way counted as their characters.
func sizeOf(data, sealed []byte) int {
	size := len(data) - base64.StdEncoding.EncodedLen(len(sealed))
	for i := 0; i+5 < len(data); i++ {
		if data[i] != '\\' {
			continue
		}
		if i++; data[i] == 'u' {
			if r, err := strconv.ParseUint(string(data[i+1:i+5]), 16, 16); err == nil && r >= ' ' {
				size -= len(`\u0000`) - len(string(rune(r))) // each half of a surrogate pair counts as 3
			}
		}
	}
	return size
}

// ErrReservedID is in CheckSessionID's error for an id that would pose as a claim's or a task's.
var ErrReservedID = errors.New("it would pass for one of offstage's own workflows")

// CheckSessionID reports why id cannot name a session. Temporal's Go SDK sends
// it in a gRPC header, which takes only printable ASCII.
func CheckSessionID(id string) error {
	if id == "." || id == ".." {
		return fmt.Errorf("%q cannot be a session's id, since no URL can name it", id)
	}
	if id == "" || len(id) >= MaxIDBytes || strings.ContainsFunc(id, func(r rune) bool { return r < ' ' || r > '~' }) {
		return fmt.Errorf("%.80q cannot be a session's id, which takes 1 to %d printable ASCII characters", id, MaxIDBytes-1)
	}
	for _, prefix := range []string{ClaimIDPrefix, TaskIDPrefix, FailedCallIDPrefix} {
		if strings.HasPrefix(id, prefix) {
			return fmt.Errorf("%.80q cannot be a session's id: %w, which begin with %q", id, ErrReservedID, prefix)
		}
	}
	return nil
}

// decodeObject is json.Unmarshal with errors in the wire's terms, which never
// quote a value.
func decodeObject[T any](data []byte, into *T) error {
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return errors.New("expected a JSON object")
	}
	err := json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		got, _, _ := strings.Cut(wrong.Value, " ")
		return fmt.Errorf("%q cannot be a JSON %s", wrong.Field, got)
	}
	if err != nil {
		return fmt.Errorf("invalid JSON: %w", err)
	}
	return nil
}

// Values maps names to JSON values. Decoding leaves each as a json.RawMessage,
// so that key order, large ids and the difference between 40 and 40.0 survive.
type Values map[string]any

// UnmarshalJSON implements json.Unmarshaler.
func (v *Values) UnmarshalJSON(data []byte) error {
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	*v = make(Values, len(raw))
	for name, value := range raw {
		(*v)[name] = value
	}
	return nil
}
