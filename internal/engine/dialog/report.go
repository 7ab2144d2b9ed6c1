package dialog

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
)

// maxStateBytes keeps the answer to a query within Temporal's 2 MB. Past it, the
// oldest results are reported without their data.
const maxStateBytes = 1700 << 10

// Caller is the caller's number, if the session was given one.
func (e *Engine) Caller() string { return e.s.Session.Caller }

// State describes the session with its secrets masked. The caller fills in
// Playbook and Busy. It changes nothing.
func (e *Engine) State() wire.State {
	state := wire.State{
		Version: e.s.Journal.Version, Checkpoint: string(e.s.Entry.At), Path: e.s.Path, Caller: e.Mask(e.s.Session.Caller),
		Slots: map[string]wire.Slot{}, Results: map[string]wire.ToolResult{},
		Ended: e.s.Ended, Outcome: e.s.Outcome, Failures: e.Failures(), RunOnce: map[string]wire.OnceCall{},
	}
	for _, j := range e.s.Jobs {
		if !j.Done() && e.MayBegin(j) {
			state.Background = append(state.Background, j.ID)
		}
	}
	if e.checkpoint().Handover {
		state.Handover = e.summary()
	}
	for key, value := range e.maskedSlots().All() {
		state.Slots[key] = wire.Slot{Value: lang.JSON{Value: value}, Status: e.s.SlotInfo[key].Status}
	}
	var keys []string
	for key := range e.s.Masked.All() {
		keys = append(keys, key)
	}
	room := maxStateBytes - e.s.SlotBytes
	for _, key := range slices.Backward(keys) {
		r := lang.Field[*lang.Dict](e.s.Masked, key)
		result := wire.ToolResult{
			OK: lang.Field[bool](r, "ok"), Status: wire.Status(lang.Field[int64](r, "status")),
			Unknown: lang.Field[bool](r, "unknown"), Truncated: lang.Field[bool](r, "truncated"), Recorded: lang.Field[bool](r, "recorded"),
		}
		if data := lang.Field[lang.Value](r, "data"); data != nil {
			raw, _ := json.Marshal(lang.JSON{Value: e.secrets().Value(data)}) // a JSON value
			if len(raw) <= room {
				result.Data, room = json.RawMessage(raw), room-len(raw)
			} else {
				result.Truncated = true
			}
		}
		if text := lang.Field[string](r, "error"); text != "" {
			result.Error = &text
		}
		state.Results[key] = result
	}
	//workflowcheck:ignore map to map
	for claim, once := range e.s.Once {
		t := e.book.Tool(cmp.Or(once.Tool, claim)) // nil for an undo
		stands := once.Result.OK && !once.Result.Elsewhere && !once.Undone && t != nil && !t.ReadOnly()
		state.RunOnce[claim] = wire.OnceCall{Point: once.Point, Stands: stands, Undone: once.Undone}
	}
	// An operator knows a tool's latest call by the tool's id, whatever its once_per value.
	for _, t := range e.book.Tools {
		if keys := e.onceKeys(t.ID); t.OncePer != nil && len(keys) > 0 {
			state.RunOnce[t.ID] = state.RunOnce[keys[len(keys)-1]]
			delete(state.RunOnce, keys[len(keys)-1])
		}
	}
	return state
}

// Result sums up the session.
func (e *Engine) Result() wire.Result {
	result := wire.Result{
		Outcome: string(e.s.Outcome), Checkpoint: string(e.s.Entry.At),
		Slots: map[string]any{}, Turns: e.s.Turns, Failures: e.Failures(),
	}
	for key, value := range e.maskedSlots().All() {
		result.Slots[key] = lang.JSON{Value: value}
	}
	return result
}
