package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/dialog"
)

// Each background pipeline has a coroutine and an engine of its own. When it is over it
// takes a place in the inbox, so the loop still makes every change to the session's state.

func (s *session) jobs() []*dialog.Job {
	if e := s.dialog(); e != nil {
		return e.Jobs()
	}
	return nil
}

// nextJob returns a job to begin. A run that is long overdue leaves new ones to the next run.
func (s *session) nextJob() *dialog.Job {
	for _, j := range s.jobs() {
		if !slices.Contains(s.begun, j) && s.dialog().MayBegin(j) && (s.ended() || s.retraces(j) || !s.overdue() || s.cancelled()) {
			return j
		}
	}
	return nil
}

func (s *session) beginJob(j *dialog.Job) {
	e := s.dialog()
	point := wire.Point{Input: j.TurnID(), RunID: s.runID(), TaskStarted: s.task(), Version: j.State.Journal.Version}
	s.begun = append(s.begun, j)
	s.working++
	workflow.Go(s.ctx, func(ctx workflow.Context) {
		e.Work(j, s.watched(effects{s, &strand{ctx: ctx, point: point, job: j}}))
		s.working--
		s.inbox.addLanding(&ticket{input: wire.Input{ID: j.TurnID()}, lands: true, received: s.clock.Now()})
	})
}

// land handles the ticket of a job. After a reset there may be no such job, or it may have more to do.
func (s *session) land(t *ticket) {
	i := slices.IndexFunc(s.jobs(), func(j *dialog.Job) bool { return j.TurnID() == t.input.ID })
	if i < 0 || !s.dialog().MayBegin(s.jobs()[i]) {
		s.inbox.skip()
		return
	}
	j := s.jobs()[i]
	s.await(j.Done)
	s.mark(t)
	s.handled++
	s.takeUp(t)
	s.begun = slices.DeleteFunc(s.begun, func(begun *dialog.Job) bool { return begun == j })
	s.finish(s.turn(t.input, func() wire.Turn {
		if t.earlier != nil && t.earlier.Ended {
			s.endAsBefore()
		}
		s.current.Ended = s.ended()
		return s.dialog().Land(j)
	}))
}

// jobsHoldRun reports whether a job cannot be carried to the next run.
func (s *session) jobsHoldRun() bool {
	return len(s.begun) > 0 || slices.ContainsFunc(s.jobs(), s.retraces)
}

// retraces reports whether the abandoned run may have made a job's calls.
func (s *session) retraces(j *dialog.Job) bool {
	return s.again != nil && (!s.again.done || j.Last() || slices.Contains(s.again.jobs, j))
}

// letJobsCatchUp has them take their recorded answers, which would otherwise look like calls that came later.
func (s *session) letJobsCatchUp() {
	if s.isRetracing() {
		s.await(func() bool { return s.nextJob() == nil })
	}
}

// stopJobs waits for the jobs of a run that has been reset. They send nothing more.
func (s *session) stopJobs() {
	s.engine, s.begun = nil, nil
	s.await(func() bool { return s.working == 0 })
}
