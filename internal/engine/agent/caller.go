package agent

import (
	"encoding/json"
	"fmt"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
)

const userSlot = "user_id"

// writeSlots takes what the host knows of the caller. It applies from the next run.
func (e *Engine) writeSlots(values wire.Values) {
	var written *lang.Dict
	data, err := json.Marshal(values) // in order of name
	if err == nil {
		written, err = parseObject(data)
	}
	if err != nil {
		e.ignore("input", "the slots were dropped: %v", err)
		return
	}
	slots := e.s.Slots.Clone()
	for name, value := range written.All() {
		slots.Set(name, value)
	}
	if len(lang.AppendJSON(nil, slots)) > wire.MaxInputBytes {
		e.ignore("input", "the slots were dropped: a session's may hold %d KiB in all", wire.MaxInputBytes>>10)
		return
	}
	e.s.Slots = slots
	e.memory.Changed()
	e.memory.Learn(written)
	status, _ := json.Marshal(wire.Confirmed) // text
	for name, value := range written.All() {
		e.record(wire.Event{Type: wire.EventSlotWrite, Key: name, Value: lang.AppendJSON(nil, e.secrets().Named(name, value)), Status: status, By: "host"})
	}
}

// context says who a new run is for.
func (e *Engine) context() plugin.Run {
	session := e.fx.Session()
	who := plugin.Run{ID: fmt.Sprintf("%s:%d", session, e.s.Runs), System: e.agents.System, Conversation: session, Metadata: map[string]string{}}
	for name, value := range e.s.Slots.All() {
		switch {
		case value == nil:
		case name == userSlot:
			who.User = text(value)
		case name == "organization_id":
			who.Organization = text(value)
		case name == "auth_token":
			who.Token = text(value)
		case name == "scopes":
			who.Scopes = texts(value)
		case name == "roles":
			who.Roles = texts(value)
		default:
			who.Metadata[name] = text(value)
		}
	}
	return who
}

// User returns the slot user_id, fit to be shown.
func (e *Engine) User() string {
	if value, _ := e.s.Slots.Get(userSlot); value != nil {
		return tool.Clip(e.Mask(text(value)), wire.MaxIDBytes)
	}
	return ""
}

// runFor takes what on_run_start has made of the run's context.
func (e *Engine) runFor(who plugin.Run) {
	e.s.Run.Context = who
	e.rememberNamed(who.Metadata)
	e.memory.Remember(secret.NewSet(who.Token).Values())
}
