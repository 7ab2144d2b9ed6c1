package journal

import (
	"slices"

	"github.com/offstage/offstage/client/wire"
)

// Past maxFailures, the earliest ones and the latest are kept.
const maxFailures = 100

// Failures are the ways in which the caller has been let down so far, oldest first.
type Failures []failure

type failure struct {
	// Key says what later success would mend it.
	Key string `json:"key"`
	wire.Failure
}

// Add records a failure in place of an earlier one with the same key.
func (fs *Failures) Add(key string, f wire.Failure) {
	fs.Mend(key)
	*fs = append((*fs)[:min(len(*fs), maxFailures-1)], failure{key, f})
}

// Mend forgets the failure with that key, if there is one.
func (fs *Failures) Mend(key string) {
	*fs = slices.DeleteFunc(*fs, func(f failure) bool { return f.Key == key })
}

// Has reports whether a failure with that key stands.
func (fs Failures) Has(key string) bool {
	return slices.ContainsFunc(fs, func(f failure) bool { return f.Key == key })
}

// List returns them as the wire has them.
func (fs Failures) List() []wire.Failure {
	var out []wire.Failure
	for _, f := range fs {
		out = append(out, f.Failure)
	}
	return out
}

// Forget drops the failures that someone has settled.
func (fs *Failures) Forget(settled func(wire.Failure) bool) {
	*fs = slices.DeleteFunc(*fs, func(f failure) bool { return settled(f.Failure) })
}
