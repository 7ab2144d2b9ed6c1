package fakemodel

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/offstage/offstage/client/model"
)

// rules are what one model is documented to do and to refuse.
type rules struct {
	// reasons means that it does so unless told not to. It then takes no sampling
	// settings, a Claude no forced tool, and a GPT no tools on chat completions.
	reasons bool
	// efforts are the levels that it takes. For Claude, none is thinking that is
	// disabled, and minimal is thinking between tools only.
	efforts []model.Effort
	// unmarked means that it takes no mark for the cache.
	unmarked bool
}

var models = map[string]rules{
	"claude-haiku-4-5":  {efforts: []model.Effort{"none"}},
	"claude-sonnet-5-5": {reasons: true, efforts: []model.Effort{"minimal", "low", "medium", "high", "xhigh", "max"}},
	"claude-opus-5-5":   {reasons: true, efforts: []model.Effort{"low", "medium", "high", "xhigh", "max"}},
	"gpt-4.1":           {unmarked: true},
	"gpt-5.6":           {reasons: true, efforts: []model.Effort{"none", "low", "medium", "high", "xhigh"}},
	"gpt-6-astra":       {reasons: true, efforts: []model.Effort{"low", "medium", "high", "xhigh", "max"}},
}

// rulesOf lets a model that is not listed take every effort.
func rulesOf(name string) rules {
	if r, ok := models[name]; ok {
		return r
	}
	return rules{efforts: model.Efforts()}
}

// unsupported is a refusal that a client could not have foreseen, so it does not fail the test.
type unsupported string

func (u unsupported) Error() string { return string(u) }

func (r rules) check(req Request) error {
	switch {
	case req.Stable > 0 && r.unmarked:
		return unsupported("this model takes no prompt_cache_breakpoint")
	case req.Effort != "" && r.efforts == nil:
		return unsupported("Unrecognized request argument: reasoning_effort")
	case req.Effort != "" && !slices.Contains(r.efforts, req.Effort):
		return unsupported(fmt.Sprintf("this model does not take the effort %q", req.Effort))
	case r.reasons && req.Temperature != nil && req.Effort != model.EffortNone:
		return unsupported("this model does not take temperature")
	}
	return nil
}

// checkSchemas refuses what every API does at the root of a tool's schema.
func checkSchemas(tools []model.Tool) error {
	for _, tool := range tools {
		var root object
		if json.Unmarshal(tool.Schema, &root) != nil || root["type"] != "object" {
			return fmt.Errorf("the schema of %s must have the type object", tool.Name)
		}
		for _, keyword := range []string{"anyOf", "oneOf", "allOf", "enum", "not"} {
			if root[keyword] != nil {
				return fmt.Errorf("the schema of %s has %s at its top level", tool.Name, keyword)
			}
		}
	}
	return nil
}
