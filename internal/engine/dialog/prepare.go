package dialog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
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
	call := tool.Call{Tool: t, Server: e.book.MCPServer(t.Server), Step: s.id, Secrets: e.secrets().Values(), Masking: e.book.Masking, Salt: e.s.Salt}
	if undo := s.undoes != ""; undo || t.RunOnce {
		call.Once = &tool.Once{Tool: cmp.Or(s.undoes, t.ID), Undo: undo, Per: s.per, Refusal: e.refusal(t), Again: undo && t.Idempotent}
		if s.per != "" {
			call.Once.Playbook = e.fx.Playbook()
		}
	}
	if call.Shared = tool.Share(e.book, t, s.refused); call.Shared != nil {
		call.Origins = tool.Origins(e.book) // a shared value may name a host
	}
	args, err := e.arguments(s)
	if err = cmp.Or(err, s.perErr); err != nil {
		return call, err
	}
	call.Args = args

	reads := tool.Reads(t, call.Server)
	if args != nil {
		reads = append(reads, []string{"args"})
	}
	call.Scope = lang.Prune(e.toolScope().Set("args", args), reads)
	call.ExpectWebhookURL()
	e.addEnv(&call, reads)
	masked := e.maskScope(call.Scope, reads, call.SecretEnv)
	identifying := e.identifying(call.Scope, masked)
	call.Describe(masked, identifying, e.secrets())
	if fixed := withoutTime(masked); fixed != nil {
		same := call
		same.Describe(fixed, withoutTime(identifying), e.secrets())
		call.Fingerprint = same.Fingerprint
	}
	// The answer may echo a secret from a result that the session has since forgotten.
	var read secret.Set
	read.AddHidden(lang.Field[*lang.Dict](call.Scope, "results"), lang.Field[*lang.Dict](masked, "results"))
	call.Secrets = slices.Concat(call.Secrets, secret.Recent(nil).With(read.Values()))
	if t.Type == playbook.Function {
		call.View = e.functionView(t)
	}
	return call, nil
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
		if arg.Required && e.missing(value) {
			return nil, fmt.Errorf("the required argument %s has no value", arg.Name)
		}
		if value == nil || e.version.BendsNothing() && lang.Blank(value) && arg.Type != playbook.Str {
			continue
		}
		cast, err := e.coerce(arg, value)
		if err == nil && s.args != nil && bends(arg.Type, value, cast) {
			err = notValid(arg)
		}
		if err != nil {
			return nil, fmt.Errorf("the argument %s %w", arg.Name, err)
		}
		args.Set(arg.Name, cast)
	}
	return args, nil
}

// functionView is what a function may look at. It is masked for one that
// the playbook puts on another task queue, as its traffic may not be sealed.
func (e *Engine) functionView(t *playbook.Tool) *tool.View {
	if t.TaskQueue != "" && !t.Python {
		return &tool.View{Slots: e.maskedSlots(), Results: e.s.Masked.Clone()}
	}
	view := &tool.View{Slots: e.s.Slots.Clone(), Results: e.s.Results.Clone()}
	if t.Python {
		view.State = &tool.State{Checkpoint: e.s.Entry.At, Env: e.s.Env.Clone(), Transcript: slices.Clone(e.s.Messages)}
		for name := range e.s.Slots.All() {
			if e.s.SlotInfo[name].Status == wire.Confirmed {
				view.State.Confirmed = append(view.State.Confirmed, name)
			}
		}
	}
	return view
}

// bends reports whether v is of another JSON type than a schema asked for, and is not just a number as text or the reverse.
func bends(to playbook.SlotType, v, cast lang.Value) bool {
	switch v.(type) {
	case bool:
		return to != playbook.Bool
	case []lang.Value:
		return to != playbook.Array
	case *lang.Dict:
		return to != playbook.Object
	case float64:
		if to == playbook.Int {
			return lang.WholeNumbers(v) != cast
		}
	}
	return to == playbook.Bool || to == playbook.Array || to == playbook.Object
}
