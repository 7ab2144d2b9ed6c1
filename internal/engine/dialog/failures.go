package dialog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/playbook"
)

// fail records a failure in place of an earlier one with the same key.
func (e *Engine) fail(key, id, message string) {
	e.s.Failures.Add(key, wire.Failure{Tool: id, Message: message, Point: e.fx.Point()})
}

// trackUnknown keeps a write that got no answer as a failure until the same
// request succeeds. A read leaves nothing in doubt, and another session answers for its own.
func (e *Engine) trackUnknown(call tool.Call, r tool.Result) {
	switch t, key := call.Tool, "unknown:"+call.Tool.ID+":"+call.Fingerprint; {
	case r.OK:
		e.s.Failures.Mend(key)
	case r.Unknown && !r.Elsewhere && (t.RunOnce || !t.ReadOnly()) && t.ID != tool.ListID:
		message := fmt.Sprintf("%s: %s; check the backend for whether it happened", t.ID, r.Cause(e.Mask))
		kept := t.StoreAs != "" || len(t.SlotUpdates)+len(t.EnvUpdates) > 0
		e.s.Failures.Add(key, wire.Failure{Tool: t.ID, Message: message, Point: e.fx.Point(), Unknown: true, NeedsData: kept, Needs: e.passedOn(t)})
	}
}

// passedOn lists the paths in t's answer whose values other tools send as they are. Its undo is
// left out, since a call can be finished without that.
func (e *Engine) passedOn(t *playbook.Tool) (paths []string) {
	updates := map[string][]playbook.Update{"slots": t.SlotUpdates, "env": t.EnvUpdates}
	for _, other := range e.book.Tools {
		if other.ID == t.ID || other.ID == t.Compensate {
			continue
		}
		for _, template := range slices.Concat(other.Templates(), other.HeaderTemplates()) {
			for _, read := range template.Reads() {
				if len(read) < 2 || template.ComputesWith(read...) {
					continue
				}
				if len(read) > 3 && slices.Equal(read[:3], []string{"results", t.StoreAs, "data"}) {
					paths = append(paths, strings.Join(read[3:], "."))
				}
				for _, u := range updates[read[0]] {
					if u.Name == read[1] && u.OrPath == "" {
						paths = append(paths, u.Path)
					}
				}
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// trackOnEnter keeps a failed on_enter write as a failure until that tool
// succeeds. No branch answers for it, so nothing else would tell of it.
func (e *Engine) trackOnEnter(s step, a answer) {
	key := onEnterKey(s.tool.ID)
	switch {
	case !e.version.CountsOnEnterFailures(), a.OK, a.skipped, s.tool.ReadOnly():
	case a.Unknown: // trackUnknown has it
	case a.repeated && e.s.Failures.Has(key): // a reset must go back to the first
	default:
		e.fail(key, s.tool.ID, fmt.Sprintf("%s failed on entering %s: %s", s.tool.ID, e.s.Entry.At, e.cause(a)))
	}
}

func onEnterKey(id string) string { return "on_enter:" + id }

// cause says why a call failed, beginning with what has to be mended.
func (e *Engine) cause(a answer) string {
	if a.unrefreshed != "" && a.Tokenless {
		return fmt.Sprintf("%s failed with %s, so the request had no token and was not sent", e.book.Middleware.RefreshWith, a.unrefreshed)
	}
	if a.unrefreshed != "" {
		return fmt.Sprintf("%s failed with %s, so the request was not sent again after its status %d", e.book.Middleware.RefreshWith, a.unrefreshed, a.Status)
	}
	return a.Cause(e.Mask)
}

// Failures lists what has let the caller down and not been mended, oldest first.
func (e *Engine) Failures() []wire.Failure { return e.s.Failures.List() }

// Uncalled lists the run_once tools that this history has not called. After a
// reset, their claims may show that another history did.
func (e *Engine) Uncalled() []string {
	var ids []string
	for _, t := range e.book.Tools {
		if t.RunOnce && len(e.onceKeys(t.ID)) == 0 {
			ids = append(ids, t.ID)
		}
	}
	return ids
}
