package dialog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
)

// onceKey is the step's key in State.Once. It is empty if the step may be sent again.
func (s step) onceKey() string {
	key := cmp.Or(s.undoes, s.tool.ID)
	if s.per != "" {
		key += ":" + s.per
	}
	switch {
	case s.undoes != "":
		return key + ":undo"
	case s.tool.RunOnce:
		return key
	}
	return ""
}

// oncePer sums up what a step's tool is sent once for. A worker salts it.
func (e *Engine) oncePer(s step) (string, error) {
	args, err := e.arguments(s)
	if err != nil {
		return "", err
	}
	value, err := s.tool.OncePer.RenderKey(e.toolScope().Set("args", args))
	if err != nil {
		return "", fmt.Errorf("once_per: %w", err)
	}
	return tool.Digest("once_per", e.fx.Playbook(), s.tool.ID, value), nil
}

// keepOnce keeps a result to answer the step's later calls with.
func (e *Engine) keepOnce(s step, r tool.Result) {
	r.Private = tool.Private{Data: r.Private.Data}
	once := onceCall{Result: r, Point: e.fx.Point()}
	if s.per != "" && s.undoes == "" {
		once.Tool = s.tool.ID
	}
	e.s.Once[s.onceKey()] = once
}

// onceKeys lists a tool's calls in State.Once, oldest first: one for each once_per value.
func (e *Engine) onceKeys(id string) []string {
	//workflowcheck:ignore sorted
	keys := slices.Sorted(maps.Keys(e.s.Once))
	keys = slices.DeleteFunc(keys, func(key string) bool { return cmp.Or(e.s.Once[key].Tool, key) != id })
	slices.SortStableFunc(keys, func(a, b string) int { return e.s.Once[a].Point.Version - e.s.Once[b].Point.Version })
	return keys
}

// answerAgain answers a run_once call from the first one's result.
func (e *Engine) answerAgain(s step, first onceCall) answer {
	call, _ := e.prepare(s) // a call that cannot be built differs from the first
	r, storeAs := first.Result, s.tool.StoreAs
	if first.Undone {
		r = tool.Undone(s.tool.ID)
	} else if stale, ok := e.staleAnswer(call, r); ok {
		r, storeAs = stale, e.staleStore(s, r.OK)
	}
	if r.OK && !e.outlived(s.tool, r) {
		e.startExpiry(s.tool, r.SentAt) // invalidating the result may have cancelled it
	}
	r.Recorded, r.MS = true, 0
	e.recordResult(call, r, storeAs)
	return answer{Result: r, repeated: true}
}

// staleAnswer returns a failure if the first call's result would be a lie about
// this one: a charge of 5 must not pass for a charge of 50, nor be declined for it.
func (e *Engine) staleAnswer(call tool.Call, first tool.Result) (tool.Result, bool) {
	changed := first.OK && !call.Tool.Safe()
	// The answer of a call that was undone has no fingerprint.
	compared := changed || e.version.TellsRepeats() && first.Fingerprint != ""
	why := ""
	switch {
	case compared && first.Fingerprint != call.Fingerprint:
		why = "was already sent with a different request"
	case changed && e.outlived(call.Tool, first):
		why = "was already sent and its result has expired"
	}
	return tool.Result{Recorded: true, Error: fmt.Sprintf("%s is run_once and %s, so it was not sent again", call.Tool.ID, why)}, why != ""
}

// staleStore is where a stale answer is stored. It does not replace the session's
// only success, whose receipt later steps and lines may need.
func (e *Engine) staleStore(s step, afterSuccess bool) string {
	if afterSuccess && s.per == "" || !e.version.TellsRepeats() {
		return ""
	}
	return s.tool.StoreAs
}

// markRecorded notes on a stored result, if there is one, that its tool has been called again.
func (e *Engine) markRecorded(key string) {
	for _, results := range []*lang.Dict{e.s.Results, e.s.Masked} {
		if r := lang.Field[*lang.Dict](results, key); r != nil {
			results.Set(key, r.Clone().Set("recorded", true))
		}
	}
}
