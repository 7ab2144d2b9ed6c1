package scenario

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/lang/media"
)

// Report is how a run compared with the scenario.
type Report struct {
	// Differences has a line for each; there are none if the scenario passed.
	Differences []string
	// Causes lists what may explain the differences, if there are any.
	Causes []string
	// Turns is the call, with its secrets masked.
	Turns  []replay.Turn
	Events []wire.Event
	// Judged counts the verdicts that were compared with a Director's, and Agreed those that matched.
	Judged, Agreed int
	// Session is the id of a run through a server.
	Session string
}

func (s *Scenario) check(w *world, state wire.State, events []wire.Event, turns []replay.Turn) (*Report, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	report := &Report{Events: events, Turns: turns}
	say, action := spoken(turns)
	for _, address := range w.elsewhere {
		report.Differences = append(report.Differences, fmt.Sprintf("a tool tried to reach %s, which is not the mock; point it at ${%s}", address, backendURL))
	}
	report.Differences = append(report.Differences, w.offScript()...)
	got, err := observed(state, events)
	if err != nil {
		return nil, err
	}
	got.Set("say", lang.List(say)).Set("requests", w.requests).Set("calls", w.calls).Set("approvals", approvals(events))
	for name, want := range s.file.Expect.All() {
		have, _ := got.Get(name)
		switch name {
		case "action":
			have = trimAction(action, want)
		case "results":
			have = trimResults(have, want)
		case "requests":
			have, want = trimRequests(w.requests, want)
		}
		report.Differences = append(report.Differences, differences(name, want, have)...)
	}
	if report.Differences != nil {
		report.Causes = s.causes(w, turns)
	}
	return report, nil
}

// spoken returns a call's lines, and how it ended on the line.
func spoken(turns []replay.Turn) (say []string, action *wire.Action) {
	for _, t := range turns {
		say = append(say, t.Turn.Say...)
		if t.Input.ID != "" || t.Turn.Action != nil {
			action = t.Turn.Action
		}
	}
	return say, action
}

// observed gives what a session did in the shape of "expect".
func observed(state wire.State, events []wire.Event) (*lang.Dict, error) {
	path, slots := []string{}, map[string]any{}
	for _, e := range events {
		if e.Type == wire.EventAdvance {
			path = append(path, e.ToCheckpoint)
		}
	}
	for key, slot := range state.Slots {
		slots[key] = slot.Value
	}
	delete(state.Results, "pipeline")
	data, err := json.Marshal(map[string]any{
		"path": path, "slots": slots, "results": state.Results,
		"ended": state.Ended, "outcome": state.Outcome, "failed": len(state.Failures) > 0,
	})
	got := lang.NewDict()
	if err == nil {
		err = json.Unmarshal(data, got)
	}
	return got, err
}

// trimAction keeps of an action its kind, and the other fields that are expected of it.
func trimAction(action *wire.Action, want lang.Value) lang.Value {
	if action == nil {
		return nil
	}
	all := lang.NewDict().Set("kind", string(action.Kind)).Set("to", action.To).Set("summary", action.Summary)
	return only(all, dict(want), func(name string) string { return name }).Set("kind", string(action.Kind))
}

// trimResults keeps of each result the fields that are expected of it.
func trimResults(have, want lang.Value) lang.Value {
	out := lang.NewDict()
	for key, result := range dict(have).All() {
		fields := lang.NewDict().Set("ok", nil).Set("status", nil)
		if expected, ok := dict(want).Get(key); ok {
			fields = dict(expected)
		}
		out.Set(key, only(dict(result), fields, func(name string) string { return name }))
	}
	return out
}

// trimRequests keeps of each request the headers, form and text that are expected of it, and
// lets an expectation leave out its query and headers when it has none.
func trimRequests(requests []lang.Value, want lang.Value) (have, filled lang.Value) {
	wanted, ok := want.([]lang.Value)
	if !ok {
		return requests, want
	}
	fill := func(request lang.Value) *lang.Dict {
		d := dict(request).Clone()
		for _, name := range []string{"query", "headers"} {
			if v, _ := d.Get(name); v == nil {
				d.Set(name, lang.NewDict())
			}
		}
		return d
	}
	var haves, wants []lang.Value
	for _, request := range wanted {
		filled := fill(request)
		if form := lang.Field[*lang.Dict](request, "form"); form != nil {
			filled.Set("form", formOf(media.Flatten(form)))
		}
		wants = append(wants, filled)
	}
	for i, request := range requests {
		headers, _ := dict(request).Get("headers")
		expected, _ := lang.Lookup(wants, fmt.Sprintf("%d.headers", i))
		trimmed := fill(request).Set("headers", only(dict(headers), dict(expected), http.CanonicalHeaderKey))
		for _, body := range []string{"form", "text"} {
			if _, checked := lang.Lookup(wants, fmt.Sprintf("%d.%s", i, body)); !checked {
				trimmed.Delete(body)
			}
		}
		haves = append(haves, trimmed)
	}
	return haves, wants
}

// only returns the members of d that names has, looked up by key.
func only(d, names *lang.Dict, key func(string) string) *lang.Dict {
	out := lang.NewDict()
	for name := range names.All() {
		if value, ok := d.Get(key(name)); ok {
			out.Set(name, value)
		}
	}
	return out
}

func dict(v lang.Value) *lang.Dict {
	d, _ := v.(*lang.Dict)
	return d
}
