package generate

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// function is the data of a function's stub.
type function struct {
	names
	Description string
	Fields      []field
	// Untyped means that an argument has a name that no struct tag can hold.
	Untyped bool
}

type field struct {
	Name, Type, JSON, Description string
	Optional                      bool
}

// functions gives a stub for each function's name. Tools that share one pool their arguments.
func functions(f *folder, p *playbook.Playbook) (stubs []stub) {
	used, byName := p.UsedTools(), map[string]*function{}
	for _, t := range p.Tools {
		switch fn := byName[t.Name]; {
		case t.Type != playbook.Function:
		case t.TaskQueue != "":
			stubs = append(stubs, stub{what: "function " + t.ID, note: "it runs on the task queue " + t.TaskQueue})
		case !used[t.ID]:
			stubs = append(stubs, stub{what: "function " + t.ID, note: "nothing calls it"})
		case fn != nil:
			fn.add(arguments(t), true)
		default:
			fn = &function{names: f.name(t.Name, "Tool"), Description: t.Description}
			fn.add(arguments(t), false)
			byName[t.Name] = fn
			stubs = append(stubs, stub{what: "function " + t.Name, file: fn.File, existing: f.registers("Func", t.Name), template: "function", data: fn})
		}
	}
	return stubs
}

var taggable = regexp.MustCompile(`^[\pL\d_][\pL\d_ .$/:@-]*$`)

// add gives fn the arguments that it lacks. Those of a further tool are optional,
// as are earlier ones that the further tool does not have.
func (fn *function) add(args []field, further bool) {
	for i, old := range fn.Fields {
		fn.Fields[i].Optional = old.Optional || !slices.ContainsFunc(args, func(f field) bool { return f.JSON == old.JSON })
	}
	for _, arg := range args {
		if slices.ContainsFunc(fn.Fields, func(f field) bool { return f.JSON == arg.JSON }) {
			continue
		}
		base := camel(splitWords(arg.JSON))
		arg.Name, arg.Optional = base, arg.Optional || further
		for n := 2; slices.ContainsFunc(fn.Fields, func(f field) bool { return f.Name == arg.Name }); n++ {
			arg.Name = fmt.Sprint(base, n)
		}
		fn.Fields, fn.Untyped = append(fn.Fields, arg), fn.Untyped || !taggable.MatchString(arg.JSON)
	}
}

// goTypes maps the types of slots, and those of JSON Schema.
var goTypes = map[string]string{
	"str": "string", "string": "string", "date": "string", "time": "string", "enum": "string",
	"int": "int64", "integer": "int64", "float": "float64", "number": "float64", "bool": "bool", "boolean": "bool",
	"array": "[]any", "object": "map[string]any",
}

// arguments reads a tool's args, or else the top level of its schema.
func arguments(t *playbook.Tool) (fields []field) {
	for _, arg := range t.Args {
		description := arg.Description
		switch arg.Type {
		case playbook.Enum:
			description += " One of: " + strings.Join(arg.Values, ", ") + "."
		case playbook.Date:
			description += " As YYYY-MM-DD."
		case playbook.Time:
			description += " As 24-hour HH:MM."
		}
		fields = append(fields, field{JSON: arg.Name, Type: goTypes[string(arg.Type)], Description: description, Optional: !arg.Required})
	}
	if len(fields) > 0 {
		return fields
	}
	schema, _ := lang.ParseJSON(t.Schema) // nil if there is none
	required := lang.Field[[]lang.Value](schema, "required")
	for name, property := range lang.Field[*lang.Dict](schema, "properties").All() {
		fields = append(fields, field{
			JSON: name, Type: cmp.Or(goTypes[lang.Field[string](property, "type")], "any"),
			Description: lang.Field[string](property, "description"), Optional: !slices.Contains(required, lang.Value(name)),
		})
	}
	return fields
}
