package dialog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// step is one place where a tool is called.
type step struct {
	tool *playbook.Tool
	// id is the same for every attempt at this step in this entry.
	id string
	// attempt counts the author's retries.
	attempt int
	// refused is the Generation of the shared tokens that a refresh is to replace.
	refused int
	// args are those that the Director gave; nil if it did not pick the tool.
	args *lang.Dict
	// undoes is the run_once tool that this call undoes, if it does.
	undoes string
	// per is the call's tool.Once.Per, and perErr why its once_per gives none.
	per    string
	perErr error
	yields yielding
	// onward takes another engine through this step and those that follow it.
	// It is nil if none does.
	onward func(*Engine)
}

// answer is how a call ended.
type answer struct {
	tool.Result
	// skipped means that the tool's when was false; there is no result.
	skipped bool
	// repeated means that the answer comes of another call of a run_once tool. The
	// same call, answered from its claim after a crash or a reset, is no repeat.
	repeated bool
	// unrefreshed says why the middleware's tool failed, if that is why this call did.
	unrefreshed string
	// per is the step's.
	per string
}

// toolRun gathers the slot updates of calls until they land.
type toolRun struct{ updates []write }

func (e *Engine) land(run *toolRun) {
	e.writeSlots(run.updates)
	run.updates = nil
}

// callTool takes a call through when, run_once, sending, middleware and updates.
func (e *Engine) callTool(run *toolRun, s step) answer {
	if s.tool.When != nil && !lang.Truthy(s.tool.When.Eval(e.scopeFor(s))) {
		return answer{skipped: true}
	}
	if s.tool.OncePer != nil && s.undoes == "" {
		s.per, s.perErr = e.oncePer(s)
	}
	a := e.callAtMostOnce(run, s)
	if a.per = s.per; a.repeated && e.version.TellsRepeats() {
		e.markRecorded(s.tool.StoreAs)
	}
	return a
}

func (e *Engine) callAtMostOnce(run *toolRun, s step) answer {
	if first, called := e.s.Once[s.onceKey()]; called {
		return e.answerAgain(s, first)
	}

	call, r := e.send(s, false)
	if !r.Final && e.refused(s.tool, r) {
		e.recordResult(call, r, s.tool.StoreAs)
		if refreshed := e.refresh(run, s, r); !refreshed.OK || refreshed.repeated {
			a := e.conclude(run, s, call, r)
			if !refreshed.OK && !refreshed.skipped {
				a.unrefreshed = e.cause(refreshed)
			}
			return a
		}
		call, r = e.send(s, true)
	}
	if r.Recorded {
		// Another session made the call, or a history that a reset has lost.
		if stale, ok := e.staleAnswer(call, r); ok {
			e.recordResult(call, stale, e.staleStore(s, false))
			return answer{Result: stale, repeated: true}
		}
	}
	e.recordResult(call, r, s.tool.StoreAs)
	return e.conclude(run, s, call, r)
}

// conclude acts on the result that a call ended with.
func (e *Engine) conclude(run *toolRun, s step, call tool.Call, r tool.Result) answer {
	if !r.Recorded {
		r.SentAt, r.Fingerprint = e.fx.Now(), call.Fingerprint
	}
	if r.OK {
		e.applyUpdates(run, r.Private)
		e.noteMissed(s.tool.ID, s.tool.EnvUpdates, r.Private.Env)
		e.noteMissed(s.tool.ID, s.tool.SlotUpdates, r.Private.Slots)
		e.startExpiry(s.tool, r.SentAt)
		e.s.Failures.Mend(onEnterKey(s.tool.ID))
	}
	e.trackUnknown(call, r)
	if call.Once != nil && !r.Unsent && !r.Refused && (r.OK || !call.Once.Again) {
		e.keepOnce(s, r)
	}
	return answer{Result: r, repeated: r.Elsewhere}
}

// refusal is the status on which the middleware replays t, or 0.
func (e *Engine) refusal(t *playbook.Tool) int {
	if m := e.book.Middleware; m != nil && m.RefreshWith != t.ID {
		return m.OnStatus
	}
	return 0
}

func (e *Engine) refused(t *playbook.Tool, r tool.Result) bool {
	return r.Tokenless || r.Status != 0 && r.Status == e.refusal(t) && (!r.Unknown || !e.version.UnknownHasStatus())
}

// refresh calls the middleware's tool.
func (e *Engine) refresh(run *toolRun, refused step, refusal tool.Result) answer {
	return e.callTool(run, step{
		tool:    e.book.Tool(e.book.Middleware.RefreshWith),
		id:      fmt.Sprintf("%s/refresh/%d", refused.id, refused.attempt),
		refused: refusal.Generation,
	})
}

// send makes one attempt.
func (e *Engine) send(s step, replay bool) (tool.Call, tool.Result) {
	call, err := e.prepare(s)
	if call.Once != nil {
		call.Once.Replay = replay
	}
	if s.tool.ID != tool.ListID {
		args, _ := json.Marshal(call.Shown) // plain values
		e.record(wire.Event{Type: wire.EventToolCall, Tool: s.tool.ID, Args: args})
	}
	defer e.countCall(s.tool.ID) // last, as a prediction starts from before this call
	if err != nil {
		return call, tool.Unsent(err)
	}
	if s.args != nil {
		s.yields = yieldsIfLookUp
	}
	if s.onward != nil && s.attempt == 0 && !replay {
		call.Predict = func() tool.Prediction { return e.predict(s.onward) }
		if s.yields != yieldsNever && !final(s.tool) && e.Listens() {
			call.Predict = func() tool.Prediction { return onlyReads(e.predict(s.onward)) }
		}
	}
	e.out, e.calling = s, s.tool.ID != tool.ListID
	r := e.fx.CallTool(call)
	e.out, e.calling = step{}, false
	e.s.Awaited, r.Interrupt = cmp.Or(r.Interrupt, e.s.Awaited), ""
	e.memory.Remember(r.Private.Secrets)
	e.rememberNumerals(r.Private.Numerals)
	return call, r
}

func (e *Engine) rememberNumerals(numerals []string) {
	if !e.version.SaysNumbersAsWritten() {
		return
	}
	for _, n := range numerals {
		others := slices.DeleteFunc(e.s.Numerals, func(known string) bool { return known == n })
		e.s.Numerals = journal.AppendRecent(others, n, lang.MaxNumerals)
	}
}

// recordResult reports an attempt, and stores its result unless storeAs is empty.
func (e *Engine) recordResult(call tool.Call, r tool.Result, storeAs string) {
	if call.Tool.ID == tool.ListID {
		return
	}
	e.turn.Tools = append(e.turn.Tools, call.Use(r))
	e.record(r.Event(call.Tool.ID, storeAs))
	if r.Truncated != "" && !r.Recorded {
		e.degrade("tool", call.Tool.ID+": "+r.Truncated)
	}
	if storeAs != "" && !r.Dropped {
		e.store(storeAs, r)
	}
}

// applyUpdates writes env now and leaves the slots with run.
func (e *Engine) applyUpdates(run *toolRun, p tool.Private) {
	for name, value := range p.Env.All() {
		text, shown := lang.Text(value), secret.Mask
		e.s.EnvWritten[name] = slices.Contains(p.Masked, "env."+name)
		if !e.isSecretEnv(name) {
			shown = lang.Text(e.secrets().Value(value))
		}
		e.writeEnv(name, text, shown)
	}
	for name, value := range p.Slots.All() {
		run.updates = append(run.updates, write{
			entity: playbook.Caller, name: name, value: value, status: wire.Confirmed, by: byTool,
			secret: slices.Contains(p.Masked, "slots."+name),
		})
	}
}

func (e *Engine) noteMissed(id string, updates []playbook.Update, taken *lang.Dict) {
	for _, u := range updates {
		if _, found := taken.Get(u.Name); !found {
			e.ignore("update of %s: the answer of %s has nothing at %s", u.Name, id, u.Path)
		}
	}
}

// backoff is the wait before a retry, counting from 0.
func backoff(retry int) time.Duration { return min(100*time.Millisecond<<retry, 2*time.Second) }
