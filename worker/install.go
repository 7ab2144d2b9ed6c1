package worker

import (
	"fmt"
	"maps"
	"slices"

	"github.com/offstage/offstage/playbook"
)

// loaded is a playbook as it was given, to be completed again when a function is registered.
type loaded struct {
	*playbook.Playbook
	// drop stops the watch on its MCP servers, and runs an agent file's on_engine_stop hooks, once.
	drop func()
	// waits means that new sessions do not get it yet, for want of the Python worker.
	// served means that they get it, or else what had its name before.
	waits, served bool
}

// install hands new sessions the worker's own copy of p, completed from the
// registered functions, and connects to its MCP servers. Before Start it only
// checks p, as functions and hooks may be yet to come. w.mu is held.
func (w *Worker) install(name string, p *playbook.Playbook) error {
	for _, t := range p.Tools {
		if w.takeName != nil {
			if err := w.takeName(t.ID); err != nil {
				return fmt.Errorf("playbook %s: %w", name, err)
			}
		}
	}
	earlier, ok := w.loaded[name]
	if !ok {
		earlier.drop = func() {}
	}
	if w.started && w.awaitsPython(name, p) {
		w.loaded[name] = loaded{Playbook: p, drop: earlier.drop, waits: true, served: earlier.served}
		return nil
	}
	stop, err := w.startAgents(p)
	if err != nil {
		return fmt.Errorf("playbook %s: %w", name, err)
	}
	completed, err := w.complete(name, p)
	release := func() {}
	drop := func() {
		release()
		stop()
	}
	if err == nil && w.started {
		release, err = w.discover(completed)
	}
	if err == nil {
		err = w.library.Add(name, completed)
	}
	if err != nil {
		drop()
		return fmt.Errorf("playbook %s: %w", name, err)
	}
	earlier.drop()
	w.loaded[name] = loaded{Playbook: p, drop: drop, served: w.started}
	return nil
}

// installAll completes the playbooks once everything has been registered.
func (w *Worker) installAll() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.started = true
	return w.installEach(func(loaded) bool { return true })
}

// close lets go of the connections, the agent files and the collectors.
func (w *Worker) close() {
	w.mcp.Close()
	w.http.Close()
	defer w.tracer.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.leaveKeys(); w.unwatch != nil {
		w.unwatch()
	}
	for _, name := range slices.Sorted(maps.Keys(w.loaded)) {
		w.loaded[name].drop()
	}
}

// reinstall brings a function that came after Start to the playbooks that name it.
func (w *Worker) reinstall(function string) {
	for name, p := range w.loaded {
		if w.started && slices.ContainsFunc(p.Tools, func(t *playbook.Tool) bool { return t.InProcess() && t.Name == function }) {
			if err := w.install(name, p.Playbook); err != nil {
				w.options.Logger.Error("New sessions will not be offered a function", "function", function, "error", err)
			}
		}
	}
}
