package activities

import (
	"errors"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/internal/secret/seal"
)

// Fault is an error in the result of an activity that has itself succeeded.
type Fault struct {
	// Error is set if there is one. Its words are in Cause, unless the first release stored it.
	Error string           `json:"error,omitempty"`
	Cause seal.Box[string] `json:"cause,omitempty"`
}

func newFault(keys *seal.Keys, err error, secrets *secret.Set) Fault {
	if err == nil {
		return Fault{}
	}
	return Fault{Error: "failed", Cause: seal.Showable(keys, errorText(err, secrets), seal.Label{Field: "error"})}
}

// Err returns the error, if any. open opens its words.
func (f Fault) Err(open func(seal.Box[string]) string) error {
	switch {
	case len(f.Cause) > 0:
		return errors.New(open(f.Cause))
	case f.Error != "":
		return errors.New(f.Error)
	}
	return nil
}

// errorText masks and bounds an error's words. It is empty for nil.
func errorText(err error, secrets *secret.Set) string {
	if err == nil {
		return ""
	}
	return tool.Clip(secrets.Text(err.Error()), 1<<10)
}
