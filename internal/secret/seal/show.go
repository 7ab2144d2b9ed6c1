package seal

import (
	"bytes"
	"encoding/json"
	"errors"
)

// ErrNotShowable means that a value holds secrets that no one is to be shown.
var ErrNotShowable = errors.New("the sealed value is not for showing")

// Label tells the codec endpoint how to show a value. It is sealed with it.
type Label struct {
	// Session is set unless the value is masked already. Only that session knows its secrets.
	Session string `json:"session,omitempty"`
	// Field is the field of the payload that the value stands for. With none, it stands for the whole.
	Field string `json:"field,omitempty"`
}

// Showable is Seal for a value that the codec endpoint may show.
func Showable[T any](k Sealer, v T, l Label) Box[T] {
	return k.seal(formatShowable, append(encode(v), encode(l)...))
}

// Showable reports whether the function of that name made b.
func (b Box[T]) Showable() bool { return Is(b) && formatOf(b) == formatShowable }

// Show opens a value that Showable made, and no other.
func (k *Keys) Show(box []byte) (value []byte, l Label, _ error) {
	if !Box[struct{}](box).Showable() {
		return nil, l, ErrNotShowable
	}
	plain, err := k.open(box)
	if err != nil {
		return nil, l, err
	}
	value, label, _ := bytes.Cut(plain, []byte("\n"))
	return value, l, json.Unmarshal(label, &l)
}
