package dialog

import (
	"maps"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// Land gives the session what a job that is Done has come to.
func (e *Engine) Land(j *Job) wire.Turn {
	e.relays = j.Relays + 1
	defer func() { e.relays = 0 }()
	return e.run(j.TurnID(), func() {
		p, stale := e.book.Pipeline(j.Pipeline), e.stale(j)
		i := slices.Index(e.s.Jobs, j)
		for _, earlier := range e.s.Jobs[:i] {
			earlier.Overtaken = earlier.Overtaken || earlier.Pipeline == p.ID && earlier.Cause == forCheckpoint
		}
		e.s.Jobs = slices.Delete(slices.Clone(e.s.Jobs), i, i+1)
		e.takeRecord(j)
		ended := wire.Event{Type: wire.EventBackground, Name: p.ID, Kind: wire.BackgroundFailed}
		if stale {
			ended.Kind = wire.BackgroundStale
			e.record(ended)
			if here := e.entryOf(j); here != nil {
				here.Pipeline = pipelineNotRun // it is asked again, with the new values
			}
			e.moveOn()
			return
		}
		e.takeValues(j)
		e.takeCalls(j)
		if j.end.ok {
			ended.Kind = wire.BackgroundOK
		}
		e.record(ended)
		if !j.From.Undo {
			e.announce(j.worked.upToDate(e), p, j.end)
		}
		e.follow(e.routeOf(j))
	})
}

// stale reports whether a job only looked up something that is no longer the question.
func (e *Engine) stale(j *Job) bool {
	var keys []string
	for _, s := range e.book.Pipeline(j.Pipeline).Steps {
		t := e.book.Tool(s.Tool)
		if keys = append(keys, t.StoreAs); !t.ReadOnly() || t.RunOnce {
			return false
		}
	}
	for key, value := range j.State.Slots.All() {
		_, name := splitKey(key)
		if !e.holds(key, value) && slices.ContainsFunc(e.invalidates(name), func(k string) bool { return slices.Contains(keys, k) }) {
			return true
		}
	}
	return j.Overtaken
}

// takeRecord takes a job's events, and the credentials that it renewed.
func (e *Engine) takeRecord(j *Job) {
	w := j.worked
	e.memory.Remember(slices.DeleteFunc(slices.Clone(w.s.Secrets), func(s string) bool { return slices.Contains(j.State.Secrets, s) }))
	e.turn.Tools, e.turn.Ignored = append(e.turn.Tools, w.turn.Tools...), w.turn.Ignored
	for _, event := range w.s.Journal.Events {
		switch event.Type {
		case wire.EventSlotWrite: // see takeValues
		case wire.EventEnvWrite:
			shown, _ := lang.ParseJSON(event.Value) // writeEnv made it
			e.s.EnvWritten[event.Key] = w.s.EnvWritten[event.Key]
			e.writeEnv(event.Key, lang.Field[string](w.s.Env, event.Key), lang.Text(shown))
		case wire.EventToolCall:
			e.countCall(event.Tool)
			e.record(event)
		default:
			e.record(event)
		}
	}
}

// takeValues takes the slots and the results that a job wrote.
func (e *Engine) takeValues(j *Job) {
	before, after := j.State, j.worked.s
	var writes []write
	for _, event := range after.Journal.Events {
		if value, ok := after.Slots.Get(event.Key); ok && event.Type == wire.EventSlotWrite {
			writes = append(writes, write{entity: playbook.Caller, name: event.Key, value: value, status: wire.Confirmed, by: byTool, secret: after.SlotInfo[event.Key].Secret})
		}
	}
	e.writeSlots(writes)
	e.rememberNumerals(after.Numerals)
	for key := range before.Results.All() {
		if _, kept := after.Results.Get(key); !kept {
			e.removeResult(key)
		}
	}
	for key, result := range after.Results.All() {
		if result != lang.Value(lang.Field[*lang.Dict](before.Results, key)) {
			e.storeValues(key, result, lang.Field[*lang.Dict](after.Masked, key))
		}
	}
}

// takeCalls takes what the session must remember of a job's calls.
func (e *Engine) takeCalls(j *Job) {
	before, after := j.State, j.worked.s
	e.s.Failures.Merge(before.Failures, after.Failures)
	for _, x := range before.Expiries {
		if !slices.Contains(after.Expiries, x) {
			e.cancelExpiry(x.Tool)
		}
	}
	for _, x := range after.Expiries {
		if t := e.book.Tool(x.Tool); !slices.Contains(before.Expiries, x) && !e.Finished() {
			e.startExpiry(t, x.At.Add(-t.TTL.Duration()))
		}
	}
	made := map[string]onceCall{}
	//workflowcheck:ignore map to map
	for key, once := range after.Once {
		if _, known := e.s.Once[key]; !known || once.Undone {
			if j.Last() {
				once.Point.Version = 0 // it stands whatever a reset changes, so it is no reason to refuse one
			}
			made[key] = once
		}
	}
	//workflowcheck:ignore map to map
	maps.Copy(e.s.Once, made)
	for _, next := range e.s.Jobs {
		//workflowcheck:ignore map to map
		maps.Copy(next.State.Once, made)
	}
}

// upToDate gives a job's engine the language, and whatever values it lacks, of the session's.
// Those that it has stay, so that its line names what it was asked about.
func (e *Engine) upToDate(session *Engine) *Engine {
	e.fx, e.s.Language, e.session = session.fx, session.s.Language, nil
	for key, value := range session.s.Slots.All() {
		if _, ok := e.s.Slots.Get(key); !ok {
			e.s.Slots.Set(key, value)
			e.s.SlotInfo[key] = session.s.SlotInfo[key]
		}
	}
	for key, result := range session.s.Masked.All() {
		if _, ok := e.s.Masked.Get(key); !ok {
			e.s.Masked.Set(key, result)
		}
	}
	e.memory.Changed()
	return e
}

// announce yields a pipeline's line, as rendered by the engine that ran it, for a caller who is still there.
func (e *Engine) announce(ran *Engine, p *playbook.Pipeline, end pipelineEnd) {
	if e.s.Ended || end.repeat {
		return
	}
	key, t := "say", p.Say
	if !end.ok {
		key, t = "say_failed", p.SayFailed
	}
	switch line := ran.renderSpoken(key, t); {
	case line.err != nil:
		e.degrade("speech", line.err.Error())
	case strings.TrimSpace(line.text) != "":
		e.yield(e.Mask(line.text))
		e.s.Unsaid[len(e.s.Unsaid)-1].Announced = true
	}
}

// entryOf returns the entry that started a job, if the call is there or on a detour from there.
func (e *Engine) entryOf(j *Job) *entry {
	if e.s.Entry.Job == j.ID {
		return &e.s.Entry
	}
	return e.leftFor(func(left *entry) bool { return left.Job == j.ID })
}

// routeOf tells a job's entry how it ended, and returns where that leads now.
func (e *Engine) routeOf(j *Job) playbook.Ref {
	route, here := j.end.route, e.entryOf(j)
	if here != nil {
		e.storePipeline(here, j.end.ok)
		if route == "" && !j.end.ok {
			here.Route = e.book.Checkpoint(here.At).OnFailure
		}
	}
	if j.Cause == forInterrupt && here == nil {
		return "" // the caller asked to go elsewhere
	}
	return route
}
