package activities

import (
	"fmt"
	"sync"
	"time"

	"github.com/offstage/offstage/internal/tool"
)

// uncollected is how long an answer waits for an activity to collect it.
const uncollected = time.Minute

// flights lets a later activity for a call join the request that an earlier one
// started in this process. It is only a shortcut: no promise depends on it.
type flights struct{ byDispatch sync.Map }

type flight struct {
	dispatch string
	done     chan struct{}
	result   tool.Result
	err      error
	expiry   *time.Timer
}

// join returns the dispatch's flight, starting it with send if there is none.
func (fs *flights) join(dispatch string, send func() (tool.Result, error)) *flight {
	f := &flight{dispatch: dispatch, done: make(chan struct{})}
	if earlier, ok := fs.byDispatch.LoadOrStore(dispatch, f); ok {
		return earlier.(*flight)
	}
	go func() {
		defer func() {
			// The SDK does not guard this goroutine, and one call must not end the process.
			if p := recover(); p != nil {
				f.result = tool.Unknown(fmt.Errorf("the worker panicked with a %T", p))
			}
			f.expiry = time.AfterFunc(uncollected, func() { fs.byDispatch.CompareAndDelete(dispatch, f) })
			close(f.done)
		}()
		f.result, f.err = send()
	}()
	return f
}

// drop forgets a flight that is done.
func (fs *flights) drop(f *flight) {
	f.expiry.Stop()
	fs.byDispatch.CompareAndDelete(f.dispatch, f)
}
