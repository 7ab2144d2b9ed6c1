package agent

import (
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
)

const denial = "[denied] The call was not approved, so it was not made. Do not try it again unless the user asks."

// approval returns the one that waits, or nil.
func (e *Engine) approval() *wire.Approval {
	if e.s.Run == nil {
		return nil
	}
	return e.s.Run.Approval
}

// needsApproval reports whether a person must decide. Only a person can send a
// call again that may have been carried out already.
func (e *Engine) needsApproval(req request) bool {
	return e.s.Failures.Has(req.key) || !e.book.Node(req.agent).Auto && !e.s.Grants[e.grant(req)]
}

// grant names what allow_for_session covers: this caller, agent and tool.
func (e *Engine) grant(req request) string {
	who := e.s.Run.Context
	return tool.Digest(who.Organization, who.User, who.Conversation, req.agent, req.tool.Server, req.tool.ID)
}

// await stops the run until decide.
func (e *Engine) await(req request) {
	a := &wire.Approval{
		ID: e.s.ask(req.key), Agent: req.agent, Tool: req.tool.ID, Arguments: lang.AppendJSON(nil, e.secrets().Value(req.shown)),
		Description: req.tool.Description, Provider: tool.Provider(req.tool), Server: req.tool.Server,
	}
	e.s.Run.Approval = a
	e.record(wire.Event{Type: wire.EventApproval, Kind: wire.ApprovalWaiting, Name: a.ID, Agent: a.Agent, Tool: a.Tool, Args: a.Arguments})
}

// decide takes a decision on the approval that waits. One on any other changes nothing.
func (e *Engine) decide(id, text string) {
	decision, known := e.version.ParseDecision(text)
	if a := e.approval(); a == nil || a.ID != id {
		if decision != wire.Deny {
			e.s.unawaited(id)
		}
		e.ignore("approval", "no approval with the id %.120q is waiting, so nothing was done", id)
		return
	}
	if !known {
		e.ignore("approval", "%.40q is not allow_once, allow_for_session or deny, so the tool call was denied", text)
	}
	e.settleApproval(decision)
	e.advance()
}

func (e *Engine) settleApproval(decision wire.Decision) {
	r := e.s.Run
	a, f := r.Approval, r.top()
	r.Approval = nil
	e.record(wire.Event{Type: wire.EventApproval, Kind: string(decision), Name: a.ID, Agent: a.Agent, Tool: a.Tool})

	o, args, _ := e.interpret(f) // it was sound when it was put to a person
	req, _ := e.redeem(f.Node, o, args)
	if decision == wire.Deny {
		e.report(req, wire.ToolUse{Name: a.Tool, Provider: a.Provider, Server: a.Server, Error: "denied", Denied: true})
		f.answer(reply{Text: denial})
		return
	}
	if decision == wire.AllowForSession && r.Context.Conversation != "" {
		e.s.Grants[e.grant(req)] = true
	}
	e.send(f, req, true)
}

// hold keeps an utterance for after the run that waits. Once the held words are
// as large as one input may be, the call is denied so that they can be answered.
func (e *Engine) hold(in wire.Input) {
	e.s.Held = slices.DeleteFunc(e.s.Held, func(held wire.Input) bool { return in.Position != 0 && held.Position == in.Position })
	e.s.Held = append(e.s.Held, wire.Input{Kind: in.Kind, Text: in.Text, Position: in.Position})
	if len(e.held()) >= wire.MaxInputBytes {
		e.degrade("approval", "the caller has said %d KiB since %s was put to a person, so it was denied", wire.MaxInputBytes>>10, e.approval().Tool)
		e.settleApproval(wire.Deny)
	}
}

func (e *Engine) held() string {
	var lines []string
	for _, in := range e.s.Held {
		lines = append(lines, in.Text)
	}
	return strings.Join(lines, "\n")
}
