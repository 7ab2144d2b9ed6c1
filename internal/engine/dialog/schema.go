package dialog

import (
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// argsSchema is the JSON Schema of a tool's arguments.
func argsSchema(t *playbook.Tool) []byte {
	if len(t.Schema) > 0 {
		return t.Schema
	}
	properties, required := lang.NewDict(), []lang.Value{}
	for _, arg := range t.Args {
		schema := slotSchema(arg)
		if arg.Type == playbook.Date || arg.Type == playbook.Email {
			schema.Set("format", string(arg.Type))
		}
		if text := describeValue(arg); text != "" {
			schema.Set("description", text)
		}
		if properties.Set(arg.Name, schema); arg.Required {
			required = append(required, arg.Name)
		}
	}
	return lang.AppendJSON(nil, object(properties).Set("required", required))
}

// formats says how to write the types that a schema knows only as strings.
var formats = map[playbook.SlotType]string{
	playbook.Date: "as YYYY-MM-DD.", playbook.Time: "as 24-hour HH:MM.", playbook.Email: "as name@example.com.",
	playbook.Phone: "as digits, with + and the country code only if the caller gave one.",
}

func describeValue(slot *playbook.Slot) string {
	text := formats[slot.Type]
	if slot.Pattern != "" {
		text += " It should match " + jsonText(slot.Pattern) + "."
	}
	if slot.AllowEmpty {
		text += ` It is "" if the caller says that there is none.`
	}
	if limits := describeRange(slot); limits != "" {
		text += " It should be " + limits + "."
	}
	return strings.TrimSpace(text + " " + slot.Description)
}

func slotSchema(slot *playbook.Slot) *lang.Dict {
	switch slot.Type {
	case playbook.Int:
		return typed("integer")
	case playbook.Float:
		return typed("number")
	case playbook.Bool:
		return typed("boolean")
	case playbook.Array:
		return typed("array").Set("items", lang.NewDict())
	case playbook.Object:
		return typed("object")
	case playbook.Enum:
		var members []lang.Value
		for _, member := range slot.Values {
			members = appendNew(members, member)
		}
		return typed("string").Set("enum", members)
	default:
		return typed("string")
	}
}

func typed(name lang.Value) *lang.Dict { return lang.NewDict().Set("type", name) }

func object(properties *lang.Dict) *lang.Dict { return typed("object").Set("properties", properties) }

// orNull lets a model say that a value was not given. A server that enforces the
// schema otherwise demands a value for each name that the model writes.
func orNull(schema *lang.Dict) *lang.Dict {
	if members, ok := schema.Get("enum"); ok {
		schema.Set("enum", append(members.([]lang.Value), nil))
	}
	return schema.Set("type", []lang.Value{lang.Field[string](schema, "type"), "null"})
}

// choice is the schema of one of values, or null.
func choice(values []lang.Value) *lang.Dict {
	return typed([]lang.Value{"string", "null"}).Set("enum", append(values, nil))
}

func appendNew(values []lang.Value, text string) []lang.Value {
	if slices.Contains(values, lang.Value(text)) {
		return values
	}
	return append(values, text)
}
