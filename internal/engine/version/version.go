// Package version holds every check of the engine version.
//
// A history must replay on every later build, so code that a session runs may
// not change what it asks for. Prefer to make new behaviour data, in the playbook's
// snapshot or in an activity's result. Where that cannot be, add a method here.
package version

import (
	"errors"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
)

// Version is the one that a run recorded when it began. Continue-as-new, and a
// reset to the first event, move a session on to Current.
type Version int

// Raise Current once for each release that needs it. A worker leaves a run with
// a higher version to a newer worker.
const (
	First   Version = 1
	Current Version = 2
)

// Takes reports whether a run knows an input's kind. One that was stored as
// malformed must still be so when a build that has since learned the kind replays it.
func (v Version) Takes(kind wire.Kind) bool {
	return slices.Contains([]wire.Kind{
		"utterance", "slots", "silence", "webhook", "timer", "spoke", "note", "summary", "approval", "end", "start",
	}, kind)
}

// WorkerJudgesQuick reports whether a tool's answer says if the tool is quick.
// Before, a session went by the time that the call took.
func (v Version) WorkerJudgesQuick() bool { return v >= 2 }

// KnowsSession reports whether a start's "session", and a later start's slots, are read.
func (v Version) KnowsSession() bool { return v >= 2 }

// RendersEveryLine reports whether a silence prompt is a template, and whether
// the mask of a secret is left out of a line.
func (v Version) RendersEveryLine() bool { return v >= 2 }

// GoesByWhatWasPlayed reports whether a line counts as said only if a cut reply holds all of
// it, a line that the caller talked over is dropped, and an ended session waits for any owed reply.
func (v Version) GoesByWhatWasPlayed() bool { return v >= 2 }

// SealsValues reports whether a call's masked request and answer are sealed, and the ids of chat inputs are salted.
func (v Version) SealsValues() bool { return v >= 2 }

// ListsFailedCalls reports whether a session that closes as Failed lists itself for attention.
func (v Version) ListsFailedCalls() bool { return v >= 2 }

// Tallies reports whether a session sums itself up in its memo.
func (v Version) Tallies() bool { return v >= 2 }

// CountsEscapes reports whether an input's \u escapes count in full toward its size.
func (v Version) CountsEscapes() bool { return v < 2 }

// UnknownHasStatus reports whether an unknown outcome with a status takes that
// status's branch, and is kept from the middleware's replay.
func (v Version) UnknownHasStatus() bool { return v >= 2 }

// CountsOnEnterFailures reports whether a failed on_enter write lets the caller down.
func (v Version) CountsOnEnterFailures() bool { return v >= 2 }

// LabelsFailures reports whether a failed call, and a session that closes as Failed, leave a marker for the UI.
func (v Version) LabelsFailures() bool { return v >= 2 }

// BlankIsMissing reports whether blank text fails to meet a rule's requires, or a required argument.
func (v Version) BlankIsMissing() bool { return v >= 2 }

// SaysNumbersAsWritten reports whether speech says 10.10 where a backend wrote that, and not 10.1.
func (v Version) SaysNumbersAsWritten() bool { return v >= 2 }

// StoresBeforeEveryWrite reports whether an idempotent write in the short lane follows a commit.
func (v Version) StoresBeforeEveryWrite() bool { return v >= 2 }

// HearsFromHolders reports whether a session has its writes announced, dispatches a
// lapsed one afresh, and records an answer that comes after it gave a call up.
func (v Version) HearsFromHolders() bool { return v >= 2 }

// ClockMoves reports whether "now" is the time of each turn. Before, it was the session's start.
func (v Version) ClockMoves() bool { return v >= 2 }

// BendsNothing reports whether a value that does not fit its slot is refused. Before, 49.99 became 49.
func (v Version) BendsNothing() bool { return v >= 2 }

// JudgesResults reports whether a call may have the Director judge its turn again.
func (v Version) JudgesResults() bool { return v >= 2 }

// ParseDecision is wire's, but for an older run the spellings that it has learned since still deny.
func (v Version) ParseDecision(text string) (d wire.Decision, known bool) {
	if v < 2 && slices.Contains([]string{"allow once", "allowed once", "allow for session", "allowed for this session"}, strings.ToLower(strings.TrimSpace(text))) {
		return wire.Deny, false
	}
	return wire.ParseDecision(text)
}

// CheckSessionID is wire's, but lets an older run keep an id that has since been reserved.
func (v Version) CheckSessionID(id string) error {
	if err := wire.CheckSessionID(id); v >= 2 || !errors.Is(err, wire.ErrReservedID) {
		return err
	}
	return nil
}

// TellsRepeats reports whether the stored result of a repeated run_once call says so, and whether
// any request that differs from the first fails. Before, only a write after a success did.
func (v Version) TellsRepeats() bool { return v >= 2 }

// RetracesAfterReset reports whether a playbook's run looks for a reset in each
// workflow task, and then goes by what the abandoned run did.
func (v Version) RetracesAfterReset() bool { return v >= 2 }

// ListensWhileWorking reports whether words are judged while a tool runs, and an interrupt cuts the work short.
func (v Version) ListensWhileWorking() bool { return v >= 2 }

// HeedsCorrections reports whether a verdict that changes a slot which it cannot write is kept from leading to a write.
func (v Version) HeedsCorrections() bool { return v >= 2 }

// StreamsAnswers reports whether the start of a root agent's answer may be released before the rest.
func (v Version) StreamsAnswers() bool { return v >= 2 }

// Foresees reports whether a speech loop may bring the Director's verdict after the words, and whether words that leave no doubt need none.
func (v Version) Foresees() bool { return v >= 2 }
