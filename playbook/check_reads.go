package playbook

import (
	"slices"
	"strings"
)

// resultFields are what a stored result has.
var resultFields = []string{"ok", "status", "data", "error", "unknown", "truncated", "recorded"}

// sessionFields are what a playbook knows about its call.
var sessionFields = []string{"id", "caller", "callee", "metadata", "language", "timezone", "now", "visits", "outcome", "transcript", "summary"}

// writers are the names that something in the playbook gives a value.
type writers struct {
	env, results, views, slots, tools, checkpoints nameSet
	// anyResult and anySlot are set when tools that the file does not describe write them.
	anyResult, anySlot bool
}

func writersOf(p *Playbook) *writers {
	w := &writers{}
	add := func(set *nameSet, name string) {
		if name != "" {
			set.add(name, position{})
		}
	}
	for _, v := range p.Env {
		add(&w.env, v.Name)
	}
	for _, v := range p.Views {
		add(&w.views, v.Name)
	}
	for _, t := range p.Tools {
		add(&w.tools, t.ID)
		add(&w.results, t.StoreAs)
		for _, u := range t.EnvUpdates {
			add(&w.env, u.Name)
		}
		for _, u := range t.SlotUpdates {
			add(&w.slots, u.Name)
		}
		w.anySlot = w.anySlot || t.FromGraph
	}
	for _, c := range p.Checkpoints {
		add(&w.checkpoints, string(c.Ref))
		for _, name := range c.slotsWritten() {
			add(&w.slots, name)
		}
		for _, id := range c.Tools {
			if t := p.Tool(id); t.StoreAs == "" {
				add(&w.results, t.Name)
				add(&w.results, t.ID)
			}
		}
		w.anyResult = w.anyResult || c.MCPs != nil
	}
	add(&w.slots, errorContext)
	return w
}

// slotsWritten lists the slots that c declares or that its rules set.
func (c *Checkpoint) slotsWritten() (names []string) {
	for _, s := range c.Slots {
		names = append(names, s.Name)
	}
	for _, r := range c.Rules {
		for name := range r.Set.All() {
			names = append(names, name)
		}
	}
	return names
}

// likeliest returns the results if name is a slip for one, and else the slots.
func (w *writers) likeliest(l *loader, name string) *nameSet {
	if l.suggest(name, &w.results) != "" {
		return &w.results
	}
	return &w.slots
}

func (w *writers) stores(key string) bool {
	return w.anyResult || key == reservedResult || w.results.has(key)
}

// checkReads warns of names that are read and never written, and notes whether "session" is read.
func (l *loader) checkReads(p *Playbook) {
	w := writersOf(p)
	for _, s := range l.snippets {
		for _, path := range s.reads {
			p.ReadsSession = p.ReadsSession || path[0] == "session"
			p.ReadsCalls = p.ReadsCalls || path[0] == "calls"
			for _, name := range []string{"transcript", "summary"} {
				if path[0] == "session" && (len(path) == 1 || path[1] == name) && !slices.Contains(p.Recaps, name) {
					p.Recaps = append(p.Recaps, name)
				}
			}
			if len(path) > 1 && slices.Contains(s.roots, path[0]) {
				l.checkRead(w, s, path)
			}
		}
	}
	for _, c := range p.Checkpoints {
		for _, s := range c.Slots {
			if r := s.ResolveFrom; r != nil && !w.stores(r.Result) {
				l.warnf(l.origin[r].find("result"), "never-written", "no tool stores the result %s; %s", quote(r.Result), l.advice(r.Result, &w.results))
			}
			for _, name := range s.Invalidates {
				if !w.slots.has(name) && !w.stores(name) {
					l.warnf(l.origin[s].find("invalidates"), "never-written", "%s is neither a slot nor a stored result; %s", quote(name), l.advice(name, w.likeliest(l, name)))
				}
			}
		}
	}
}

func (l *loader) checkRead(w *writers, s *snippet, path []string) {
	root, name := path[0], path[1]
	warn := func(format string, args ...any) {
		// A flow graph's templates have no root.
		l.warnf(l.locate(s, root+"."+name, name), "never-written", format, args...)
	}
	switch {
	case root == "env" && !w.env.has(name):
		warn(`the env name%s is not under "env" or in any "env_updates"; %s`, s.show(name), l.advice(name, &w.env))
	case root == "views" && !w.views.has(name):
		warn("there is no view%s; %s", s.show(name), l.advice(name, &w.views))
	case root == "calls" && !w.tools.has(name):
		warn("there is no tool%s; %s", s.show(name), l.advice(name, &w.tools))
	case root == "pipeline" && name != "ok" && name != "failed":
		warn(`"pipeline" has only ok and failed, not%s`, s.show(name))
	case IsWebhookURL(path):
		l.checkWebhookURL(s)
	case root == "session" && !slices.Contains(sessionFields, name):
		warn(`"session" has no field%s; it has %s and, in a tool, %s`, s.show(name), strings.Join(sessionFields, ", "), WebhookURL)
	case root == "session" && name == "visits" && len(path) > 2 && !w.checkpoints.has(path[2]):
		warn("there is no checkpoint%s to count the visits of; %s", s.show(path[2]), l.advice(path[2], &w.checkpoints))
	case root == "results" && !w.stores(name):
		warn("no tool stores the result%s; %s", s.show(name), l.advice(name, &w.results))
	case root == "results" && len(path) > 2 && !slices.Contains(resultFields, path[2]):
		warn("a result has ok, status, data and error, but not the field%s; the response's own fields are under data", s.show(path[2]))
	case root == "slots" && !w.anySlot && !w.slots.has(name) && !strings.Contains(name, ":"):
		// The host may write any slot, so only a likely slip is worth a warning.
		if meant := l.suggest(name, &w.slots); meant != "" {
			warn("nothing here writes the slot%s; did you mean %s?", s.show(name), quote(meant))
		}
	}
}
