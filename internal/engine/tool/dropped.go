package tool

import "errors"

// ErrInterrupted ends the Error of a Dropped result.
var ErrInterrupted = errors.New("the caller interrupted")

// Dropped is the result of a call that gave way to an interrupt, before or after it was sent.
func Dropped(c Call, sent bool) Result {
	r := Unsent(ErrInterrupted)
	if sent && c.ReadOnly() {
		r = Result{Error: "abandoned: " + ErrInterrupted.Error()}
	} else if sent {
		r = Unknown(ErrInterrupted)
	}
	r.Dropped = true
	return r
}
