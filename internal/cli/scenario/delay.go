package scenario

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/playbook"
)

// An answer's delay is in the scenario's time, which only a wait makes pass. So the
// inputs up to that wait arrive while the tool runs, and no test is any slower for it.

func (r *reader) delay(d playbook.Data) time.Duration {
	seconds, err := strconv.ParseFloat(d.Text(), 64)
	if err != nil || !(seconds >= 0 && seconds <= 1e9) {
		r.report(d.Mistake("value", `"delay" must be a number of seconds`))
	}
	return playbook.Seconds(seconds).Duration()
}

// delaying has hold keep back each of a sender's answers that has a delay.
func (w *world) delaying(sender send.Sender, hold func(tool.Call, time.Duration)) send.Sender {
	return func(ctx context.Context, a send.Attempt) tool.Result {
		w.sending.Lock()
		r, withheld := w.withheld(ctx, a)
		if !withheld {
			r = sender(ctx, a)
		}
		delay := time.Duration(w.lastDelay.Swap(0))
		w.sending.Unlock()
		if timeout := a.Tool.Timeout.Duration(); delay > timeout {
			r, delay = tool.Unknown(fmt.Errorf("no answer within %v", timeout)), timeout
		}
		if delay > 0 {
			hold(a.Call, delay)
		}
		return r
	}
}

// held is the answers that a run on a server is keeping back.
type held struct {
	mu sync.Mutex
	// now is the time that has passed in the scenario.
	now     time.Duration
	answers []heldAnswer
	over    bool
}

type heldAnswer struct {
	tool, step string
	due        time.Duration
	release    chan struct{}
}

func (h *held) hold(call tool.Call, delay time.Duration) {
	release := make(chan struct{})
	h.mu.Lock()
	h.answers = append(h.answers, heldAnswer{call.Tool.ID, call.Step, h.now + delay, release})
	if h.over {
		h.release(len(h.answers) - 1)
	}
	h.mu.Unlock()
	<-release
}

// release lets an answer go. h.mu is held.
func (h *held) release(i int) {
	close(h.answers[i].release)
	h.answers = slices.Delete(h.answers, i, i+1)
}

func (h *held) list() []heldAnswer {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.answers)
}

// next returns how long it is until an answer is due, if any is held.
func (h *held) next() (wait time.Duration, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, a := range h.answers {
		if !ok || a.due-h.now < wait {
			wait, ok = a.due-h.now, true
		}
	}
	return wait, ok
}

// pass lets time go by, and gives the first answer that is then due.
func (h *held) pass(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.now += d
	if i := slices.IndexFunc(h.answers, func(a heldAnswer) bool { return a.due <= h.now }); i >= 0 {
		h.release(i)
	}
}

// abandon lets go of the latest answer of a tool, which the session no longer waits for.
func (h *held) abandon(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, a := range slices.Backward(h.answers) {
		if a.tool == id {
			h.release(i)
			return
		}
	}
}

func (h *held) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for h.over = true; len(h.answers) > 0; {
		h.release(0)
	}
}
