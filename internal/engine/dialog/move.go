package dialog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

const maxPath = 200

// errorContext is the slot that names the step on which a pipeline failed.
const errorContext = "error_context"

// move goes to a checkpoint, gives up any detour, and does the work of entering.
func (e *Engine) move(to playbook.Ref, rule, by string) {
	e.s.Detour = nil
	e.advance(to, rule, by)
	e.enter()
}

// moveOrRestart is move for rules and interrupts, which do not run on_enter
// again when they lead to where the call already is.
func (e *Engine) moveOrRestart(to playbook.Ref, rule, by string) {
	if to == e.s.Entry.At {
		e.advance(to, rule, by)
		return
	}
	e.move(to, rule, by)
}

// advance begins a new entry.
func (e *Engine) advance(to playbook.Ref, rule, by string) {
	from := e.s.Entry.At
	if from != "" && e.held() != nil && (e.s.Detour == nil || e.s.Detour.ID != e.s.Entry.ID) {
		e.degrade("tool", fmt.Sprintf("%s was never sent: the call left %s first", e.held().ID, from))
	}
	if from != "" {
		e.s.Completed[from] = true
	}
	e.s.Entry = entry{At: to, ID: e.nextID(string(to))}
	e.s.Path = journal.AppendRecent(e.s.Path, string(to), maxPath)
	e.record(wire.Event{Type: wire.EventAdvance, FromCheckpoint: string(from), ToCheckpoint: string(to), Rule: rule, By: by})
}

// nextID counts one more run of a checkpoint or handler, and names it.
func (e *Engine) nextID(name string) string {
	e.s.Runs[name]++
	e.session = nil
	return fmt.Sprintf("%s#%d", name, e.s.Runs[name])
}

func (e *Engine) enter() {
	here := e.checkpoint()
	e.s.Entry.Entering = true
	e.runOnEnter(here.OnEnter, e.s.Entry.ID, 0)
	e.s.Entry.Entering = false
	if here.Terminal {
		e.s.Expiries = nil
		e.failHeld()
		e.sayLine(e.renderLine())
		e.end(wire.Outcome(here.Outcome))
		e.s.Action = e.action()
	}
}

// runOnEnter calls a checkpoint's on_enter tools, beginning with ids[from].
func (e *Engine) runOnEnter(ids []string, entryID string, from int) {
	for i := from; i < len(ids); i++ {
		s := step{tool: e.book.Tool(ids[i]), id: fmt.Sprintf("%s/on_enter/%d", entryID, i)}
		if e.mustWait(s.tool) {
			e.s.Entry.Held = append(e.s.Entry.Held, i)
			continue
		}
		if i+1 < len(ids) {
			s.onward = func(copied *Engine) { copied.runOnEnter(ids, entryID, i) }
		}
		if !slices.ContainsFunc(ids[i:], func(id string) bool { return !lookUp(e.book.Tool(id)) }) {
			s.yields = yieldsIfLookUp
		}
		var run toolRun
		a := e.callTool(&run, s)
		if e.land(&run); a.Dropped {
			return
		}
		e.trackOnEnter(s, a)
	}
}

// leaveByRule says the checkpoint's lines, writes the rule's set values and
// follows it. line was rendered before this turn's slot writes.
func (e *Engine) leaveByRule(rule *playbook.Rule, line rendered, label, by string) {
	_, setsError := rule.Set.Get(errorContext)
	quiet := e.s.Entry.Pipeline == pipelineFailed || e.holdingPipeline() != nil || setsError && rule.Expr != nil
	if !quiet {
		e.sayLine(line)
	}
	e.writeSet(rule, by)
	lead := ""
	if !quiet {
		e.sayLine(e.renderSpoken("exit_say", e.checkpoint().ExitSay))
		lead = e.leadOnward()
	}
	switch {
	case e.leadsBack(rule):
		e.goBack()
		return
	case label == "auto":
		e.move(rule.To, label, by)
	default:
		e.moveOrRestart(rule.To, label, by)
	}
	e.s.Entry.Lead = lead
}

// leadOnward returns the checkpoint's then_say, after any that the call brought along in this same turn.
func (e *Engine) leadOnward() string {
	lead, own := "", e.renderSpoken("then_say", e.checkpoint().ThenSay)
	if own.err != nil {
		e.degrade("speech", own.err.Error())
	}
	if e.s.Entry.Turns == 0 {
		lead = e.s.Entry.Lead
	}
	return tool.Clip(strings.TrimSpace(lead+"\n"+own.text), maxLineBytes)
}

func (e *Engine) takeExprRule() bool {
	var scope *lang.Dict
	for _, rule := range e.checkpoint().Rules {
		if rule.Expr == nil {
			continue
		}
		if scope == nil {
			scope = e.ruleScope()
		}
		if !lang.Truthy(rule.Expr.Eval(scope)) {
			continue
		}
		if e.ready(rule) {
			line := e.renderLine()
			if e.alreadyAnswered(rule) {
				line = rendered{}
			}
			e.leaveByRule(rule, line, "expr:"+string(rule.To), byExpr)
			return true
		}
	}
	return false
}
