package dialog

import (
	"cmp"
	"encoding/json"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/transcript"
	"github.com/offstage/offstage/internal/lang"
)

// learnSession fills in what the session does not know of its call, and reports what differs.
func (e *Engine) learnSession(given wire.Session) {
	if given.IsZero() {
		return
	}
	known := &e.s.Session
	for _, why := range transcript.FillSession(known, given) {
		e.ignore("%s", why)
	}
	metadata := e.metadata()
	e.fillMissing("session.metadata.", metadata, e.decode(given.Metadata), func(name string, value lang.Value) { metadata.Set(name, value) })
	if data := lang.AppendJSON(nil, metadata); len(data) > wire.MaxInputBytes {
		e.ignore("session.metadata: it may hold %d KiB in all", wire.MaxInputBytes>>10)
	} else {
		_ = json.Unmarshal(data, &known.Metadata) // an object
	}
	e.s.Language, e.session = cmp.Or(e.s.Language, known.Language), nil
	e.memory.Changed()
	e.findZone()
}

func (e *Engine) metadata() *lang.Dict { return e.decode(e.s.Session.Metadata) }

// fillMissing calls set for each given value that known lacks, and reports those that differ.
func (e *Engine) fillMissing(label string, known, given *lang.Dict, set func(name string, value lang.Value)) {
	for name, value := range given.All() {
		if have, ok := known.Get(name); !ok {
			set(name, value)
		} else if !lang.Equal(have, value) {
			e.ignore("%s%.80s: the session has another value already", label, name)
		}
	}
}

// laterStart takes what came with a start for a session that was running. It
// overwrites nothing, since a host sends its start again whenever it reconnects.
func (e *Engine) laterStart(in wire.Input) {
	var given wire.Session
	if len(in.Session) > 0 && json.Unmarshal(in.Session, &given) != nil {
		e.ignore("session: it must be an object with text for caller, callee, language and timezone")
	}
	e.learnSession(given)
	missing := wire.Values{}
	e.fillMissing("slot ", e.s.Slots, e.decode(in.Slots), func(name string, value lang.Value) { missing[name] = lang.JSON{Value: value} })
	e.writeHostSlots(missing, wire.Confirmed)
	e.moveOn()
}

// language is the call's, or else the playbook's.
func (e *Engine) language() string {
	if languages := e.book.Guidelines.Languages; e.s.Language == "" && len(languages) > 0 {
		return languages[0]
	}
	return e.s.Language
}

// sessionScope is what templates and expressions read as "session". Callers must not change it.
func (e *Engine) sessionScope() *lang.Dict {
	if e.session != nil || !e.book.ReadsSession {
		return e.session
	}
	visits := lang.NewDict()
	for _, c := range e.book.Checkpoints {
		visits.Set(string(c.Ref), int64(e.s.Runs[string(c.Ref)]))
	}
	e.session = lang.NewDict().Set("id", e.fx.Session()).Set("caller", e.s.Session.Caller).Set("callee", e.s.Session.Callee).
		Set("metadata", e.metadata()).Set("language", e.language()).Set("timezone", e.zone.String()).Set("now", e.stamp(e.now())).
		Set("visits", visits).Set("outcome", string(e.s.Outcome))
	return e.session
}

// withSession adds "session" to a scope, for a playbook that reads it.
func (e *Engine) withSession(scope *lang.Dict, masked bool) *lang.Dict {
	switch {
	case !e.book.ReadsSession:
		return scope
	case masked:
		return scope.Set("session", e.withRecap(e.secrets().Value(e.sessionScope()).(*lang.Dict)))
	}
	return scope.Set("session", e.withRecap(e.sessionScope()))
}
