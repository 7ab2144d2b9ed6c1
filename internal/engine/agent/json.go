package agent

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

// parseObject reads a JSON object. Null is an empty one.
func parseObject(data []byte) (*lang.Dict, error) {
	value, err := lang.ParseJSON(data)
	object, ok := value.(*lang.Dict)
	if err == nil && !ok && value != nil {
		err = errors.New("it is not a JSON object")
	}
	return object.Clone(), err
}

// text gives text as it is, and any other value as JSON.
func text(v lang.Value) string {
	if s, ok := v.(string); ok {
		return s
	}
	return string(lang.AppendJSON(nil, v))
}

// texts reads a list, or words separated by spaces.
func texts(v lang.Value) (out []string) {
	list, ok := v.([]lang.Value)
	if !ok {
		return strings.Fields(text(v))
	}
	for _, item := range list {
		out = append(out, text(item))
	}
	return out
}

// sorted returns v with the keys of its objects in order.
func sorted(v lang.Value) lang.Value {
	switch v := v.(type) {
	case *lang.Dict:
		out, members := lang.NewDict(), maps.Collect(v.All())
		//workflowcheck:ignore sorted
		for _, key := range slices.Sorted(maps.Keys(members)) {
			out.Set(key, sorted(members[key]))
		}
		return out
	case []lang.Value:
		out := make([]lang.Value, len(v))
		for i, item := range v {
			out[i] = sorted(item)
		}
		return out
	}
	return v
}
