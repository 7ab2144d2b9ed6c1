package scenario

import (
	"fmt"
	"time"

	"github.com/offstage/offstage/internal/engine/tool"
)

// claims stands in, in memory, for what outlasts a session.
type claims struct {
	// spent is by once_per value. An engine asks for each only until it is spent, so whoever finds one here is a later session.
	spent  map[string]tool.Result
	tokens tool.Tokens
}

// send answers a call from an earlier session's claim, or else with run.
func (c *claims) send(call tool.Call, now time.Time, run func() tool.Result) tool.Result {
	once := call.Once
	if once == nil || once.Per == "" {
		return run()
	}
	if r, held := c.spent[once.Per]; held && !once.Undo {
		r.Recorded, r.Elsewhere, r.Final, r.MS = true, true, true, 0
		return r
	}
	if c.spent == nil {
		c.spent = map[string]tool.Result{}
	}
	r := run()
	switch {
	case once.Undo && (r.OK || r.Unknown):
		c.spent[once.Per] = tool.Undone(once.Tool)
	case !once.Undo && !r.Unsent && !r.Refused && !once.Expired(r):
		kept := r
		kept.Fingerprint, kept.SentAt = call.Fingerprint, now
		c.spent[once.Per] = kept
	}
	return r
}

// sessionID names a scenario's nth session, counting from 1.
func sessionID(first string, n int) string {
	if n == 1 {
		return first
	}
	return fmt.Sprint(first, "-", n)
}
