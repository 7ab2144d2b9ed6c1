package send

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"time"

	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/playbook"
)

// PluginTimeout bounds one call of a resolver, a hook or the access check.
const PluginTimeout = 30 * time.Second

// maxPluginBytes bounds a node's resolved values, and the text that a hook returns.
const maxPluginBytes = 512 << 10

// The kinds of Go function that an agent file calls on.
type (
	Resolver    func(ctx context.Context, entry plugin.Entry) (string, error)
	Hook        func(ctx context.Context, event *plugin.Event) error
	AccessCheck func(ctx context.Context, run plugin.Run, node string) (bool, error)
)

// Plugins holds a worker's resolvers, hooks and access check, and runs them. It
// is safe for concurrent use.
type Plugins struct {
	// Logger takes the errors of hooks that only warn, and the stacks of panics.
	Logger *slog.Logger
	// Python, if set, is asked for those that are not registered.
	Python *Python

	resolvers registry[playbook.Resolver, Resolver]
	hooks     registry[string, Hook]
	access    registry[theOne, AccessCheck]
}

// theOne is the key of the access check, which has no name.
type theOne struct{}

// AddResolver registers f, and reports whether its name was free.
func (p *Plugins) AddResolver(r playbook.Resolver, f Resolver) bool { return p.resolvers.add(r, f) }

// AddHook registers f, and reports whether its name was free.
func (p *Plugins) AddHook(name string, f Hook) bool { return p.hooks.add(name, f) }

// AddAccessCheck registers f, and reports whether it is the first.
func (p *Plugins) AddAccessCheck(f AccessCheck) bool { return p.access.add(theOne{}, f) }

// These return nil for a plugin that is neither registered nor Python's.

func (p *Plugins) resolver(node string, r playbook.Resolver) Resolver {
	if f, ok := p.resolvers.get(r); ok {
		return f
	}
	return p.Python.resolver(node, r.ID)
}

func (p *Plugins) hook(name string) Hook {
	if f, ok := p.hooks.get(name); ok {
		return f
	}
	return p.Python.hook(name)
}

func (p *Plugins) accessCheck() AccessCheck {
	if f, ok := p.access.get(theOne{}); ok {
		return f
	}
	return p.Python.accessCheck()
}

// Missing names each resolver, hook and access check that a needs and p lacks.
func (p *Plugins) Missing(a *playbook.Agents) (names []string) {
	seen := map[string]bool{}
	need := func(registered bool, name string) {
		if !registered && !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	for _, n := range a.Nodes {
		for _, r := range n.Resolvers {
			need(p.resolver(n.ID, r) != nil, resolverName(r))
		}
		if n.Protected {
			need(p.accessCheck() != nil, "the access check")
		}
	}
	for _, h := range a.Hooks {
		need(p.hook(h.Name) != nil, "the hook "+h.Name)
	}
	return names
}

func resolverName(r playbook.Resolver) string {
	if r.Node == "" {
		return "the resolver " + r.ID
	}
	return fmt.Sprintf("the resolver %s of %s", r.ID, r.Node)
}

// Resolve calls a node's resolvers in order, and stops at the first that fails.
func (p *Plugins) Resolve(ctx context.Context, in plugin.Resolving) (map[string]string, error) {
	values, size := map[string]string{}, 0
	for _, r := range in.Resolvers {
		entry := plugin.Entry{Run: in.Entry.Run.Clone(), Node: in.Entry.Node, Values: maps.Clone(values)}
		value, err := invoke(ctx, p.Logger, p.resolver(entry.Node, r), func(ctx context.Context, f Resolver) (string, error) { return f(ctx, entry) })
		if size += len(value); err == nil && size > maxPluginBytes {
			err = fmt.Errorf("the node's values are over %d KiB", maxPluginBytes>>10)
		}
		if err != nil {
			return nil, fmt.Errorf("%s failed: %w", resolverName(r), err)
		}
		values[r.ID] = value
	}
	return values, nil
}

// Allow returns the nodes that the access check says yes to. An error for one
// hides only that one.
func (p *Plugins) Allow(ctx context.Context, in plugin.Access) (allowed []string, err error) {
	var errs []error
	for _, node := range in.Nodes {
		yes, err := invoke(ctx, p.Logger, p.accessCheck(), func(ctx context.Context, f AccessCheck) (bool, error) { return f(ctx, in.Run.Clone(), node) })
		if err != nil {
			errs = append(errs, fmt.Errorf("the access check failed for %s: %s", node, discreet(err)))
		} else if yes {
			allowed = append(allowed, node)
		}
	}
	return allowed, errors.Join(errs...)
}

// Fire runs hooks in order, and returns the event as they leave it. What a hook
// that fails has written is dropped.
func (p *Plugins) Fire(ctx context.Context, in plugin.Firing) (plugin.Event, error) {
	event := in.Event
	for _, h := range in.Hooks {
		own := event.Clone()
		_, err := invoke(ctx, p.Logger, p.hook(h.Name), func(ctx context.Context, f Hook) (struct{}, error) { return struct{}{}, f(ctx, &own) })
		if err == nil && own.Size() > max(maxPluginBytes, event.Size()) {
			err = errTooLarge
		}
		switch {
		case err == nil:
			event.Take(own)
		case h.Warn:
			p.Logger.Warn("A hook failed", "point", h.Point, "hook", h.Name, "error", discreet(err))
		default:
			return in.Event, fmt.Errorf("the %s hook %s failed: %s", h.Point, h.Name, discreet(err))
		}
	}
	return event, nil
}

// Changes is Fire for a session, which stores only what the hooks could change.
func (p *Plugins) Changes(ctx context.Context, in plugin.Firing) (plugin.Changes, error) {
	event, err := p.Fire(ctx, in)
	if event.Point == playbook.OnRunStart {
		return plugin.Changes{Run: event.Run}, err
	}
	return plugin.Changes{Result: event.Result}, err
}

var (
	errNotRegistered = errors.New("this worker does not have it")
	errPanicked      = errors.New("it panicked")
	errTooSlow       = fmt.Errorf("it did not return within %v", PluginTimeout)
	errTooLarge      = fmt.Errorf("what it wrote is over %d KiB", maxPluginBytes>>10)
)

// discreet describes an error without its message, since code that handles
// credentials may quote them. Only the errors made here are given in full.
func discreet(err error) string {
	for _, ours := range []error{errNotRegistered, errPanicked, errTooSlow, errTooLarge} {
		if errors.Is(err, ours) {
			return ours.Error()
		}
	}
	if python, ok := errors.AsType[pythonError](err); ok {
		return python.Error()
	}
	return fmt.Sprintf("it returned an error of type %T", err)
}

// invoke calls f, and waits for it until PluginTimeout.
func invoke[F Resolver | Hook | AccessCheck, T any](ctx context.Context, log *slog.Logger, f F, call func(context.Context, F) (T, error)) (zero T, err error) {
	if f == nil {
		return zero, errNotRegistered
	}
	ctx, cancel := context.WithTimeoutCause(ctx, PluginTimeout, errTooSlow)
	defer cancel()
	type outcome struct {
		value T
		err   error
	}
	o, finished := detached(ctx, func() (o outcome) {
		o.value, o.err = call(ctx, f)
		return o
	}, func(panicked any) outcome {
		log.Error("A plugin panicked", "type", fmt.Sprintf("%T", panicked), "stack", string(debug.Stack()))
		return outcome{err: errPanicked}
	})
	if !finished {
		return zero, context.Cause(ctx)
	}
	return o.value, o.err
}
