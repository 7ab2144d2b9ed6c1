package wire

import "strings"

// Decision is the Text of an approval input.
type Decision string

// The decisions.
const (
	AllowOnce Decision = "allow_once"
	// AllowForSession also allows that agent's later calls to that tool, whatever their arguments.
	AllowForSession Decision = "allow_for_session"
	Deny            Decision = "deny"
)

// ApprovalWaiting is the Kind of the approval event that asks for a Decision.
const ApprovalWaiting = "waiting"

// ParseDecision reads a decision or one of its other spellings, in any letter
// case. Any other text is not known, and denies.
func ParseDecision(text string) (d Decision, known bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "allow_once", "allow", "approve", "approved", "allow once", "allowed once":
		return AllowOnce, true
	case "allow_for_session", "allow for this session", "allow for session", "allowed for this session":
		return AllowForSession, true
	case "deny", "denied", "reject", "rejected":
		return Deny, true
	}
	return Deny, false
}
