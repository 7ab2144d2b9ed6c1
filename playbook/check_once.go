package playbook

import (
	"slices"
	"strconv"
	"strings"
)

// repeats warns of steps that do not fit with how often their tools may be sent.
func (f *flowCheck) repeats() {
	again := map[string]map[string]bool{}
	for _, pipeline := range f.p.Pipelines {
		if f.origin[pipeline].get("steps") == nil {
			continue // the loader made it, and its author has no step to give a branch
		}
		for i, step := range pipeline.Steps {
			t, n := f.p.Tool(step.Tool), f.origin[pipeline].get("steps").children[i]
			_, handled := step.On["repeat"]
			if !t.RunOnce {
				if handled {
					f.warnf(n.find("on", "repeat"), "no-effect", `"repeat" is never taken, because tool %s is not "run_once"`, quote(t.ID))
				}
				continue
			}
			for key, branch := range step.On {
				mayResend := t.refuses(key) || key == "failed" && t.Refused != nil
				if branch.Retry != nil && branch.Retry.Times > 0 && !mayResend {
					f.warnf(n.find("on", key, "retry"), "retry-run-once",
						`tool %s is "run_once", so a retry repeats only a request that was never sent; route the failure, or list under "refused" the statuses on which the backend does not act`,
						quote(t.ID))
				}
			}
			if handled || t.ReadOnly() {
				continue
			}
			if again[t.ID] == nil {
				again[t.ID] = f.pipelinesAfter(t)
			}
			calledEarlier := slices.ContainsFunc(pipeline.Steps[:i], func(s Step) bool { return s.Tool == t.ID })
			if t.OncePer != nil || calledEarlier || again[t.ID][pipeline.ID] {
				f.warnf(n.find("tool"), "no-repeat",
					`tool %s is "run_once", and this step can be reached after it has been sent, when the earlier answer would pass for a new one; add a "repeat" branch`, quote(t.ID))
			}
		}
	}
}

// refuses reports whether a branch is for a status that frees t's claim.
func (t *Tool) refuses(branch string) bool {
	status, err := strconv.Atoi(strings.TrimPrefix(branch, "http_"))
	return err == nil && slices.Contains(t.Refused, status)
}

// pipelinesAfter returns the pipelines that a call can run once t has been sent.
func (f *flowCheck) pipelinesAfter(t *Tool) map[string]bool {
	next, after := f.leaving(t), map[string]bool{}
	for _, h := range f.handlers {
		after[h.Pipeline] = true // its event can come at any time, and more than once
	}
	seen, waited := map[Ref]bool{"": true}, false
	for i := 0; i < len(next); i++ {
		if seen[next[i]] {
			continue
		}
		seen[next[i]] = true
		c := f.p.Checkpoint(next[i])
		if c.Terminal {
			continue
		}
		if next = append(next, c.exits()...); !after[c.Pipeline] {
			after[c.Pipeline], next = true, append(next, f.routes[c.Pipeline]...)
		}
		if !waited {
			waited, next = true, append(next, f.anywhere...)
		}
	}
	return after
}

// leaving lists where a call can go straight after sending t, unless it was refused.
func (f *flowCheck) leaving(t *Tool) (refs []Ref) {
	sends := map[string]bool{}
	for _, pipeline := range f.p.Pipelines {
		for _, step := range pipeline.Steps {
			if sends[pipeline.ID] = sends[pipeline.ID] || step.Tool == t.ID; !sends[pipeline.ID] {
				continue
			}
			for key, branch := range step.On {
				if step.Tool != t.ID || !t.refuses(key) {
					refs = append(refs, branch.Target())
				}
			}
		}
	}
	for _, c := range f.p.Checkpoints {
		switch {
		case c.Terminal:
		case slices.Contains(c.OnEnter, t.ID) || slices.Contains(c.Tools, t.ID):
			refs = append(refs, c.Ref)
		case sends[c.Pipeline]:
			refs = append(refs, c.exits()...)
		}
	}
	return refs
}

// exits lists where c's rules and its on_failure lead.
func (c *Checkpoint) exits() []Ref {
	refs := []Ref{c.OnFailure}
	for _, r := range c.Rules {
		refs = append(refs, r.To)
	}
	return refs
}
