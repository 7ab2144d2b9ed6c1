package agent

import (
	"errors"
	"slices"
	"time"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/playbook"
)

const (
	// historyMessages bounds, with the transcript's own budget, how much of the
	// conversation each of the root's model calls carries.
	historyMessages = 40
	// runFailure is the key of the failure that the next answer mends.
	runFailure = "run"
)

var errNoAccess = errors.New("the access check does not let this caller in")

// hear starts a run, or keeps the words for after the approval that waits.
func (e *Engine) hear(in wire.Input) {
	if e.s.Ended {
		return
	}
	if e.fx.Revised(0) {
		e.turn.Revised = true
		return
	}
	e.heard = true
	e.hearLanguage(in)
	e.s.Turns++
	e.recordUtterance(wire.Event{Role: wire.RoleUser, Text: in.Text, Language: in.Language})
	if e.approval() != nil {
		e.hold(in)
	} else {
		e.revisable, e.settle = true, time.Duration(in.SettleMS)*time.Millisecond
		e.begin(in.Text)
	}
	e.advance()
}

// advance works until there is nothing left to do, or a decision is needed.
func (e *Engine) advance() {
	for e.approval() == nil {
		switch r := e.s.Run; {
		case r == nil && len(e.s.Held) == 0:
			return
		case r == nil:
			message := e.held()
			e.s.Held = nil
			e.begin(message)
		case len(r.top().Pending) > 0:
			e.serve(r.top())
		default:
			e.think(r.top())
		}
	}
}

func (e *Engine) begin(message string) {
	var messages []model.Message
	for _, m := range e.s.Messages[max(0, len(e.s.Messages)-historyMessages):] {
		messages = append(messages, model.Message{Role: model.Role(m.Role), Content: e.earlierWords(m.Content)})
	}
	e.s.Add(wire.RoleUser, message)
	e.s.Runs++
	r := &run{Context: e.context(), Rounds: map[string]int{}, ByAgent: map[string]int{}, Asked: map[string]*reply{}}
	e.s.Run = r

	changes, err := e.fire(playbook.OnRunStart, plugin.Event{})
	if err != nil {
		e.abort(err)
		return
	}
	e.runFor(changes.Run)
	root := e.agents.Graph.Node
	if len(e.visible([]string{root})) == 0 {
		e.abort(errNoAccess)
		return
	}
	e.enter(root, append(messages, model.Message{Role: model.RoleUser, Content: message}))
}

// finish ends the run with the root's answer.
func (e *Engine) finish(answer string) {
	if _, err := e.fire(playbook.OnRunEnd, e.s.Run.summary()); err != nil {
		e.abort(err)
		return
	}
	e.s.Run = nil
	e.s.Failures.Mend(runFailure)
	e.say(answer)
}

// abort ends the run with no answer. The session goes on.
func (e *Engine) abort(cause error) {
	event := e.s.Run.summary()
	event.Error = e.Mask(cause.Error())
	e.degrade("agent", "%s", event.Error)
	_, _ = e.fire(playbook.OnRunError, event) // the first error is the one to keep
	e.s.Run, e.turn.Error = nil, event.Error
	if errors.Is(cause, errNoAccess) {
		e.sayInstead(e.agents.Lines.Refusal, e.builtIn().Refusal)
		return
	}
	e.s.Failures.Add(runFailure, wire.Failure{Message: "the caller got no answer: " + event.Error, Point: e.fx.Point()})
	e.sayInstead(e.agents.Lines.Failure, e.builtIn().Failure)
}

func (r *run) summary() plugin.Event { return plugin.Event{Route: r.Route, ToolCalls: r.Calls} }

func (e *Engine) say(text string) {
	text = e.spoken(text)
	e.s.Add(wire.RoleAssistant, text)
	e.recordUtterance(wire.Event{Role: wire.RoleAssistant, Text: text})
	e.s.Yield(text, e.s.Journal.Version)
	e.turn.Say = append(e.turn.Say, text)
}

// overtaken drops the run if a revision of its utterance has come, or comes
// before that utterance is hold old.
func (e *Engine) overtaken(hold time.Duration) bool {
	if !e.revisable || !e.fx.Revised(hold) {
		return false
	}
	e.s.Run, e.turn.Revised = nil, true
	e.s.Turns--
	e.s.Messages = e.s.Messages[:len(e.s.Messages)-1]
	return true
}

// fire runs a point's hooks. With none, nothing changes and nothing is asked of Effects.
func (e *Engine) fire(point playbook.HookPoint, event plugin.Event) (plugin.Changes, error) {
	event.Point, event.Run = point, e.s.Run.Context
	hooks := e.agents.HooksAt(point)
	if len(hooks) == 0 {
		return plugin.Changes{Run: event.Run, Result: event.Result}, nil
	}
	return e.fx.Fire(plugin.Firing{Hooks: hooks, Event: event})
}

// visible returns ids without the protected nodes that this run may not use.
func (e *Engine) visible(ids []string) []string {
	protected := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !e.book.Node(id).Protected })
	if len(protected) == 0 {
		return ids
	}
	allowed, err := e.fx.Allow(plugin.Access{Run: e.s.Run.Context, Nodes: protected})
	if err != nil {
		e.degrade("access", "%v", err)
	}
	return slices.DeleteFunc(ids, func(id string) bool { return e.book.Node(id).Protected && !slices.Contains(allowed, id) })
}
