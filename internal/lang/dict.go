package lang

import (
	"errors"
	"iter"
	"maps"
	"slices"
)

// indexFrom is the size at which hashing a key beats scanning for it.
const indexFrom = 12

// Dict is a JSON object that remembers the order of its keys. The zero value
// is empty and ready to use, and a nil *Dict can be read. Any number of
// goroutines may read a Dict that nobody is changing.
type Dict struct {
	entries []entry
	index   map[string]int // nil while the dict is small
}

type entry struct {
	key   string
	value Value
}

// NewDict returns an empty Dict.
func NewDict() *Dict { return &Dict{} }

// Len returns the number of keys.
func (d *Dict) Len() int {
	if d == nil {
		return 0
	}
	return len(d.entries)
}

// Get returns the value of key and whether it is present.
func (d *Dict) Get(key string) (Value, bool) {
	if i := d.position(key); i >= 0 {
		return d.entries[i].value, true
	}
	return nil, false
}

// Set stores v under key and returns d. A key that is already present keeps its place.
func (d *Dict) Set(key string, v Value) *Dict {
	if i := d.position(key); i >= 0 {
		d.entries[i].value = v
		return d
	}
	d.entries = append(d.entries, entry{key, v})
	switch {
	case d.index != nil:
		d.index[key] = len(d.entries) - 1
	case len(d.entries) >= indexFrom:
		d.index = make(map[string]int, cap(d.entries))
		d.reindex(0)
	}
	return d
}

// Delete removes key, if it is present, in time proportional to the keys after it.
func (d *Dict) Delete(key string) {
	i := d.position(key)
	if i < 0 {
		return
	}
	d.entries = slices.Delete(d.entries, i, i+1)
	if d.index != nil {
		delete(d.index, key)
		d.reindex(i)
	}
}

// All yields keys and values in order. The loop may Set any key and may
// Delete the key it was just given.
func (d *Dict) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for i := 0; i < d.Len(); {
			e := d.entries[i]
			if !yield(e.key, e.value) {
				return
			}
			if i < len(d.entries) && d.entries[i].key == e.key {
				i++
			}
		}
	}
}

// Clone returns a copy that shares its values with d. A nil Dict gives an empty one.
func (d *Dict) Clone() *Dict {
	if d == nil {
		return NewDict()
	}
	return &Dict{entries: slices.Clone(d.entries), index: maps.Clone(d.index)}
}

// MarshalJSON writes the object with its keys in order.
func (d *Dict) MarshalJSON() ([]byte, error) { return AppendJSON(nil, d), nil }

// UnmarshalJSON replaces the contents of d with a JSON object. Null changes nothing.
func (d *Dict) UnmarshalJSON(data []byte) error {
	v, err := parseJSON(data, maxPayloadDepth)
	if err != nil || v == nil {
		return err
	}
	parsed, ok := v.(*Dict)
	if !ok {
		return errors.New("expected a JSON object, got " + kind(v))
	}
	*d = *parsed
	return nil
}

func (d *Dict) position(key string) int {
	if d == nil {
		return -1
	}
	if d.index != nil {
		if i, ok := d.index[key]; ok {
			return i
		}
		return -1
	}
	return slices.IndexFunc(d.entries, func(e entry) bool { return e.key == key })
}

func (d *Dict) reindex(from int) {
	for i := from; i < len(d.entries); i++ {
		d.index[d.entries[i].key] = i
	}
}

// Field returns the T under key in an object, or else the zero T.
func Field[T Value](object Value, key string) T {
	d, _ := object.(*Dict)
	v, _ := d.Get(key)
	t, _ := v.(T)
	return t
}

// List returns texts as a value.
func List(texts []string) []Value {
	list := make([]Value, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}
