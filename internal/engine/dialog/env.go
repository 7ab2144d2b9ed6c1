package dialog

import (
	"slices"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
)

// writeEnv sets an env value and records shown in its place.
func (e *Engine) writeEnv(name, value, shown string) {
	if old, ok := e.s.Env.Get(name); ok {
		var replaced secret.Set
		e.learnEnv(&replaced, name, lang.Text(old))
		e.memory.Remember(replaced.Values())
	}
	e.s.Env.Set(name, value)
	e.memory.Changed()
	e.record(wire.Event{Type: wire.EventEnvWrite, Key: name, Value: lang.AppendJSON(nil, shown)})
}

func (e *Engine) isSecretEnv(name string) bool { return e.secretEnv(name) || e.s.EnvWritten[name] }

func (e *Engine) learnEnv(into *secret.Set, name, value string) {
	into.Learn(value)
	if e.isSecretEnv(name) {
		into.AddHeader(value)
	}
}

// addEnv tells the call which env values are as declared and which are secret.
func (e *Engine) addEnv(call *tool.Call, reads [][]string) {
	var names []string
	for _, path := range reads {
		if path[0] == "env" && len(path) > 1 {
			names = append(names, path[1])
		}
	}
	for name := range lang.Field[*lang.Dict](call.Scope, "env").All() {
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
