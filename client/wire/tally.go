package wire

import (
	"slices"
	"time"
)

// MemoTally is the key of a session's Tally in its memo.
const MemoTally = "offstage"

// maxTallied bounds the checkpoints and the tools of a Tally, which is listed with its session.
const maxTallied = 200

// Tally sums a call up in names, statuses and timings, so that a report needs only Temporal's list.
// It is stored in the clear, and its JSON names are permanent.
type Tally struct {
	// Began is when the call did. Temporal starts the clock again at a reset.
	Began time.Time `json:"began,omitzero"`

	Playbook   string  `json:"playbook,omitempty"`
	Version    string  `json:"version,omitempty"`
	Outcome    Outcome `json:"outcome,omitempty"`
	Checkpoint string  `json:"checkpoint,omitempty"`
	// Reached names each checkpoint that the call entered, once.
	Reached []string             `json:"reached,omitempty"`
	Tools   map[string]ToolTally `json:"tools,omitempty"`
}

// ToolTally counts the attempts at one tool. Unknown ones are not among the Failed.
type ToolTally struct {
	Attempts int `json:"attempts"`
	Failed   int `json:"failed,omitempty"`
	Unknown  int `json:"unknown,omitempty"`
	// MS counts those that were sent by how long they took, to two significant digits.
	MS map[int64]int `json:"ms,omitempty"`
}

// Enter notes a move to a checkpoint.
func (t *Tally) Enter(checkpoint string) {
	if len(t.Reached) < maxTallied && !slices.Contains(t.Reached, checkpoint) {
		t.Reached = append(t.Reached, checkpoint)
	}
}

// Count notes an attempt. One that was not sent has no time.
func (t *Tally) Count(use ToolUse, sent bool) {
	tool, known := t.Tools[use.Name]
	if !known && len(t.Tools) == maxTallied {
		return
	}
	if tool.Attempts++; use.Unknown {
		tool.Unknown++
	} else if !use.OK {
		tool.Failed++
	}
	if tool.MS == nil {
		tool.MS = map[int64]int{}
	}
	if sent {
		unit := int64(1)
		for use.MS/unit >= 100 {
			unit *= 10
		}
		tool.MS[(use.MS+unit/2)/unit*unit]++
	}
	if t.Tools == nil {
		t.Tools = map[string]ToolTally{}
	}
	t.Tools[use.Name] = tool
}
