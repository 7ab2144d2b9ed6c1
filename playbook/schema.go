package playbook

import (
	"encoding/json"
	"slices"
)

// Schema returns a JSON Schema of every format, for editors. It comes from the
// definitions that Load reads by. It is stricter than Load about unknown keys,
// and cannot check refs, templates or expressions.
func Schema() []byte {
	definitions := schema{}
	use := func(f *format) schema {
		c := f.catalog()
		for noun, t := range c.objects {
			definitions[c.definition(noun)] = t.schema()
		}
		return c.root
	}
	root := use(&fullFormat)
	for _, f := range slices.Backward(formats) {
		root = schema{"if": f.marks, "then": use(f), "else": root}
	}
	data, err := json.MarshalIndent(extend(root, schema{
		"$schema": "https://json-schema.org/draft/2020-12/schema",
		"title":   "offstage playbook",
		"$defs":   definitions,
	}), "", "  ")
	if err != nil {
		panic(err) // the definitions hold only JSON values
	}
	return append(data, '\n')
}

func (t *objectType) schema() schema {
	s := schema{"type": "object", "properties": t.properties}
	if t.needed != nil {
		s["required"] = t.needed
	}
	if !t.open {
		s["patternProperties"], s["additionalProperties"] = schema{"^x-": schema{}}, false
	}
	return s
}
