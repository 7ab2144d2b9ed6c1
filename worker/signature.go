package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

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
		for _, kind := range append([]string{field.Type}, field.Types...) {
			if t, ok := slotTypes[kind]; ok {
				arg.Type = t
			}
		}
		s.args = append(s.args, arg)
	}
	s.schema, err = json.Marshal(schema)
	return s, err
}

// complete gives p's functions the arguments of their Go types, and keeps from
// the model those that have no implementation. p itself is shared, and not changed.
func (w *Worker) complete(name string, p *playbook.Playbook) (*playbook.Playbook, error) {
	for _, t := range p.Tools {
		if t.TaskQueue == w.options.TaskQueue {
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
		switch s, registered := w.signatures[t.Name]; {
		case !t.InProcess() || !used[t.ID]:
		case !registered:
			missing[t.ID] = true
			w.options.Logger.Warn("A function has no implementation, so it is not offered to the model and other calls to it fail; "+
				"`offstage generate FILE` writes a stub and a worker that registers it", "playbook", name, "function", t.Name)
		default:
			w.describe(name, t, s)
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
