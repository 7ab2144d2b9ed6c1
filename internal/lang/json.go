package lang

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"
)

const (
	// maxJSONDepth bounds the nesting that ParseJSON accepts.
	maxJSONDepth = 500
	// maxPayloadDepth is looser, so that a value ParseJSON accepted can still
	// be read back from inside an event or a session's state.
	maxPayloadDepth = 2 * maxJSONDepth
	// maxDigits bounds a BigInt, since comparing two is not linear.
	maxDigits = 1000
)

// JSON carries a Value in a struct field, keeping key order and number types.
type JSON struct{ Value Value }

// MarshalJSON encodes the value as AppendJSON does.
func (j JSON) MarshalJSON() ([]byte, error) { return AppendJSON(nil, j.Value), nil }

// UnmarshalJSON decodes the value as ParseJSON does.
func (j *JSON) UnmarshalJSON(data []byte) (err error) {
	j.Value, err = parseJSON(data, maxPayloadDepth)
	return err
}

// ParseJSON decodes one JSON value, nested at most 500 deep. It keeps the
// order of keys and the difference between 40 and 40.0. Of two equal keys the
// last gives the value. Errors never quote the input.
func ParseJSON(data []byte) (Value, error) { return parseJSON(data, maxJSONDepth) }

func parseJSON(data []byte, maxDepth int) (Value, error) {
	if !json.Valid(data) {
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
			return nil, fmt.Errorf("invalid JSON at byte %d", syntax.Offset)
		}
		return nil, errors.New("invalid JSON")
	}
	r := jsonReader{data: data, maxDepth: maxDepth}
	return r.value(0)
}

// jsonReader builds values from text that encoding/json has found valid.
type jsonReader struct {
	data     []byte
	pos      int
	maxDepth int

	// Members of the containers now open, so that each is allocated once, at its final size.
	items   []Value
	members []entry

	keys [64]string // recent keys: the rows of a table share theirs
}

// peek returns the first byte of the next value or closing bracket.
func (r *jsonReader) peek() byte {
	for ; ; r.pos++ {
		if c := r.data[r.pos]; c > ' ' && c != ',' && c != ':' {
			return c
		}
	}
}

func (r *jsonReader) value(depth int) (Value, error) {
	switch c := r.peek(); c {
	case '{', '[':
		if depth == r.maxDepth {
			return nil, fmt.Errorf("JSON is nested more than %d levels deep", r.maxDepth)
		}
		r.pos++
		if c == '{' {
			return r.object(depth + 1)
		}
		return r.array(depth + 1)
	case '"':
		text, err := r.text()
		return string(text), err
	case 't':
		r.pos += len("true")
		return true, nil
	case 'f':
		r.pos += len("false")
		return false, nil
	case 'n':
		r.pos += len("null")
		return nil, nil
	}
	return r.number()
}

func (r *jsonReader) array(depth int) (Value, error) {
	first := len(r.items)
	for r.peek() != ']' {
		v, err := r.value(depth)
		if err != nil {
			return nil, err
		}
		r.items = append(r.items, v)
	}
	r.pos++
	list := append([]Value{}, r.items[first:]...)
	r.items = r.items[:first]
	return slices.Clip(list), nil
}

func (r *jsonReader) object(depth int) (Value, error) {
	first := len(r.members)
	for r.peek() != '}' {
		text, err := r.text()
		if err != nil {
			return nil, err
		}
		key := r.intern(text)
		v, err := r.value(depth)
		if err != nil {
			return nil, err
		}
		r.members = append(r.members, entry{key, v})
	}
	r.pos++
	d := NewDict()
	if n := len(r.members) - first; n > 0 {
		d.entries = make([]entry, 0, n)
	}
	for _, e := range r.members[first:] {
		d.Set(e.key, e.value)
	}
	r.members = r.members[:first]
	return d, nil
}

func (r *jsonReader) intern(key []byte) string {
	if len(key) == 0 {
		return ""
	}
	slot := &r.keys[(len(key)+7*int(key[0])+31*int(key[len(key)-1]))%len(r.keys)]
	if *slot != string(key) {
		*slot = string(key)
	}
	return *slot
}

// text reads a string. The result may point into the input.
func (r *jsonReader) text() ([]byte, error) {
	start := r.pos
	escaped := r.skipText()
	if body := r.data[start+1 : r.pos-1]; !escaped && utf8.Valid(body) {
		return body, nil
	}
	var s string
	err := json.Unmarshal(r.data[start:r.pos], &s)
	return []byte(s), err
}

// skipText passes over a string, and reports whether it has an escape.
func (r *jsonReader) skipText() (escaped bool) {
	for r.pos++; r.data[r.pos] != '"'; r.pos++ {
		if r.data[r.pos] == '\\' {
			escaped = true
			r.pos++
		}
	}
	r.pos++
	return escaped
}

func (r *jsonReader) number() (Value, error) {
	start := r.pos
	r.pos = len(r.data) - len(bytes.TrimLeft(r.data[start:], "0123456789+-.eE"))
	text := r.data[start:r.pos]
	if bytes.ContainsAny(text, ".eE") {
		if f, err := strconv.ParseFloat(string(text), 64); err == nil {
			return f, nil
		}
	} else if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return n, nil
	} else if len(text) <= maxDigits {
		return BigInt(text), nil
	}
	return nil, fmt.Errorf("JSON number at byte %d is too large", start+1)
}
