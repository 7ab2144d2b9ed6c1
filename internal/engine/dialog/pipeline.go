package dialog

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/playbook"
)

const (
	// maxRetryAfter is the longest wait that a backend may ask of a caller on the line.
	maxRetryAfter = 5 * time.Second
	undoAttempts  = 3
)

// stepEnd is how a pipeline's step ended, after its retries.
type stepEnd struct {
	answer
	// on names the branch taken; it is empty if there was none.
	on    string
	stop  bool
	route playbook.Ref
	// exhausted means that the step failed with nothing left to try.
	exhausted bool
	// inDoubt means that some attempt may have been acted on.
	inDoubt bool
	// attempt is the one that was dropped, if one was.
	attempt int
}

// progress is how far a pipeline has got. Its JSON names are permanent.
type progress struct {
	Step    int        `json:"step,omitempty"`
	Attempt int        `json:"attempt,omitempty"`
	Made    []madeCall `json:"made,omitempty"`
	// InDoubt means that a write may have been acted on, and Wrote that one has been tried.
	InDoubt bool `json:"in_doubt,omitempty"`
	Wrote   bool `json:"wrote,omitempty"`
	// Undo means that all that is left is to take back Made.
	Undo bool `json:"undo,omitempty"`
}

// madeCall is a step that succeeded.
type madeCall struct {
	Step int    `json:"step"`
	Per  string `json:"per,omitempty"`
}

// pipelineEnd is how a pipeline ended, and the route that its steps gave, if any.
type pipelineEnd struct {
	ok    bool
	route playbook.Ref
	// repeat means that route is a repeat branch's. Nothing was done, so no line may say that it was.
	repeat bool
	// interrupted is set if it gave way before its end.
	interrupted *progress
}

// runPipeline runs the steps in order.
func (e *Engine) runPipeline(p *playbook.Pipeline, base string, at progress) pipelineEnd {
	if at.Undo {
		e.undoAll(p, base, at)
		return pipelineEnd{}
	}
	var run toolRun
	var route playbook.Ref
	repeat := false
	for ; at.Step < len(p.Steps); at.Step, at.Attempt = at.Step+1, 0 {
		s, end := e.pipelineStep(&run, p, base, at)
		if end.OK && !end.repeated {
			at.Made = append(slices.Clip(at.Made), madeCall{at.Step, end.per})
		}
		at.InDoubt = at.InDoubt || end.inDoubt && !end.OK && (end.stop && !end.Dropped || !s.tool.ReadOnly())
		at.Wrote = at.Wrote || !s.tool.ReadOnly()
		if !end.stop {
			continue
		}
		if route, repeat = end.route, end.on == "repeat"; end.OK {
			break
		}
		if e.land(&run); end.Dropped {
			at.Attempt = end.attempt
			return pipelineEnd{interrupted: &at}
		}
		e.pipelineFailed(p, s.tool.ID, end)
		if !at.InDoubt {
			e.undoAll(p, base, at)
		}
		return pipelineEnd{route: route, repeat: repeat}
	}
	e.land(&run)
	e.s.Failures.Mend("pipeline:" + p.ID)
	return pipelineEnd{ok: true, route: route, repeat: repeat}
}

func (e *Engine) stepAt(p *playbook.Pipeline, base string, i int) step {
	return step{tool: e.book.Tool(p.Steps[i].Tool), id: fmt.Sprintf("%s/%d", base, i)}
}

func (e *Engine) pipelineStep(run *toolRun, p *playbook.Pipeline, base string, at progress) (step, stepEnd) {
	i := at.Step
	s := e.stepAt(p, base, i)
	// After a detour a checkpoint's pipeline starts again, and a handler's goes on in the background.
	if s.attempt, s.yields = at.Attempt, yieldsToDetours; at.Wrote && e.event == nil {
		s.yields = yieldsToExits
	}
	if i+1 < len(p.Steps) {
		s.onward = func(copied *Engine) {
			for j := i; j < len(p.Steps); j++ {
				if _, end := copied.pipelineStep(&toolRun{}, p, base, progress{Step: j}); end.stop {
					return
				}
			}
		}
	}
	return s, e.runStep(run, s, p.Steps[i].On, fmt.Sprintf("%s/%d/", p.ID, i))
}

func (e *Engine) runStep(run *toolRun, s step, on map[string]playbook.Branch, label string) stepEnd {
	var end stepEnd
	for {
		if end.answer = e.callTool(run, s); end.skipped {
			return stepEnd{}
		}
		if end.Dropped {
			end.stop, end.attempt = true, s.attempt
			return end
		}
		end.inDoubt = end.inDoubt || end.Unknown
		end.on = e.branchFor(on, end.answer)
		branch, routed := on[end.on]
		if routed {
			e.labelResult(s.tool.ID, label+end.on)
		}
		if branch.Retry == nil {
			end.route, end.exhausted = branch.To, end.on == "" && !end.OK
			end.stop = end.route != "" || end.exhausted
			return end
		}
		// A run_once call that has left would only give the same answer.
		s.per = end.per
		_, spent := e.s.Once[s.onceKey()]
		wait, bearable := e.retryWait(s.attempt, end.RetryAfter)
		if s.attempt >= branch.Retry.Times || !bearable || spent || end.repeated {
			end.OK, end.stop, end.exhausted, end.route = false, true, true, branch.Retry.OnExhaust
			return end
		}
		if s.attempt++; end.inDoubt && !s.tool.ReadOnly() && e.event == nil {
			s.yields = yieldsToExits
		}
		e.out = s
		e.fx.Sleep(wait)
		e.out = step{}
	}
}

// labelResult notes on a tool's latest result which branch it took.
func (e *Engine) labelResult(id, branch string) {
	events := e.s.Journal.Events
	for i, event := range slices.Backward(events) {
		if event.Type == wire.EventToolResult && event.Tool == id {
			events[i].Branch = branch
			return
		}
	}
}

// branchFor names the most specific branch that a step has for a.
func (e *Engine) branchFor(on map[string]playbook.Branch, a answer) string {
	// To go on from a repeat that failed would be to pass it off as a success.
	if repeat, ok := on["repeat"]; ok && a.repeated && (a.OK || repeat.To != "") {
		return "repeat"
	}
	var candidates []string
	switch status := fmt.Sprintf("http_%d", a.Status); {
	case a.OK:
		candidates = []string{"ok"}
	case !a.Unknown:
		candidates = []string{status, "failed"}
	case e.version.UnknownHasStatus():
		candidates = []string{status, "unknown", "failed"}
	default:
		candidates = []string{"unknown", "failed"}
	}
	for _, name := range candidates {
		if _, ok := on[name]; ok {
			return name
		}
	}
	return ""
}

func (e *Engine) pipelineFailed(p *playbook.Pipeline, id string, end stepEnd) {
	if end.exhausted {
		e.writeSlot(write{entity: playbook.Caller, name: errorContext, value: p.ID + ":" + id, status: wire.Confirmed, by: byTool})
	}
	// A status or a repeat that the author routes on is an answer, not a breakdown, if it leads the caller somewhere.
	unheard := e.job != nil && (end.route == "" || e.job.Last() || e.job.Cause == forInterrupt)
	if (unheard || !strings.HasPrefix(end.on, "http_")) && end.on != "repeat" {
		e.fail("pipeline:"+p.ID, id, fmt.Sprintf("pipeline %s stopped at %s: %s", p.ID, id, e.cause(end.answer)))
	}
}

func (e *Engine) undoAll(p *playbook.Pipeline, base string, at progress) {
	for _, made := range slices.Backward(at.Made) {
		s := e.stepAt(p, base, made.Step)
		s.per = made.Per
		e.undo(s)
	}
}

// undo calls the tool that takes back an ok call, if it has one.
func (e *Engine) undo(made step) {
	if made.tool.Compensate == "" {
		return
	}
	s := step{tool: e.book.Tool(made.tool.Compensate), id: made.id + "/undo"}
	if made.tool.RunOnce {
		s.undoes, s.per = made.tool.ID, made.per
	}
	var run toolRun
	a := e.callTool(&run, s)
	for !a.OK && !a.skipped && !a.repeated && (a.Unsent || s.tool.Idempotent) && s.attempt+1 < undoAttempts {
		e.fx.Sleep(backoff(s.attempt))
		s.attempt++
		a = e.callTool(&run, s)
	}
	e.land(&run)
	if a.skipped {
		return
	}
	// An undo in doubt may have happened, so the first call no longer counts as made.
	if a.OK || a.Unknown {
		e.cancelExpiry(made.tool.ID)
		if made.tool.StoreAs != "" {
			e.removeResult(made.tool.StoreAs)
		}
		if once, ok := e.s.Once[made.onceKey()]; ok {
			once.Undone = true
			e.s.Once[made.onceKey()] = once
		}
	}
	if !a.OK {
		message := fmt.Sprintf("%s could not undo %s: ", s.tool.ID, made.tool.ID)
		e.degrade("undo", message+a.Error)
		e.fail("undo:"+made.tool.ID, s.tool.ID, message+e.cause(a))
	}
}
