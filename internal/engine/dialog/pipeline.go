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
}

// runPipeline runs the steps in order, and returns the route they gave, if any.
func (e *Engine) runPipeline(p *playbook.Pipeline, base string) (ok bool, route playbook.Ref) {
	var run toolRun
	var made []step
	inDoubt := false
	for i, ps := range p.Steps {
		s, end := e.pipelineStep(&run, p, base, i)
		if end.OK && !end.repeated {
			made = append(made, s)
		}
		if !end.stop {
			inDoubt = inDoubt || end.inDoubt && !end.OK && !s.tool.ReadOnly()
			continue
		}
		end.inDoubt = end.inDoubt || inDoubt
		if route = end.route; !end.OK {
			e.land(&run)
			e.pipelineFailed(p, ps.Tool, end, made)
			return false, route
		}
		break
	}
	e.land(&run)
	e.s.Failures.Mend("pipeline:" + p.ID)
	return true, route
}

func (e *Engine) pipelineStep(run *toolRun, p *playbook.Pipeline, base string, i int) (step, stepEnd) {
	s := step{tool: e.book.Tool(p.Steps[i].Tool), id: fmt.Sprintf("%s/%d", base, i)}
	if i+1 < len(p.Steps) {
		s.onward = func(copied *Engine) {
			for j := i; j < len(p.Steps); j++ {
				if _, end := copied.pipelineStep(&toolRun{}, p, base, j); end.stop {
					return
				}
			}
		}
	}
	end := e.runStep(run, s, p.Steps[i].On, fmt.Sprintf("%s/%d/", p.ID, i))
	s.per = end.per
	return s, end
}

func (e *Engine) runStep(run *toolRun, s step, on map[string]playbook.Branch, label string) stepEnd {
	var end stepEnd
	for ; ; s.attempt++ {
		if end.answer = e.callTool(run, s); end.skipped {
			return stepEnd{}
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
		if s.attempt >= branch.Retry.Times || end.RetryAfter > maxRetryAfter || spent || end.repeated {
			end.OK, end.stop, end.exhausted, end.route = false, true, true, branch.Retry.OnExhaust
			return end
		}
		if end.RetryAfter > 0 {
			e.fx.Sleep(end.RetryAfter)
		} else {
			e.fx.Sleep(backoff(s.attempt))
		}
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

func (e *Engine) pipelineFailed(p *playbook.Pipeline, id string, end stepEnd, made []step) {
	if end.exhausted {
		e.writeSlot(write{entity: playbook.Caller, name: errorContext, value: p.ID + ":" + id, status: wire.Confirmed, by: byTool})
	}
	// A status or a repeat that the author routes on is an answer, not a breakdown.
	if !strings.HasPrefix(end.on, "http_") && end.on != "repeat" {
		e.fail("pipeline:"+p.ID, id, fmt.Sprintf("pipeline %s stopped at %s: %s", p.ID, id, e.cause(end.answer)))
	}
	if !end.inDoubt {
		for _, s := range slices.Backward(made) {
			e.undo(s)
		}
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
