package tool

import "errors"

// ErrInterrupted ends the Error of a Dropped result.
var ErrInterrupted = errors.New("the caller interrupted")

// Dropped is the result of a call that gave way to an interrupt. Only a look-up does so once it has been sent.
func Dropped(sent bool) Result {
	r := Unsent(ErrInterrupted)
	if sent {
		r = Result{Error: "abandoned: " + ErrInterrupted.Error()}
	}
	r.Dropped = true
	return r
}
