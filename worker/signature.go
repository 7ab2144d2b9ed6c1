package worker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/playbook"
)

// signature is a function's arguments, as a model and as a pipeline need them.
type signature struct {
	schema json.RawMessage
	args   []*playbook.Slot
}

var slotTypes = map[string]playbook.SlotType{
	"string": playbook.Str, "integer": playbook.Int, "number": playbook.Float, "boolean": playbook.Bool, "array": playbook.Array,
}

func newSignature(schema *jsonschema.Schema) (s signature, err error) {
	if schema.Type != "object" {
		return s, errors.New("its arguments must be a struct or a map; use struct{} for none")
	}
	for _, name := range schema.PropertyOrder {
		field := schema.Properties[name]
		arg := &playbook.Slot{Name: name, Type: playbook.Object, Description: field.Description, Required: slices.Contains(schema.Required, name)}
		for _, option := range append(slices.Clip(field.AnyOf), field) {
			if defined := schema.Defs[strings.TrimPrefix(option.Ref, "#/$defs/")]; defined != nil {
				option = defined
			}
			for _, kind := range append([]string{option.Type}, option.Types...) {
				if t, ok := slotTypes[kind]; ok {
					arg.Type = t
				}
			}
		}
		s.args = append(s.args, arg)
	}
	s.schema, err = json.Marshal(schema)
	return s, err
}

// parseSignature reads a schema, which is empty for a function that takes any arguments.
func parseSignature(text json.RawMessage) (signature, error) {
	if len(text) == 0 {
		return signature{}, nil
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		return signature{}, err
	}
	ordered, _ := lang.ParseJSON(text) // it has just been read as JSON
	schema.Type, schema.PropertyOrder = cmp.Or(schema.Type, "object"), nil
	for name := range lang.Field[*lang.Dict](ordered, "properties").All() {
		if schema.Properties[name] != nil {
			schema.PropertyOrder = append(schema.PropertyOrder, name)
		}
	}
	return newSignature(&schema)
}

// complete gives p's functions the arguments of their Go types or Python signatures, and keeps from
// the model those that have no implementation. p itself is shared, and not changed.
func (w *Worker) complete(name string, p *playbook.Playbook) (*playbook.Playbook, error) {
	for _, t := range p.Tools {
		if t.TaskQueue == send.PythonQueue(w.options.TaskQueue) {
			return nil, fmt.Errorf("the task_queue of %s is the Python worker's, whose functions need none; leave it out", t.ID)
		}
		if t.TaskQueue == w.options.TaskQueue && (t.Workflow == "" || w.options.On == nil) {
			return nil, fmt.Errorf("the task_queue of %s is %s, which is this worker's own; give the other worker another", t.ID, t.TaskQueue)
		}
	}
	if !w.started || !slices.ContainsFunc(p.Tools, (*playbook.Tool).InProcess) {
		return p, nil
	}
	completed := new(playbook.Playbook)
	data, err := json.Marshal(p)
	if err == nil {
		err = json.Unmarshal(data, completed)
	}
	if err != nil {
		return nil, fmt.Errorf("copy the playbook: %w", err)
	}

	used, missing := p.UsedTools(), map[string]bool{}
	for _, t := range completed.Tools {
		s, inGo := w.signatures[t.Name]
		switch python, inPython := w.python.Tool(t.Name); {
		case !t.InProcess() || !used[t.ID]:
		case inGo:
			w.describe(name, t, s)
		case inPython:
			t.Python, t.TaskQueue, t.Description = true, send.PythonQueue(w.options.TaskQueue), cmp.Or(t.Description, python.Description)
			if s, err = parseSignature(python.Schema); err != nil {
				return nil, fmt.Errorf("the Python function %s: %w", t.Name, err)
			}
			w.describe(name, t, s)
		default:
			missing[t.ID], t.Python = true, true // so that its calls have what sendToLatePython needs
			w.options.Logger.Warn("A function has no implementation, so it is not offered to the model and other calls to it fail; "+
				"`offstage generate FILE` writes a stub and a worker that registers it, and `offstage-tools` serves one in Python", "playbook", name, "function", t.Name)
		}
	}
	for _, offer := range completed.Offers() {
		*offer.Tools = slices.DeleteFunc(*offer.Tools, func(id string) bool { return missing[id] })
	}
	return completed, nil
}

// describe fills in what the file leaves unsaid about a function's arguments.
func (w *Worker) describe(book string, t *playbook.Tool, s signature) {
	if len(t.Args) == 0 {
		if t.Args = s.args; len(t.Schema) == 0 {
			t.Schema = s.schema
		}
		return
	}
	for _, field := range s.args {
		if field.Required && !slices.ContainsFunc(t.Args, func(arg *playbook.Slot) bool { return arg.Name == field.Name }) {
			w.options.Logger.Warn("A function requires an argument that its tool's args leave out, and will get the zero value",
				"playbook", book, "tool", t.ID, "argument", field.Name)
		}
	}
}
