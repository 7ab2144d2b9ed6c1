package dialog

import (
	"fmt"
	"slices"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
)

// pipelineKey is the result that says how the latest checkpoint pipeline ended.
const pipelineKey = "pipeline"

// toolScope is what tool templates and a tool's when can read.
func (e *Engine) toolScope() *lang.Dict {
	scope := lang.NewDict().Set("slots", e.s.Slots).Set("env", e.s.Env).Set("results", e.s.Results)
	if e.event != nil {
		scope.Set("event", e.event)
	}
	return e.withSession(e.withCalls(scope), false)
}

// ruleScope is what expr rules can read.
func (e *Engine) ruleScope() *lang.Dict {
	ok, ran := lang.Lookup(e.s.Results, pipelineKey+".ok")
	return e.toolScope().Set("pipeline", lang.NewDict().Set("ok", ok == true).Set("failed", ran && ok != true))
}

func (e *Engine) storePipeline(of *entry, ok bool) {
	of.Pipeline = pipelineFailed
	if ok {
		of.Pipeline = pipelineOK
	}
	e.store(pipelineKey, tool.Result{OK: ok})
}

// store makes r the newest result.
func (e *Engine) store(key string, r tool.Result) {
	e.storeValues(key, resultValue(r, r.RealData()), resultValue(r, r.Data.Value))
}

func (e *Engine) storeValues(key string, result, masked lang.Value) {
	e.s.Results.Delete(key)
	e.s.Masked.Delete(key)
	e.s.Results.Set(key, result)
	e.s.Masked.Set(key, masked)
}

// resultValue is a result as expressions see it.
func resultValue(r tool.Result, data lang.Value) *lang.Dict {
	v := lang.NewDict().Set("ok", r.OK).Set("status", nil).Set("data", data).Set("error", nil)
	if r.Status != 0 {
		v.Set("status", int64(r.Status))
	}
	if r.Error != "" {
		v.Set("error", r.Error)
	}
	if r.Unknown {
		v.Set("unknown", true)
	}
	if r.Truncated != "" {
		v.Set("truncated", true)
	}
	return v
}

// removeResult forgets a result, and with it the timer that would expire it.
func (e *Engine) removeResult(key string) {
	e.s.Results.Delete(key)
	e.s.Masked.Delete(key)
	e.s.Expiries = slices.DeleteFunc(e.s.Expiries, func(x expiry) bool { return x.Key == key })
}

// Shed drops the data of the oldest results, about bytes of it, so that the
// state fits the next run. It reports whether there was any left to drop.
func (e *Engine) Shed(bytes int) bool {
	var keys []string
	for key, result := range e.s.Results.All() {
		if data, _ := lang.Lookup(result, "data"); data != nil && bytes > 0 {
			keys = append(keys, key)
			bytes -= len(lang.AppendJSON(nil, data))
		}
	}
	copies := []*lang.Dict{e.s.Results, e.s.Masked}
	for _, j := range e.s.Jobs {
		copies = append(copies, j.State.Results, j.State.Masked)
	}
	for _, key := range keys {
		for _, results := range copies {
			if r := lang.Field[*lang.Dict](results, key); r != nil {
				results.Set(key, r.Clone().Set("data", nil).Set("truncated", true))
			}
		}
		e.degrade("state", fmt.Sprintf("the data of results.%s was dropped: the session's state is too large to carry", key))
	}
	shed := len(keys) > 0
	// A run_once call keeps a copy of its data to answer with.
	for _, t := range e.book.Tools {
		for _, key := range e.onceKeys(t.ID) {
			once := e.s.Once[key]
			if once.Result.Data.Value != nil && (bytes > 0 || slices.Contains(keys, t.StoreAs)) {
				bytes -= len(lang.AppendJSON(nil, once.Result.RealData()))
				once.Result.Data, once.Result.Private = lang.JSON{}, tool.Private{}
				once.Result.Truncated = "its data was dropped to keep the session's state small"
				e.s.Once[key], shed = once, true
			}
		}
	}
	return shed
}
