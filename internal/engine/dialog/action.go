package dialog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
)

// A summary is read out to a person, or shown on their screen.
const (
	maxSummaryBytes = 2 << 10
	maxSummaryItem  = 200
	summaryTurns    = 3
)

// action says how the call ends on the line, at a terminal checkpoint.
func (e *Engine) action() *wire.Action {
	here := e.checkpoint()
	if here.Transfer == nil && !here.Handover {
		return &wire.Action{Kind: wire.ActionHangup}
	}
	// With no destination the host chooses one, which serves the caller better than a hang-up.
	to, err := here.Transfer.RenderHeader(e.toolScope())
	if err != nil {
		e.degrade("speech", fmt.Sprintf("transfer of %s has no destination: %v", here.Ref, err))
	}
	return &wire.Action{Kind: wire.ActionTransfer, To: tool.Clip(e.secrets().Text(to), maxSummaryItem), Summary: e.summary()}
}

// summary tells a person who is calling, what they want and what has been done. It
// needs no model, so a transfer waits for nothing, and it holds nothing made up.
func (e *Engine) summary() string {
	var parts []string
	add := func(title string, items ...string) {
		for i, item := range items {
			items[i] = tool.Clip(strings.Join(strings.Fields(e.Mask(item)), " "), maxSummaryItem)
		}
		if text := strings.Join(items, "; "); text != "" {
			parts = append(parts, title+": "+strings.TrimRight(text, ".")+".")
		}
	}
	var said, failed, done []string
	for _, m := range e.s.Messages {
		if m.Role == wire.RoleUser {
			said = append(said, jsonText(e.Mask(m.Content)))
		}
	}
	for _, f := range e.Failures() {
		failed = append(failed, f.Message)
	}
	for key, result := range e.s.Masked.All() {
		if key != pipelineKey && lang.Field[bool](result, "ok") {
			done = append(done, key)
		}
	}
	slots := e.maskedSlots()
	slots.Delete(errorContext)
	add("Caller", e.s.Session.Caller)
	add("Went wrong", failed...)
	add("First said", said[:min(1, max(0, len(said)-summaryTurns))]...)
	add("Last said", said[max(0, len(said)-summaryTurns):]...)
	add("Known", slices.DeleteFunc(e.describeSlots(slots), masks.MatchString)...)
	add("Succeeded", done...)
	if n := len(e.s.Path); n > 0 {
		// A checkpoint that hands over or ends the call says less than the one before it.
		if here := e.checkpoint(); here.Terminal || here.Handover {
			n = max(1, n-1)
		}
		add("Reached", e.s.Path[n-1])
	}
	if told := strings.Join(strings.Fields(e.Mask(e.s.Summary)), " "); told != "" {
		parts = append(parts, "So far: "+tool.Clip(told, maxSummaryBytes/2))
	}
	return tool.Clip(masks.ReplaceAllStringFunc(strings.Join(parts, " "), func(mask string) string {
		return strings.TrimRight(mask, "*") + "(hidden)"
	}), maxSummaryBytes)
}
