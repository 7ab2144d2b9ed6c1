package dialog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/internal/tool"
	"github.com/offstage/offstage/playbook"
)

func (e *Engine) scopeFor(s step) *lang.Dict {
	scope := e.toolScope()
	if s.args != nil {
		scope.Set("args", s.args)
	}
	return scope
}

// prepare gathers what a step reads into a Call. With an error, the Call is
// fit to be reported but not sent.
func (e *Engine) prepare(s step) (tool.Call, error) {
	t := s.tool
	call := tool.Call{Tool: t, Server: e.book.MCPServer(t.Server), Site: s.site, Secrets: e.secrets().Values()}
	if undo := s.undoes != ""; undo || t.RunOnce {
		call.Once = &tool.Once{Tool: cmp.Or(s.undoes, t.ID), Undo: undo, Refusal: e.refusal(t), Again: undo && t.Idempotent}
	}
	args, err := e.arguments(s)
	if err != nil {
		return call, err
	}
	call.Args = args

	reads := tool.Reads(t, call.Server)
	if args != nil {
		reads = append(reads, []string{"args"})
	}
	call.Scope = lang.Prune(e.toolScope().Set("args", args), reads)
	e.addEnv(&call, reads)
	masked := e.maskScope(call.Scope, reads, call.SecretEnv)
	call.Describe(masked, e.secrets())
	// The answer may echo a secret from a result that the session has since forgotten.
	var read secret.Set
	read.AddHidden(field[*lang.Dict](call.Scope, "results"), field[*lang.Dict](masked, "results"))
	call.Secrets = slices.Concat(call.Secrets, secret.Recent(nil).With(read.Values()))
	if t.Type == playbook.Function {
		call.View = e.functionView(t.TaskQueue != "")
	}
	return call, nil
}

// addEnv tells the call which env values are as declared and which are secret.
func (e *Engine) addEnv(call *tool.Call, reads [][]string) {
	var names []string
	for _, path := range reads {
		if path[0] == "env" && len(path) > 1 {
			names = append(names, path[1])
		}
	}
	for name := range field[*lang.Dict](call.Scope, "env").All() {
		names = append(names, name)
	}
	for _, v := range e.book.Env {
		if _, written := e.s.EnvWritten[v.Name]; !written && slices.Contains(names, v.Name) {
			call.Declared = append(call.Declared, v)
		}
	}
	for _, u := range call.Tool.EnvUpdates {
		names = append(names, u.Name)
	}
	slices.Sort(names)
	call.SecretEnv = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !e.isSecretEnv(name) })

	// Only a URL that reads a result, or env that a result wrote, can be led elsewhere.
	if slices.ContainsFunc(call.Tool.URL.Reads(), func(path []string) bool {
		_, written := e.s.EnvWritten[path[min(1, len(path)-1)]]
		return path[0] == "results" || path[0] == "env" && (written || len(path) == 1)
	}) {
		call.Origins = tool.Origins(e.book)
	}
}

// arguments returns a call's declared args, cast to their types. They come from
// the Director if it picked the tool, and else from the slots of the same names.
// The Director's are refused where a cast would change their meaning.
func (e *Engine) arguments(s step) (*lang.Dict, error) {
	if len(s.tool.Args) == 0 || s.args != nil && len(s.tool.Schema) > 0 {
		return s.args, nil // whoever runs the tool checks them against its schema
	}
	from := s.args
	if from == nil {
		from = e.s.Slots
	}
	for name := range s.args.All() {
		if !slices.ContainsFunc(s.tool.Args, func(arg *playbook.Slot) bool { return arg.Name == name }) {
			return nil, fmt.Errorf("the tool has no argument %.80q", e.Mask(name))
		}
	}
	args := lang.NewDict()
	for _, arg := range s.tool.Args {
		value, _ := from.Get(arg.Name)
		if value == nil {
			if arg.Required {
				return nil, fmt.Errorf("the required argument %s has no value", arg.Name)
			}
			continue
		}
		cast, ok := coerce(arg, value, e.now())
		if !ok || s.args != nil && bends(arg.Type, value, cast) {
			return nil, fmt.Errorf("the argument %s is not a valid %s", arg.Name, arg.Type)
		}
		args.Set(arg.Name, cast)
	}
	return args, nil
}

// functionView is the slots and results that a function may look at. They are
// masked for one that runs on another task queue, as its traffic is not sealed.
func (e *Engine) functionView(masked bool) *tool.View {
	if masked {
		return &tool.View{Slots: e.maskedSlots(), Results: e.s.Masked.Clone()}
	}
	return &tool.View{Slots: e.s.Slots.Clone(), Results: e.s.Results.Clone()}
}
