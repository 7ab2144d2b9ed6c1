package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/offstage/offstage/playbook"
)

// loaded is a playbook as it was given, to be completed again when a function is registered.
type loaded struct {
	*playbook.Playbook
	// release stops the watch on its MCP servers.
	release func()
	// stop runs an agent file's on_engine_stop hooks, once.
	stop func()
}

// shelve hands new sessions the worker's own copy of p, completed from the
// registered functions, and connects to its MCP servers. Before Start it only
// checks p, as functions and hooks may be yet to come. w.mu is held.
func (w *Worker) shelve(name string, p *playbook.Playbook) error {
	stop, err := w.startAgents(p)
	if err != nil {
		return fmt.Errorf("playbook %s: %w", name, err)
	}
	completed, err := w.complete(name, p)
	release := func() {}
	if err == nil && w.started {
		release, err = w.discover(completed)
	}
	if err == nil {
		if err = w.library.Add(name, completed); err != nil {
			release()
		}
	}
	if err != nil {
		stop()
		return fmt.Errorf("playbook %s: %w", name, err)
	}
	if earlier, ok := w.loaded[name]; ok {
		earlier.release()
		earlier.stop()
	}
	w.loaded[name] = loaded{p, release, stop}
	return nil
}

// shelveAll completes the playbooks once everything has been registered.
func (w *Worker) shelveAll() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.started = true
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(w.loaded)) {
		errs = append(errs, w.shelve(name, w.loaded[name].Playbook))
	}
	return errors.Join(errs...)
}

// stopAll lets go of the agent files.
func (w *Worker) stopAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(w.loaded)) {
		w.loaded[name].stop()
	}
}

// reshelve brings a function that came after Start to the playbooks that name it.
func (w *Worker) reshelve(function string) {
	for name, p := range w.loaded {
		if w.started && slices.ContainsFunc(p.Tools, func(t *playbook.Tool) bool { return t.InProcess() && t.Name == function }) {
			if err := w.shelve(name, p.Playbook); err != nil {
				w.options.Logger.Error("New sessions will not be offered a function", "function", function, "error", err)
			}
		}
	}
}

// complete gives p's functions the arguments of their Go types, and keeps from
// the model those that have no implementation. p itself is shared, and not changed.
func (w *Worker) complete(name string, p *playbook.Playbook) (*playbook.Playbook, error) {
	for _, t := range p.Tools {
		if t.TaskQueue == w.options.TaskQueue {
			return nil, fmt.Errorf("the task_queue of %s is %s, which is this worker's own; give the other worker another", t.ID, t.TaskQueue)
		}
	}
	if !w.started || !slices.ContainsFunc(p.Tools, (*playbook.Tool).InProcess) {
		return p, nil
	}
	completed := new(playbook.Playbook)
	data, err := json.Marshal(p)
	if err == nil {
		err = json.Unmarshal(data, completed)
	}
	if err != nil {
		return nil, fmt.Errorf("copy the playbook: %w", err)
	}

	used, missing := p.UsedTools(), map[string]bool{}
	for _, t := range completed.Tools {
		switch s, registered := w.signatures[t.Name]; {
		case !t.InProcess() || !used[t.ID]:
		case !registered:
			missing[t.ID] = true
			w.options.Logger.Warn("A function has no implementation, so it is not offered to the model and other calls to it fail; "+
				"`offstage generate FILE` writes a stub and a worker that registers it", "playbook", name, "function", t.Name)
		default:
			w.describe(name, t, s)
		}
	}
	for _, offer := range completed.Offers() {
		*offer.Tools = slices.DeleteFunc(*offer.Tools, func(id string) bool { return missing[id] })
	}
	return completed, nil
}

// describe fills in what the file leaves unsaid about a function's arguments.
func (w *Worker) describe(book string, t *playbook.Tool, s signature) {
	if len(t.Args) == 0 {
		if t.Args = s.args; len(t.Schema) == 0 {
			t.Schema = s.schema
		}
		return
	}
	for _, field := range s.args {
		if field.Required && !slices.ContainsFunc(t.Args, func(arg *playbook.Slot) bool { return arg.Name == field.Name }) {
			w.options.Logger.Warn("A function requires an argument that its tool's args leave out, and will get the zero value",
				"playbook", book, "tool", t.ID, "argument", field.Name)
		}
	}
}
