package scenario

import (
	"iter"
	"slices"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/engine/tool"
)

// arrival is an input, or a job that is over.
type arrival struct {
	step
	job *dialog.Job
}

// memoryJob is a background pipeline's coroutine, and its Effects.
type memoryJob struct {
	*memory
	job *dialog.Job
	// resume runs it until it waits for an answer that is due, or ends.
	resume func() (due time.Time, waits bool)
	stop   func()
	yield  func(due time.Time) bool
	due    time.Time
	over   bool
}

// Sleep takes no time, as on a server.
func (*memoryJob) Sleep(time.Duration) {}

func (j *memoryJob) CallTool(call tool.Call) tool.Result {
	r, due := j.send(call)
	if due.After(j.now) {
		j.yield(due)
	}
	return r
}

func (m *memory) dialog() *dialog.Engine {
	e, _ := m.engine.Engine.(*dialog.Engine)
	return e
}

// send makes a call, and says when its answer is due.
func (m *memory) send(call tool.Call) (tool.Result, time.Time) {
	m.delay = 0
	r := m.share(call, func(call tool.Call) tool.Result {
		return m.claims.send(call, m.now, func() tool.Result { return m.runner.Run(m.ctx, call, m.Session()) })
	})
	return r, m.now.Add(m.delay)
}

func (m *memory) CallTool(call tool.Call) tool.Result {
	id, drop := m.interruption(false)
	r := tool.Dropped(false)
	if !drop {
		var due time.Time
		r, due = m.send(call)
		for id, drop = m.interruption(true); m.now.Before(due) && m.ctx.Err() == nil; id, drop = m.interruption(true) {
			if drop {
				r = tool.Dropped(true)
				break
			}
			m.tick(due)
		}
	}
	r.Interrupt = id
	return r
}

func (m *memory) interruption(sent bool) (id string, drop bool) {
	if m.dialog() == nil {
		return "", false
	}
	var waiting []wire.Input
	for _, a := range m.inbox {
		waiting = append(waiting, a.input)
	}
	return m.dialog().Interruption(waiting, sent)
}

// work lets one job go on, and reports whether any could.
func (m *memory) work() bool {
	if e := m.dialog(); e != nil {
		for _, job := range e.Jobs() {
			if e.MayBegin(job) && !slices.ContainsFunc(m.jobs, func(j *memoryJob) bool { return j.job == job }) {
				j := &memoryJob{memory: m, job: job}
				j.resume, j.stop = iter.Pull(func(yield func(time.Time) bool) {
					j.yield = yield
					e.Work(job, j)
				})
				m.jobs = append(m.jobs, j)
			}
		}
	}
	i := slices.IndexFunc(m.jobs, func(j *memoryJob) bool { return !j.over && !j.due.After(m.now) })
	if i < 0 {
		return false
	}
	j := m.jobs[i]
	due, waits := j.resume()
	if j.due, j.over = due, !waits; j.over {
		m.inbox = append(m.inbox, arrival{job: j.job})
	}
	return true
}

// tick lets the next thing happen outside the engine: a job goes on, an input
// arrives, or time passes, though not beyond limit unless that is zero.
func (m *memory) tick(limit time.Time) {
	switch {
	case m.work():
		return
	case m.now.Before(m.until):
		limit = earlier(limit, m.until)
	case len(m.steps) > 0 && !m.steps[0].callAgain:
		step := m.steps[0]
		if m.steps, m.until = m.steps[1:], m.now.Add(step.wait); step.wait == 0 && !m.applied[step.input.ID] && !m.closed {
			m.applied[step.input.ID], m.inbox = true, append(m.inbox, arrival{step: step})
		}
		return
	}
	for _, j := range m.jobs {
		if !j.over {
			limit = earlier(limit, j.due)
		}
	}
	m.now = limit
}

func earlier(limit, at time.Time) time.Time {
	if limit.IsZero() || at.Before(limit) {
		return at
	}
	return limit
}
