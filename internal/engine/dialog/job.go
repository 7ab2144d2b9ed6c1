package dialog

import (
	"maps"
	"slices"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

const (
	// maxJobs bounds the state. Past it, the call waits for a background pipeline as for any other.
	maxJobs = 32
	// maxJobWait is the longest wait before a retry that no caller is waiting for.
	maxJobWait = 2 * time.Minute
)

// Job is one run of a pipeline in the background. It works on a copy of the state, so
// nothing that the caller says changes its requests, and it changes nothing until Land.
// One that has not begun is carried from run to run, so its JSON names are permanent.
type Job struct {
	// ID is the entry's, or the handler's run's.
	ID       string     `json:"id"`
	Pipeline string     `json:"pipeline"`
	Cause    jobCause   `json:"cause"`
	From     progress   `json:"from,omitzero"`
	Event    *lang.Dict `json:"event,omitempty"`
	// State is the session's when the job was made.
	State *State `json:"state"`
	// Relays counts the jobs that led to this one, each by landing, with no input between them.
	Relays int `json:"relays,omitempty"`
	// Overtaken means that a later run of its pipeline has landed.
	Overtaken bool `json:"overtaken,omitempty"`

	// worked is the engine that ran it, once it is over.
	worked *Engine
	end    pipelineEnd
}

type jobCause string

const (
	forCheckpoint jobCause = "checkpoint"
	// forInterrupt is what an interrupt left of a checkpoint's pipeline.
	forInterrupt jobCause = "interrupt"
	forHandler   jobCause = "handler"
	forExpiry    jobCause = "expiry"
	forEnd       jobCause = "end"
)

// TurnID is the id of the Turn in which the job lands.
func (j *Job) TurnID() string { return "background:" + j.ID }

// Last reports whether it is the session.end handler's.
func (j *Job) Last() bool { return j.Cause == forEnd }

// Done reports whether it is ready to Land.
func (j *Job) Done() bool { return j.worked != nil }

// Jobs lists those that have not landed, oldest first. Callers must not change the list.
func (e *Engine) Jobs() []*Job { return e.s.Jobs }

// MayBegin reports whether a job has no other to wait for. Two that share a write take
// turns, so the backend gets them in order and the second knows what the first has sent.
func (e *Engine) MayBegin(j *Job) bool {
	steps := e.book.Pipeline(j.Pipeline).Steps
	shared := func(s playbook.Step) bool {
		return !lookUp(e.book.Tool(s.Tool)) && slices.ContainsFunc(steps, func(own playbook.Step) bool { return own.Tool == s.Tool })
	}
	return !slices.ContainsFunc(e.s.Jobs[:slices.Index(e.s.Jobs, j)], func(earlier *Job) bool {
		return slices.ContainsFunc(e.book.Pipeline(earlier.Pipeline).Steps, shared)
	})
}

// Work runs a job to its end. It changes nothing in e, which may be given inputs while fx blocks.
func (e *Engine) Work(j *Job, fx Effects) {
	w := Resume(e.book, fx, e.version, j.State.fork())
	w.job, w.event, w.expiring = j, j.Event, j.Cause == forExpiry
	j.end = w.runPipeline(e.book.Pipeline(j.Pipeline), j.ID, j.From)
	j.worked = w
}

// fork copies what a pipeline can change, and shares the rest.
func (s *State) fork() *State {
	f := *s
	f.Journal, f.Jobs, f.Detour, f.Listings = journal.Journal{Version: s.Journal.Version}, nil, nil, nil
	f.Env, f.EnvWritten = s.Env.Clone(), maps.Clone(s.EnvWritten)
	f.Slots, f.SlotInfo = s.Slots.Clone(), maps.Clone(s.SlotInfo)
	f.Results, f.Masked, f.Once, f.Runs = s.Results.Clone(), s.Masked.Clone(), maps.Clone(s.Once), maps.Clone(s.Runs)
	f.Secrets, f.Numerals, f.Messages = slices.Clone(s.Secrets), slices.Clone(s.Numerals), slices.Clone(s.Messages)
	f.Expiries, f.Failures = slices.Clone(s.Expiries), slices.Clone(s.Failures)
	return &f
}

func (e *Engine) inBackground(p *playbook.Pipeline) bool {
	return p.Background && len(e.s.Jobs) < maxJobs
}

func (e *Engine) startJob(p *playbook.Pipeline, id string, cause jobCause, from progress) {
	e.record(wire.Event{Type: wire.EventBackground, Name: p.ID, Kind: wire.BackgroundStarted})
	e.s.Jobs = append(e.s.Jobs, &Job{ID: id, Pipeline: p.ID, Cause: cause, From: from, Event: e.event, Relays: e.relays, State: e.s.fork()})
	if cause == forCheckpoint || cause == forInterrupt {
		e.s.Entry.Pipeline, e.s.Entry.Job = pipelineBackground, id
		e.removeResult(pipelineKey)
	}
}

// startEndHandler runs the session.end handler once the call is over and has nothing more to learn.
func (e *Engine) startEndHandler() {
	if !e.s.Ended || len(e.s.Jobs) > 0 {
		return
	}
	h := e.handler(func(h *playbook.Handler) bool { return h.On == playbook.SessionEnd })
	if h != nil && e.s.Runs[playbook.SessionEnd] == 0 {
		e.event = handlerEvent("end", nil)
		e.startJob(e.book.Pipeline(h.Pipeline), e.nextID(playbook.SessionEnd), forEnd, progress{})
		e.event = nil
	}
}

// retryWait is the pause before a retry, counting from 0, and whether it is one that can be waited out.
func (e *Engine) retryWait(retry int, asked time.Duration) (time.Duration, bool) {
	switch {
	case asked > 0:
		return asked, asked <= maxRetryAfter || e.job != nil && asked <= maxJobWait
	case e.job != nil:
		return min(250*time.Millisecond<<retry, maxJobWait), true
	}
	return backoff(retry), true
}
