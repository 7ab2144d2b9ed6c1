package activities

import (
	"sync"
	"time"

	"github.com/offstage/offstage/internal/tool"
	"github.com/offstage/offstage/playbook"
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
		f.result, f.err = send()
		f.expiry = time.AfterFunc(uncollected, func() { fs.byDispatch.CompareAndDelete(dispatch, f) })
		close(f.done)
	}()
	return f
}

// drop forgets a flight that is done.
func (fs *flights) drop(f *flight) {
	f.expiry.Stop()
	fs.byDispatch.CompareAndDelete(f.dispatch, f)
}

// pace remembers about how long each tool takes, so that speech does not wait
// even briefly for one that is known to be slow.
type pace struct{ byTool sync.Map }

func paceKey(t *playbook.Tool) [2]string { return [2]string{t.ID, t.Server + t.URL.Source()} }

func (p *pace) usual(t *playbook.Tool) time.Duration {
	usual, _ := p.byTool.Load(paceKey(t))
	d, _ := usual.(time.Duration)
	return d
}

func (p *pace) note(t *playbook.Tool, took time.Duration) {
	p.byTool.Store(paceKey(t), (p.usual(t)+took)/2)
}
