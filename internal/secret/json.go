package secret

import (
	"encoding/json"
	"fmt"

	"github.com/offstage/offstage/internal/lang"
)

// MaskJSON returns a copy of v in which the secrets of its JSON form are masked, and whether it had any: card
// numbers, values with a secret's name by the Default rules, and the same values wherever its text says them.
// T may be json.RawMessage. Only text and JSON values in T may be secret.
func MaskJSON[T any](v T) (masked T, changed bool, err error) { return MaskKnowing(NewSet(), v) }

// MaskKnowing is MaskJSON with the rules and the secrets of known, which it leaves as it is.
func MaskKnowing[T any](known *Set, v T) (masked T, changed bool, err error) {
	data, err := json.Marshal(v)
	if err != nil {
		return masked, false, fmt.Errorf("mask secrets: %w", err)
	}
	value, err := lang.ParseJSON(data)
	if err != nil {
		return masked, false, fmt.Errorf("mask secrets: %w", err)
	}
	shown := known.Said(value)
	if lang.Equal(shown, value) {
		return v, false, nil
	}
	if err := json.Unmarshal(lang.AppendJSON(nil, shown), &masked); err != nil {
		return masked, false, fmt.Errorf("mask secrets: %w", err)
	}
	return masked, true, nil
}

// Said is Value for an input, whose fields may be slots and whose text may say them. It leaves s as it is.
func (s *Set) Said(input lang.Value) lang.Value {
	all := NewSet(s.Values()...).Under(s.Rules().withSlots())
	all.Hear(input)
	return lang.Map(all.Value(input), func(v lang.Value) lang.Value {
		if text, ok := v.(string); ok {
			return maskSpans(text, findSaid(text, all.said, true))
		}
		return v
	})
}
