package tool

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// impersonal matches the causes that say nothing of a caller.
var impersonal = regexp.MustCompile(strings.Join([]string{
	`no answer within [0-9.]+[a-zµ]+([0-9.]+[ms])*`, `connection refused`, `connection reset`, `no such host`, `network is unreachable`, `i/o timeout`,
	`the connection was lost`, `failed to verify certificate`, `its backend is overloaded`, `the worker stopped during the call`,
	`the worker was out of touch with Temporal`, `this worker has no function`, `no worker took it`, `\bpanic\b`,
}, "|"))

// Brief says how a call failed in words that may be stored or logged in the clear.
// Its Error may quote a value, or be whatever a user's function wrote.
func (r Result) Brief() string {
	cause := impersonal.FindString(r.Error)
	if r.Status != 0 {
		cause = fmt.Sprint("HTTP ", r.Status)
	}
	switch {
	case r.OK:
		return ""
	case r.Unknown:
		return strings.TrimSuffix(unknownPrefix+cause, ": ")
	case r.Unsent:
		return strings.TrimSuffix("not sent: "+cause, ": ")
	}
	return cmp.Or(cause, "failed")
}
