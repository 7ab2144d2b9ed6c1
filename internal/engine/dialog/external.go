package dialog

import (
	"slices"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

func (e *Engine) silence(name string) {
	if e.s.Ended {
		return
	}
	e.record(wire.Event{Type: wire.EventExternal, Kind: string(wire.KindSilence), Name: name})
	e.s.Entry.Silences++
	policy, n := e.book.Policies.Silence, e.s.Entry.Silences
	switch {
	case policy == nil:
	case n <= policy.MaxPrompts:
		if n > len(policy.Prompts) {
			return
		}
		line := rendered{text: policy.Prompts[n-1].Source()}
		if e.version.RendersEveryLine() {
			line = e.renderSpoken("a silence prompt", policy.Prompts[n-1])
		}
		if line.err != nil {
			e.degrade("speech", line.err.Error())
		} else if line.text != "" {
			e.yield(line.text)
		}
	case policy.Then != "":
		e.move(policy.Then, "policy:silence", byPolicy)
		e.moveOn()
	}
}

// external handles a webhook or a timer of the host's.
func (e *Engine) external(in wire.Input) {
	var payload lang.Value
	if len(in.Payload) > 0 {
		var err error
		if payload, err = lang.ParseJSON(in.Payload); err != nil {
			e.degrade("input", "the payload cannot be read: "+err.Error())
			return
		}
	}
	e.recordExternal(in.Kind, in.Name, payload)
	on := string(in.Kind) + "." + in.Name
	if h := e.handler(func(h *playbook.Handler) bool { return h.On == on }); h != nil {
		e.follow(e.runHandler(h, in.Name, payload))
	} else {
		e.ignore("no handler is on %s", on)
	}
}

func (e *Engine) recordExternal(kind wire.Kind, name string, payload lang.Value) {
	e.memory.Learn(payload)
	e.record(wire.Event{
		Type: wire.EventExternal, Kind: string(kind), Name: name,
		Payload: lang.AppendJSON(nil, e.secrets().Value(payload)),
	})
}

func (e *Engine) handler(matches func(*playbook.Handler) bool) *playbook.Handler {
	if i := slices.IndexFunc(e.book.Handlers, matches); i >= 0 {
		return e.book.Handlers[i]
	}
	return nil
}

func handlerEvent(name string, payload lang.Value) *lang.Dict {
	return lang.NewDict().Set("name", name).Set("payload", payload)
}

// withEvent adds the running handler's event, masked, to a speech scope.
func (e *Engine) withEvent(scope *lang.Dict) *lang.Dict {
	if e.event == nil {
		return scope
	}
	return scope.Set("event", e.secrets().Value(e.event))
}

func (e *Engine) runHandler(h *playbook.Handler, name string, payload lang.Value) (route playbook.Ref) {
	e.event = handlerEvent(name, payload)
	defer func() { e.event = nil }()
	p, id, cause := e.book.Pipeline(h.Pipeline), e.nextID("handler:"+h.ID), forHandler
	if e.expiring {
		cause = forExpiry
	}
	if e.inBackground(p) {
		e.startJob(p, id, cause, progress{})
		return ""
	}
	end := e.runPipeline(p, id, progress{})
	if end.interrupted != nil {
		e.startJob(p, id, cause, *end.interrupted) // its event will not come again
		return ""
	}
	e.announce(e, p, end)
	return end.route
}

// follow takes a handler's or a job's route, if it gave one, and moves on.
func (e *Engine) follow(route playbook.Ref) {
	switch {
	case route == "" || e.s.Ended:
	case e.s.Awaited != "":
		e.s.Entry.Route = route
	default:
		e.move(route, "pipeline", byPolicy)
	}
	e.moveOn()
}
