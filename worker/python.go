package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/internal/pause"
	"github.com/offstage/offstage/playbook"
)

const (
	// pythonInterval is how often a worker that lacks something asks what the Python worker has.
	pythonInterval = time.Second
	pythonPatience = 5 * time.Second
)

// awaitsPython reports whether p is an agent file that cannot be taken up yet, and tells
// new sessions why. It is the first to look for a Python worker. w.mu is held.
func (w *Worker) awaitsPython(name string, p *playbook.Playbook) bool {
	if w.unwatch == nil && (w.options.AwaitPython || len(w.missing(p)) > 0) {
		w.watchPython()
	}
	if p.Agents == nil || !w.options.AwaitPython && !w.python.Seen() {
		return false
	}
	missing := strings.Join(w.missing(p), ", ")
	// Listing a server's tools may call Python's hooks, by a workflow that this worker must be polling for.
	if missing == "" && w.polling {
		return false
	}
	if !w.loaded[name].served {
		w.library.Expect(name, fmt.Sprintf("playbook %s waits for a Python worker that has %s", name, cmp.Or(missing, "its plugins")))
	}
	if w.polling {
		w.options.Logger.Warn("An agent file waits for a Python worker; start one with `offstage-tools FILE`", "playbook", name, "missing", missing)
	}
	return true
}

// missing names what p calls on, and neither this worker nor the Python one has. w.mu is held.
func (w *Worker) missing(p *playbook.Playbook) (names []string) {
	used := p.UsedTools()
	for _, t := range p.Tools {
		_, inGo := w.signatures[t.Name]
		if _, inPython := w.python.Tool(t.Name); t.InProcess() && used[t.ID] && !inGo && !inPython {
			names = append(names, "the tool "+t.ID)
		}
	}
	if p.Agents == nil {
		return names
	}
	names = append(names, w.plugins.Missing(p.Agents)...)
	for _, server := range usedServers(p) {
		if w.lacksCredentials(p, server) {
			names = append(names, "the header provider of MCP server "+server.ID)
		}
	}
	return names
}

// watchPython learns what the Python worker has, and completes the playbooks again whenever that changes.
func (w *Worker) watchPython() {
	ctx, cancel := context.WithCancel(context.Background())
	w.unwatch = cancel
	var logged string
	refresh := func() bool {
		once, cancel := context.WithTimeout(ctx, pythonPatience)
		defer cancel()
		changed, err := w.python.Refresh(once)
		if err != nil && ctx.Err() == nil && err.Error() != logged {
			w.options.Logger.Warn("What the Python worker has cannot be read", "error", err)
		}
		logged = fmt.Sprint(err)
		return changed
	}
	refresh()
	go func() {
		for pause.For(ctx, pythonInterval) {
			if refresh() {
				w.takeUpPython(ctx)
			}
		}
	}()
}

func (w *Worker) takeUpPython(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	err := w.installEach(func(p loaded) bool {
		return p.Agents != nil || slices.ContainsFunc(p.Tools, (*playbook.Tool).InProcess)
	})
	if err != nil {
		w.options.Logger.Error("New sessions will not get what the Python worker has", "error", err)
		return
	}
	w.options.Logger.Info("New sessions get what the Python worker has")
}

// installAwaited takes up the agent files that had to wait until the worker polls.
func (w *Worker) installAwaited() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.polling = true
	return w.installEach(func(p loaded) bool { return p.waits })
}

// installEach installs some of the playbooks again. w.mu is held.
func (w *Worker) installEach(wanted func(loaded) bool) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(w.loaded)) {
		if p := w.loaded[name]; wanted(p) {
			errs = append(errs, w.install(name, p.Playbook))
		}
	}
	return errors.Join(errs...)
}

// pythonHeaders returns the Python worker's provider of headers for an MCP server, or nil.
func (w *Worker) pythonHeaders(server string, run Run) func(context.Context, *MCPRequest) error {
	provide := w.python.Headers(server)
	if provide == nil {
		return nil
	}
	return func(ctx context.Context, req *MCPRequest) error {
		headers, err := provide(ctx, run)
		for name, value := range headers {
			req.Header.Set(name, value)
		}
		return err
	}
}
