package secret

import (
	"encoding/json"
	"fmt"

	"github.com/offstage/offstage/internal/lang"
)

// MaskJSON returns a copy of v in which the secrets of its JSON form are
// masked, and whether it had any. Only text and JSON values in T may be secret.
func MaskJSON[T any](v T) (masked T, changed bool, err error) {
	data, err := json.Marshal(v)
	if err != nil {
		return masked, false, fmt.Errorf("mask secrets: %w", err)
	}
	value, err := lang.ParseJSON(data)
	if err != nil {
		return masked, false, fmt.Errorf("mask secrets: %w", err)
	}
	var s Set
	s.Learn(value)
	if value, changed = s.mask(value); !changed {
		return v, false, nil
	}
	if err := json.Unmarshal(lang.AppendJSON(nil, value), &masked); err != nil {
		return masked, false, fmt.Errorf("mask secrets: %w", err)
	}
	return masked, true, nil
}
