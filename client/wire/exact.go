package wire

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
)

// UnmarshalJSON decodes as encoding/json does, except that a whole number too
// large for a float64 to hold exactly, such as a 64-bit id, is a json.Number.
func (s *Slot) UnmarshalJSON(data []byte) error {
	type plain Slot
	err := decodeNumbers(data, (*plain)(s))
	s.Value = exact(s.Value)
	return err
}

// UnmarshalJSON keeps large whole numbers exact, as Slot's does.
func (r *ToolResult) UnmarshalJSON(data []byte) error {
	type plain ToolResult
	err := decodeNumbers(data, (*plain)(r))
	r.Data = exact(r.Data)
	return err
}

// UnmarshalJSON keeps large whole numbers exact, as Slot's does.
func (r *Result) UnmarshalJSON(data []byte) error {
	type plain Result
	err := decodeNumbers(data, (*plain)(r))
	exact(r.Slots)
	return err
}

func decodeNumbers[T any](data []byte, into *T) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	return dec.Decode(into)
}

// exact turns each json.Number in v into a float64, in place, unless that could round a whole number.
func exact(v any) any {
	switch v := v.(type) {
	case json.Number:
		if f, err := v.Float64(); err == nil && (math.Abs(f) < 1<<53 || strings.ContainsAny(v.String(), ".eE")) {
			return f
		}
	case []any:
		for i, item := range v {
			v[i] = exact(item)
		}
	case map[string]any:
		for key, item := range v {
			v[key] = exact(item)
		}
	}
	return v
}
