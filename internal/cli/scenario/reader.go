package scenario

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/offstage/offstage/internal/lang/spell"
	"github.com/offstage/offstage/playbook"
)

// reader reads the parts of a file, and gathers every mistake in them.
type reader struct{ found playbook.Diagnostics }

func (r *reader) report(d playbook.Diagnostic) { r.found = append(r.found, d) }

// field is a key of a mapping, and what to do with its value.
type field struct {
	key  string
	read func(playbook.Data)
}

// into is a field whose value is stored in dst, unless it is null.
func into[T any](key string, dst *T, read func(playbook.Data) T) field {
	return field{key, func(d playbook.Data) {
		if !d.IsNull() {
			*dst = read(d)
		}
	}}
}

// accepted are fields that may hold anything.
func accepted(keys ...string) (fields []field) {
	for _, key := range keys {
		fields = append(fields, field{key, func(playbook.Data) {}})
	}
	return fields
}

// object reads a mapping with known keys, which noun names in messages.
func (r *reader) object(d playbook.Data, noun string, fields ...field) {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	for _, member := range r.members(d) {
		if i := slices.Index(keys, strings.ToLower(member.Key())); i >= 0 {
			fields[i].read(member)
		} else if !strings.HasPrefix(member.Key(), "x-") {
			r.report(member.KeyMistake("unknown-key", fmt.Sprintf("unknown key %.80q in %s; %s", member.Key(), noun, spell.Advice(member.Key(), keys))))
		}
	}
}

func (r *reader) members(d playbook.Data) []playbook.Data {
	if !d.IsMapping() && !d.IsNull() {
		r.report(d.WrongType("a mapping (key: value)"))
		return nil
	}
	return d.Children()
}

func (r *reader) items(d playbook.Data) []playbook.Data {
	if !d.IsList() && !d.IsNull() {
		r.report(d.WrongType(`a list ([a, b], or lines that start with "- ")`))
		return nil
	}
	return d.Children()
}

func (r *reader) text(d playbook.Data) string {
	if d.IsList() || d.IsMapping() {
		r.report(d.WrongType("text"))
	}
	return d.Text()
}

func (r *reader) boolean(d playbook.Data) bool {
	value, err := strconv.ParseBool(d.Text())
	if err != nil {
		r.report(d.WrongType("true or false"))
	}
	return value
}

// mapOf reads a mapping whose keys the author names.
func mapOf[T any](r *reader, read func(playbook.Data) T) func(playbook.Data) map[string]T {
	return func(d playbook.Data) map[string]T {
		values := map[string]T{}
		for _, member := range r.members(d) {
			values[member.Key()] = read(member)
		}
		return values
	}
}

// oneOrMore reads a list, or a single item on its own.
func oneOrMore[T any](read func(playbook.Data) T) func(playbook.Data) []T {
	return func(d playbook.Data) (values []T) {
		if !d.IsList() && !d.IsNull() {
			return []T{read(d)}
		}
		for _, item := range d.Children() {
			values = append(values, read(item))
		}
		return values
	}
}
