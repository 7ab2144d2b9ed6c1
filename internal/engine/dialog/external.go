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

func (e *Engine) runHandler(h *playbook.Handler, name string, payload lang.Value) (route playbook.Ref) {
	e.event = lang.NewDict().Set("name", name).Set("payload", payload)
	_, route = e.runPipeline(e.book.Pipeline(h.Pipeline), e.nextID("handler:"+h.ID))
	e.event = nil
	return route
}

// follow takes a handler's route, if it gave one, and moves on.
func (e *Engine) follow(route playbook.Ref) {
	if route != "" && !e.s.Ended {
		e.move(route, "pipeline", byPolicy)
	}
	e.moveOn()
}
