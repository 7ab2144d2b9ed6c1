package playbook

import "slices"

// background warns of what cannot work in a pipeline that the call does not wait for.
func (f *flowCheck) background() {
	// announced holds the pipelines that can end while the caller is doing something else.
	announced, routed := map[string]bool{}, map[string]bool{}
	for _, h := range f.handlers {
		announced[h.Pipeline], routed[h.Pipeline] = true, true
	}
	for _, c := range f.p.Checkpoints {
		if p := f.p.Pipeline(c.Pipeline); p != nil {
			announced[p.ID], routed[p.ID] = announced[p.ID] || p.Background, true
		}
	}
	for _, h := range f.p.Handlers {
		if h.On == SessionEnd && !routed[h.Pipeline] && f.routes[h.Pipeline] != nil {
			f.warnf(f.origin[h].find("pipeline"), "no-effect", "the call is over when this runs, so its branch to %s only stops the pipeline", quote(f.routes[h.Pipeline][0]))
		}
	}
	for _, p := range f.p.Pipelines {
		if !announced[p.ID] {
			f.neverSaid(p, "say", p.Say)
			f.neverSaid(p, "say_failed", p.SayFailed)
		} else if p.Background && p.Say != nil && p.SayFailed == nil && slices.ContainsFunc(p.Steps, stopsUnrouted) {
			f.warnf(f.origin[p].find("say"), "unrouted-failure", `a caller who waits for this line hears nothing if the pipeline fails; add "say_failed"`)
		}
	}
	for _, t := range f.p.Tools {
		if slices.ContainsFunc(f.p.Handlers, func(h *Handler) bool { return h.On == SessionEnd && h.ID == t.OnExpire }) {
			f.errorf(f.origin[t].find("on_expire"), "value", "%s runs once, when the call ends; name a handler that is on timer.NAME", quote(t.OnExpire))
		}
	}
}

func (f *flowCheck) neverSaid(p *Pipeline, key string, line *Template) {
	if line != nil {
		f.warnf(f.origin[p].find(key), "no-effect", `%q is said only for a pipeline with "background: true", or for a webhook's or a timer's; use a checkpoint's "say_verbatim"`, key)
	}
}
