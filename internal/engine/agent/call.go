package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// request is a model's call to a tool that it is offered.
type request struct {
	agent string
	tool  *playbook.Tool
	args  *lang.Dict
	// key is the same for the same agent, tool and arguments, in any key order
	// and however their numbers are written.
	key string
	// shown are args with a mask for each value that the model passed on unseen, if
	// redeemed says that there are any. lent lists the short ones.
	shown    *lang.Dict
	redeemed bool
	lent     []string
}

// serve deals with a frame's first pending call.
func (e *Engine) serve(f *frame) {
	o, args, problem := e.interpret(f)
	switch {
	case problem != "":
		e.refuse(f, problem)
	case o.child != "":
		e.delegate(f, o.child, args)
	case o.tool != nil:
		if req, err := e.redeem(f.Node, o, args); err != nil {
			e.refuse(f, "Tool error: not sent: "+err.Error())
		} else {
			e.admit(f, req)
		}
	default:
		f.answer(reply{Text: e.ledger()})
	}
}

// interpret finds what the first pending call asks for, or says why it cannot be had.
func (e *Engine) interpret(f *frame) (o offer, args *lang.Dict, problem string) {
	call := f.Pending[0]
	offers, _ := e.offers(f) // think has checked them
	i := slices.IndexFunc(offers, func(o offer) bool { return o.Name == call.Name })
	if i < 0 {
		return o, nil, "Unknown tool: " + tool.Clip(call.Name, 80)
	}
	args, err := parseObject(call.Arguments)
	if err != nil {
		return o, nil, fmt.Sprintf("Tool error: the arguments of %s must be a JSON object", call.Name)
	}
	e.memory.Learn(args)
	return offers[i], args, ""
}

// refuse answers a call that is not made.
func (e *Engine) refuse(f *frame, why string) {
	e.degrade("agent", "%s was refused a call: %s", f.Path, why)
	f.answer(reply{Text: why, Failed: true})
}

func overLimit(name string, limit int) string {
	return fmt.Sprintf("Not run: the limit %s (%d) has been reached. Finish now with what you have.", name, limit)
}

func (e *Engine) delegate(f *frame, child string, args *lang.Dict) {
	message := lang.Field[string](args, "message")
	switch r, limit := e.s.Run, e.agents.Limits.Delegations; {
	case strings.TrimSpace(message) == "":
		e.refuse(f, `Tool error: "message" must be the text of a request`)
	case r.Delegations >= limit:
		e.refuse(f, overLimit("max_child_agent_calls", limit))
	default:
		r.Delegations++
		e.enter(child, []model.Message{{Role: model.RoleUser, Content: message}})
	}
}

// admit takes a call past the limits, and then sends it or asks for approval.
func (e *Engine) admit(f *frame, req request) {
	r, limits := e.s.Run, e.agents.Limits
	stored, repeated := r.Asked[req.key]
	switch {
	case repeated && !limits.AllowDuplicates:
		e.refuse(f, "Not run: you have already made this call with these arguments, and allow_duplicate_tool_calls is off. Finish now with what you have.")
		return
	case r.Calls >= limits.ToolCalls:
		e.refuse(f, overLimit("max_tool_calls", limits.ToolCalls))
		return
	case r.ByAgent[req.agent] >= limits.ToolCallsPerAgent:
		e.refuse(f, overLimit("max_tool_calls_per_agent", limits.ToolCallsPerAgent))
		return
	}
	r.Calls++
	r.ByAgent[req.agent]++
	if stored != nil {
		f.answer(*stored)
		return
	}
	r.Asked[req.key] = nil // counted, but with no answer for a repeat yet

	ask := e.needsApproval(req)
	if misfit := f.Misfits[f.Pending[0].ID]; ask && misfit != "" && !req.redeemed {
		e.refuse(f, "Tool error: not sent: "+e.Mask(misfit))
		return
	}
	if ask || !req.tool.Safe() {
		if e.overtaken(e.settle) {
			return
		}
		e.revisable = false
	}
	if ask {
		e.await(req)
	} else {
		e.send(f, req, !req.tool.Safe())
	}
}

// newRequest salts its key, which is stored in the clear.
func (e *Engine) newRequest(agent string, t *playbook.Tool, args *lang.Dict) request {
	const digits = 20
	sum := tool.Digest(e.s.Salt+agent, t.Server, t.ID, string(lang.AppendJSON(nil, sorted(lang.WholeNumbers(args)))))
	return request{agent: agent, tool: t, args: args, shown: args, key: callable(t.ID) + "-" + sum[:digits]}
}
