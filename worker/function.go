package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/send"
)

// Call tells a function which call it serves. Its maps are the function's own
// copies, with real values, in which whole numbers are int64.
type Call struct {
	Session string
	// Tool is the tool's id, which may differ from the function's name.
	Tool string
	// Key is the same for every attempt at one step, across crashes and resets.
	// Pass it on as the idempotency key of whatever the function changes.
	Key     string
	Slots   map[string]any
	Results map[string]Result
	// Agent and Run are set for an agent's call.
	Agent string
	Run   Run
}

// Result is what an earlier tool stored.
type Result struct {
	OK     bool
	Status int
	Data   any
	Error  string
}

// StatusError is a failure with an HTTP status. Return or wrap one, and
// middleware and http_NNN branches treat the function as they would a request.
type StatusError = send.StatusError

var (
	// ErrUnsent marks a failure before which nothing was done, so that even a
	// run_once tool may be tried again. Return it or wrap it.
	ErrUnsent = send.ErrUnsent
	// ErrUnknown marks a failure after which the work may have been done, such as
	// a timeout of the function's own request. Return it or wrap it.
	ErrUnknown = send.ErrUnknown
)

// Func registers fn for the tools of type function that have this name. It may
// come before or after the playbooks are loaded, or the worker is started.
//
// Args is a struct, or a map with string keys, and gives the tool's arguments
// unless the file declares them. A field is required unless it is omitempty or
// omitzero, and its jsonschema tag describes it to the model. What fn returns is
// the result's data. An error or a panic is a failed result. ctx ends at the
// tool's timeout.
//
// Func panics if the name is taken or Args cannot be a JSON object.
func Func[Args, Out any](w *Worker, name string, fn func(ctx context.Context, call Call, args Args) (Out, error)) {
	schema, err := jsonschema.For[Args](nil)
	if err == nil {
		err = w.addFunction(name, schema, func(ctx context.Context, a send.Attempt) (lang.Value, error) {
			var args Args
			if err := json.Unmarshal(lang.AppendJSON(nil, lang.WholeNumbers(a.Request.Body.Value)), &args); err != nil {
				return nil, misfit(err)
			}
			out, err := fn(ctx, newCall(a), args)
			if err != nil {
				return nil, err
			}
			return encodeAnswer(out)
		})
	}
	if err != nil {
		panic(fmt.Sprintf("worker.Func %s: %v", name, err))
	}
}

// misfit words a decoding error without the value, which may be a secret.
func misfit(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%w: the argument %s does not fit the Go type %s", ErrUnsent, wrong.Field, wrong.Type)
	}
	return fmt.Errorf("%w: an argument does not fit its Go type (%T)", ErrUnsent, err)
}

func encodeAnswer(out any) (value lang.Value, err error) {
	data, err := json.Marshal(out)
	if err == nil {
		value, err = lang.ParseJSON(data)
	}
	if err != nil {
		// The work was done, so this must not pass for a refusal.
		return nil, fmt.Errorf("%w: the function's answer is not JSON: %w", ErrUnknown, err)
	}
	return value, nil
}

func newCall(a send.Attempt) Call {
	call := Call{Session: a.Session, Tool: a.Tool.ID, Key: a.Key, Results: map[string]Result{}}
	if a.Caller != nil {
		call.Agent, call.Run = a.Caller.Agent, a.Caller.Run.Clone()
	}
	var view tool.View
	if a.View != nil {
		view = *a.View
	}
	call.Slots = plainObject(view.Slots)
	for key, value := range plainObject(view.Results) {
		fields, _ := value.(map[string]any)
		r := Result{OK: fields["ok"] == true, Data: fields["data"]}
		r.Error, _ = fields["error"].(string)
		if status, ok := fields["status"].(int64); ok {
			r.Status = int(status)
		}
		call.Results[key] = r
	}
	return call
}

// plain copies v into the standard library's types.
func plain(v lang.Value) any {
	switch v := v.(type) {
	case *lang.Dict:
		return plainObject(v)
	case []lang.Value:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = plain(item)
		}
		return list
	case lang.BigInt:
		return json.Number(v)
	}
	return v
}

func plainObject(d *lang.Dict) map[string]any {
	object := make(map[string]any, d.Len())
	for key, value := range d.All() {
		object[key] = plain(value)
	}
	return object
}

func (w *Worker) addFunction(name string, schema *jsonschema.Schema, f send.Function) error {
	s, err := newSignature(schema)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.functions.Add(name, f) {
		return errors.New("a function with that name" + registeredAlready)
	}
	w.signatures[name] = s
	w.reinstall(name)
	return nil
}

func (w *Worker) sendFunction(ctx context.Context, a send.Attempt) tool.Result {
	if a.Tool.TaskQueue != "" {
		return w.tasks.Send(ctx, a)
	}
	if python, ok := w.python.Tool(a.Tool.Name); ok && a.Tool.Python && !w.functions.Has(a.Tool.Name) {
		return w.sendToLatePython(ctx, a, python)
	}
	return w.functions.Send(ctx, a)
}

// sendToLatePython serves a session that began before the Python worker had said what it has.
func (w *Worker) sendToLatePython(ctx context.Context, a send.Attempt, python send.PythonTool) tool.Result {
	if s, err := parseSignature(python.Schema); err != nil || len(s.args) > 0 && len(a.Tool.Args)+len(a.Tool.Schema) == 0 {
		return tool.Unsent(fmt.Errorf("the session began before the Python worker had %s, so it does not know its arguments; "+
			"`offstage session reset --from-start` tells it", a.Tool.Name))
	}
	t := *a.Tool
	t.TaskQueue, a.Tool = send.PythonQueue(w.options.TaskQueue), &t
	return w.tasks.Send(ctx, a)
}
