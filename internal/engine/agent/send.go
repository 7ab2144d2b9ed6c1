package agent

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

const (
	unknownAdvice  = ". It may have been carried out. Do not call it again; tell the user that it has to be checked."
	recordedNotice = "(This call was made earlier and has not been made again. This is what it returned then.)\n"
)

// send makes a call between its hooks, and answers the model. A claimed call is
// sent at most once, whatever is killed or reset.
func (e *Engine) send(f *frame, req request, claimed bool) {
	step := fmt.Sprintf("call/%d", e.s.Journal.Version)
	if claimed {
		step = e.s.claim(req.key)
	}
	call := e.prepare(req, step)
	if claimed {
		call.Once = &tool.Once{Tool: step, Again: req.tool.Safe()}
	}
	event := plugin.Event{Agent: req.agent, Tool: req.tool.ID, Provider: tool.Provider(req.tool), Server: req.tool.Server}
	if _, err := e.fire(playbook.BeforeToolCall, event); err != nil {
		e.abort(err)
		return
	}

	shown, _ := json.Marshal(call.Shown) // plain values
	e.record(wire.Event{Type: wire.EventToolCall, Agent: req.agent, Tool: req.tool.ID, Args: shown})
	r := e.callTool(call)
	e.account(req, call, r)

	answer, err := e.conclude(event, r)
	if err != nil {
		e.abort(err)
		return
	}
	if !req.tool.Safe() && (r.OK || r.Unknown) {
		e.s.Run.Asked[req.key] = &answer
	}
	f.answer(e.explained(f, answer))
}

func (e *Engine) prepare(req request, step string) tool.Call {
	agent, t, args := req.agent, req.tool, req.args
	call := tool.Call{
		Tool: t, Server: e.book.MCPServer(t.Server), Args: args, Step: step, Secrets: e.secrets().Values(),
		Caller: plugin.NewCaller(e.agents, agent, e.s.Run.Context), Masking: e.book.Masking, Lent: req.lent, Salt: e.s.Salt,
	}
	if t.Type == playbook.Function {
		call.View = &tool.View{Slots: e.s.Slots.Clone()}
	}
	masked := lang.NewDict().Set("args", secret.NewSet().Under(e.book.Masking).Value(req.shown.Clone()))
	identifying, _ := e.secrets().Identifying(secret.Plain, lang.NewDict().Set("args", args), masked).(*lang.Dict)
	call.Describe(masked, identifying, e.secrets())
	return call
}

func (e *Engine) callTool(call tool.Call) tool.Result {
	r := e.fx.CallTool(call)
	e.memory.Remember(r.Private.Secrets)
	return r
}

// account puts a result on record.
func (e *Engine) account(req request, call tool.Call, r tool.Result) {
	event := r.Event(req.tool.ID, "")
	event.Agent = req.agent
	e.record(event)
	if r.Truncated != "" {
		e.degrade("tool", "%s: %s", req.tool.ID, r.Truncated)
	}
	e.report(req, call.Use(r))

	if call.Once != nil && !r.Unsent {
		e.s.sent(req.key, e.fx.Point(), !req.tool.Safe() && (r.OK || r.Unknown))
	}
	switch {
	case r.OK:
		e.s.Failures.Mend(req.key)
	case r.Unknown && !req.tool.Safe():
		e.s.Failures.Add(req.key, wire.Failure{Tool: req.tool.ID, Claim: call.Once.Tool, Point: e.fx.Point(), Message: fmt.Sprintf(
			"%s: %s; check the backend for whether it happened, and if not, reset the session with --resend %s", req.tool.ID, r.Cause(e.Mask), call.Once.Tool)})
	}
}

// report tells the Turn and the ledger how a call ended.
func (e *Engine) report(req request, use wire.ToolUse) {
	use.Agent = req.agent
	e.turn.Tools = append(e.turn.Tools, use)
	status := "failed"
	switch {
	case use.OK:
		status = "succeeded"
	case use.Denied:
		status = "denied"
	case use.Unknown:
		status = "outcome unknown"
	}
	e.s.Ledger = journal.AppendRecent(e.s.Ledger, fmt.Sprintf("%s called %s: %s", req.agent, callable(req.tool.ID), status), maxLedger)
}

// conclude runs the hooks that follow a call, and returns what the model is told.
func (e *Engine) conclude(event plugin.Event, r tool.Result) (reply, error) {
	event.Latency = time.Duration(r.MS) * time.Millisecond
	if !r.OK {
		event.Error, event.Unknown = r.Error, r.Unknown
		_, err := e.fire(playbook.OnToolError, event)
		answer := reply{Text: "Tool error: " + r.Error, Failed: true}
		if r.Unknown {
			answer.Text += unknownAdvice
		}
		return answer, err
	}
	if _, err := e.fire(playbook.AfterToolCall, event); err != nil {
		return reply{}, err
	}
	event.Result = resultText(e.lend(r))
	changes, err := e.fire(playbook.TransformToolResult, event)
	answer := reply{Text: tool.Clip(e.secrets().Text(changes.Result), maxReplyBytes)}
	if r.Recorded {
		answer.Text = recordedNotice + answer.Text
	}
	return answer, err
}

// resultText gives an ok result's masked data: text as it is, and the rest as JSON.
func resultText(r tool.Result) string {
	data := r.Data.Value
	if object, ok := data.(*lang.Dict); ok && object.Len() == 1 {
		if inner, ok := object.Get("text"); ok {
			data = inner
		}
	}
	switch {
	case r.Truncated != "":
		return "The call succeeded, but " + r.Truncated + "."
	case data == nil:
		return "The call succeeded."
	}
	return text(data)
}
