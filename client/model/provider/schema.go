package provider

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/model"
)

// objectSchema gives a schema's keywords, with the two that servers insist on.
// The values stay raw, as a model fills properties in the order it reads them.
func objectSchema(schema json.RawMessage) (map[string]any, error) {
	var raw map[string]json.RawMessage
	if len(schema) > 0 {
		if err := json.Unmarshal(schema, &raw); err != nil {
			return nil, fmt.Errorf("a schema is not a JSON object: %w", err)
		}
	}
	keywords := map[string]any{"properties": json.RawMessage("{}")}
	for keyword, value := range raw {
		keywords[keyword] = value
	}
	keywords["type"] = "object"
	delete(keywords, "$schema") // Gemini refuses it
	return keywords, nil
}

// notAtRoot are the keywords for which a provider refuses a whole request, if one tool has them at its root.
var notAtRoot = []string{"$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"}

// toolSchema gives a tool's schema and description as every provider takes them. Alternatives
// at the root become one object with all their properties, and a rule in the description.
func toolSchema(tool model.Tool) (keywords map[string]any, description string, err error) {
	if keywords, err = objectSchema(tool.Schema); err != nil {
		return nil, "", err
	}
	rule := map[string]any{}
	for _, keyword := range notAtRoot {
		if value, ok := keywords[keyword]; ok {
			rule[keyword] = value
			delete(keywords, keyword)
		}
	}
	if len(rule) == 0 {
		return keywords, tool.Description, nil
	}
	m := merger{root: tool.Schema, forms: map[string][]json.RawMessage{}, seen: map[string]bool{}}
	m.add(tool.Schema, true)
	if keywords["properties"] = m.properties(); len(m.required) > 0 {
		keywords["required"] = m.required
	}
	text, _ := json.Marshal(rule) // it came from JSON
	return keywords, strings.TrimSpace(tool.Description + "\n\nThe arguments must also fit this JSON Schema: " + string(text)), nil
}

// merger gathers the properties of a schema and of its alternatives.
type merger struct {
	root     json.RawMessage
	names    []string
	forms    map[string][]json.RawMessage
	required []string
	seen     map[string]bool // of references
}

// add takes in a schema. always means that any arguments must fit it.
func (m *merger) add(schema json.RawMessage, always bool) {
	var s struct {
		Ref                 string `json:"$ref"`
		Properties          json.RawMessage
		Required            []string
		AllOf, AnyOf, OneOf []json.RawMessage
	}
	_ = json.Unmarshal(schema, &s) // whatever fits is enough
	members := json.NewDecoder(bytes.NewReader(s.Properties))
	for open, _ := members.Token(); open == json.Delim('{') && members.More(); {
		key, _ := members.Token()
		name, _ := key.(string)
		var form json.RawMessage
		if members.Decode(&form) != nil {
			break
		}
		if m.forms[name] == nil {
			m.names = append(m.names, name)
		}
		if !slices.ContainsFunc(m.forms[name], func(known json.RawMessage) bool { return bytes.Equal(known, form) }) {
			m.forms[name] = append(m.forms[name], form)
		}
	}
	for _, name := range s.Required {
		if always && !slices.Contains(m.required, name) {
			m.required = append(m.required, name)
		}
	}
	if path, local := strings.CutPrefix(s.Ref, "#/"); local && !m.seen[path] {
		m.seen[path] = true
		m.add(m.at(path), always)
	}
	for _, part := range s.AllOf {
		m.add(part, always)
	}
	for _, alternative := range slices.Concat(s.AnyOf, s.OneOf) {
		m.add(alternative, false)
	}
}

func (m *merger) at(path string) json.RawMessage {
	schema := m.root
	for name := range strings.SplitSeq(path, "/") {
		var members map[string]json.RawMessage
		_ = json.Unmarshal(schema, &members) // what is not there adds nothing
		schema = members[name]
	}
	return schema
}

func (m *merger) properties() json.RawMessage {
	members := make([]string, len(m.names))
	for i, name := range m.names {
		key, _ := json.Marshal(name)
		form := m.forms[name][0]
		if len(m.forms[name]) > 1 {
			form, _ = json.Marshal(map[string]any{"anyOf": m.forms[name]})
		}
		members[i] = string(key) + ":" + string(form)
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}")
}
