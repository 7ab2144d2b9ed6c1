package lang

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// bulk is a list or an object that was left as valid JSON text, since its values
// would take forty times the room. Only Lookup and AppendJSON know it.
type bulk struct {
	text  []byte
	limit int
}

// ParseJSONWithin is ParseJSON for a caller that keeps no value whose JSON is over limit
// bytes. One that surely is may come back unbuilt, fit only for Lookup and AppendJSON.
func ParseJSONWithin(data []byte, limit int) (Value, error) {
	if len(data) > limit && json.Valid(data) {
		if r := (jsonReader{data: data}); r.peek() != '"' && r.skip() > limit {
			return bulk{data, limit}, nil
		}
	}
	return ParseJSON(data)
}

// skip passes over a value, and counts its brackets, quotes, commas and colons.
func (r *jsonReader) skip() (marks int) {
	r.peek()
	for depth := 0; ; {
		switch c := r.data[r.pos]; {
		case c == '"':
			r.skipText()
			marks += 2
		case c == '{' || c == '[':
			depth, marks, r.pos = depth+1, marks+1, r.pos+1
		case c == '}' || c == ']':
			depth, marks, r.pos = depth-1, marks+1, r.pos+1
		case c == ',' || c == ':':
			marks, r.pos = marks+1, r.pos+1
		case depth > 0:
			r.pos++
		default:
			if n := bytes.IndexAny(r.data[r.pos:], ",]}"); n >= 0 {
				r.pos += n
			} else {
				r.pos = len(r.data)
			}
		}
		if depth == 0 {
			return marks
		}
	}
}

// member is one step of Lookup.
func (b bulk) member(step string) (Value, bool) {
	r := jsonReader{data: b.text}
	opener := r.peek()
	r.pos++
	found := r.item
	if opener == '{' {
		found = r.field
	}
	v, err := ParseJSONWithin(found(step), b.limit) // no text is no JSON
	return v, err == nil
}

// field returns the text of the last value with that key, in the object that r has entered.
func (r *jsonReader) field(key string) (text []byte) {
	for r.peek() != '}' {
		name, _ := r.text() // the text is valid
		if value := r.raw(); string(name) == key {
			text = value
		}
	}
	return text
}

// item returns the text of an item of the list that r has entered.
func (r *jsonReader) item(index string) (text []byte) {
	first, length := r.pos, 0
	for ; r.peek() != ']'; length++ {
		r.skip()
	}
	n, err := strconv.ParseInt(index, 10, 64)
	if i, ok := position(n, length); err == nil && ok {
		for r.pos = first; i >= 0; i-- {
			text = r.raw()
		}
	}
	return text
}

func (r *jsonReader) raw() []byte {
	r.peek()
	start := r.pos
	r.skip()
	return r.data[start:r.pos]
}
