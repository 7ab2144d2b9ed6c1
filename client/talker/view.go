package talker

import (
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
)

// view reads a session's speech view.
type view struct{ wire.Speech }

// index returns an input's place among the recent ones, or -1.
func (v view) index(id string) int {
	return slices.IndexFunc(v.Recent, func(r wire.Received) bool { return r.ID == id })
}

func (v view) find(id string) (wire.Received, bool) {
	if i := v.index(id); i >= 0 {
		return v.Recent[i], true
	}
	return wire.Received{}, false
}

func (v view) has(id string) bool {
	_, ok := v.find(id)
	return ok
}

// lastTurn is the input that holds the caller's latest words, or the opening.
func (v view) lastTurn() wire.Received {
	for _, r := range slices.Backward(v.Recent) {
		if r.Kind == wire.KindUtterance || r.Kind == wire.KindApproval {
			return r
		}
	}
	return wire.Received{ID: wire.OpeningID, Kind: wire.KindStart, Waiting: v.Phase == wire.PhaseWorking}
}

// lastWords returns the caller's latest words.
func (v view) lastWords() string {
	for _, m := range slices.Backward(v.Messages) {
		if m.Role == wire.RoleUser {
			return m.Content
		}
	}
	return ""
}

// lastReply returns the latest thing said since the caller's latest words.
func (v view) lastReply() (text string) {
	for _, r := range v.Recent {
		if r.Kind != wire.KindNote {
			text = r.Text
		}
	}
	return text
}

// reportID is the id of the spoke input for the whole reply to an input. The
// session takes only the first, however many requests were answered.
func reportID(input string) string {
	const suffix = ":spoke"
	// Half a character would grow in JSON, and take the id over its limit.
	return strings.ToValidUTF8(input[max(0, len(input)+len(suffix)-wire.MaxIDBytes):], "") + suffix
}
