package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

const scopeRules = `Keep to the job that the instructions above give you.
- Help only with what those instructions and your tools cover. Decline anything else briefly, and say what you can help with. If you cannot tell which it is, ask.
- Make up no ability, tool or fact.
- If something is withheld from you or denied, do not look for a way around that.
- Say that something was done only if a tool's result shows that it was.`

const orchestratorRules = `You work only through your tools, each of which hands a message to another agent.
- Hand each request to the agent that covers it, and answer from what that agent returns.
- An agent sees your message and nothing else of the conversation, so put in every detail that it needs.
- If no agent covers a request, say that you cannot help with it.
- Handing a request over is not the same as doing it. Say that something was done only if an agent reports that it was.`

// Bounds on what a model is told of its calls: of each, and of all of a frame's.
const (
	maxReplyBytes   = 64 << 10
	maxRepliesBytes = 256 << 10
	droppedReply    = "(This result was dropped to make room for later ones.)"
)

// enter puts a node on the stack, ready for its model.
func (e *Engine) enter(id string, messages []model.Message) {
	r, node := e.s.Run, e.book.Node(id)
	f, from, rule := &frame{Node: id, Path: id, Messages: messages}, "", "run"
	if len(r.Stack) > 0 {
		from, rule = r.top().Path, "delegate"
		f.Path = from + "/" + id
	}
	r.Stack, r.Route = append(r.Stack, f), append(r.Route, f.Path)
	e.s.Path = journal.AppendRecent(e.s.Path, f.Path, maxPath)
	e.record(wire.Event{Type: wire.EventAdvance, FromCheckpoint: from, ToCheckpoint: f.Path, Rule: rule, Agent: id})

	values, err := e.resolve(node)
	if err != nil {
		e.leave("", err)
		return
	}
	var parts []string
	for _, prompt := range node.Prompts {
		parts = append(parts, prompt.Fill(contained(values)))
	}
	if node.Orchestrator {
		parts = append(parts, orchestratorRules)
	}
	if node.ExtraDefault {
		parts = append(parts, scopeRules)
	}
	f.System, f.Children = paragraphs(parts), e.visible(e.children())
	for _, server := range node.MCPs {
		e.discover(node, server)
	}
}

// children returns the ids beneath the top frame's place in the graph.
func (e *Engine) children() (ids []string) {
	place := e.agents.Graph
	for _, f := range e.s.Run.Stack[1:] {
		place = place.Child(f.Node)
	}
	for _, child := range place.Children {
		ids = append(ids, child.Node)
	}
	return ids
}

func (e *Engine) resolve(node *playbook.Node) (map[string]string, error) {
	if len(node.Resolvers) == 0 {
		return nil, nil
	}
	entry := plugin.Entry{Run: e.s.Run.Context, Node: node.ID}
	values, err := e.fx.Resolve(plugin.Resolving{Resolvers: node.Resolvers, Entry: entry}, e.secrets().Values())
	e.rememberNamed(values)
	return values, err
}

// think asks the top frame's model what comes next.
func (e *Engine) think(f *frame) {
	r := e.s.Run
	offers, err := e.offers(f)
	if err != nil {
		e.leave("", err)
		return
	}
	q := plugin.Question{Node: f.Node, Model: e.book.Node(f.Node).Model, Request: e.request(f, offers), Root: len(r.Stack) == 1, Stream: e.stream(f)}
	checked, err := e.fx.Ask(q, e.secrets().Values())
	answer := checked.Response
	e.turn.InputTokens += answer.InputTokens
	e.turn.OutputTokens += answer.OutputTokens
	spent := r.Rounds[f.Path] >= e.agents.Limits.Iterations
	switch {
	case e.standBy(f, checked, err), e.overtaken(0):
	case err != nil || len(answer.Calls) == 0:
		e.leave(answer.Text, err)
	case spent && strings.TrimSpace(answer.Text) == "":
		e.leave("", fmt.Errorf("%s reached max_iterations (%d) with no answer", f.Path, e.agents.Limits.Iterations))
	case spent:
		e.degrade("limit", "%s reached max_iterations (%d), so its last calls were not made", f.Path, e.agents.Limits.Iterations)
		e.leave(answer.Text, nil)
	default:
		if checked.Released != "" {
			e.say(answer.Text) // it was begun before its calls were known
		}
		r.Rounds[f.Path]++
		f.Pending, f.Misfits = identified(answer.Calls, f.Messages), map[string]string{}
		for i, call := range f.Pending {
			if why := checked.Misfits[i]; why != "" {
				f.Misfits[call.ID] = why
			}
		}
		f.Messages = append(f.Messages, model.Message{Role: model.RoleAssistant, Content: answer.Text, Calls: f.Pending})
	}
}

// identified gives a fresh id to each call that lacks one of its own, as some
// servers' calls do. Providers refuse a conversation in which ids repeat.
func identified(calls []model.Call, earlier []model.Message) []model.Call {
	taken := map[string]bool{"": true}
	for _, m := range earlier {
		taken[m.CallID] = true
	}
	calls = slices.Clone(calls)
	for i := range calls {
		for n := len(taken); taken[calls[i].ID]; n++ {
			calls[i].ID = fmt.Sprintf("call_%d", n)
		}
		taken[calls[i].ID] = true
	}
	return calls
}

func (e *Engine) request(f *frame, offers []offer) model.Request {
	// A provider signs a model's reasoning, and refuses it under any other system prompt.
	if !slices.ContainsFunc(f.Messages, signed) {
		parts := []string{e.handleAdvice()}
		if e.s.Summary != "" && f == e.s.Run.Stack[0] {
			parts = append(parts, "The conversation so far:\n"+lang.Contained(e.Mask(e.s.Summary)))
		}
		if len(e.s.Ledger) > 0 {
			parts = append(parts, "For you alone, and not to be repeated to the user. "+e.ledger())
		}
		f.Recap = paragraphs(parts)
	}
	req := model.Request{System: paragraphs([]string{f.System, f.Recap}), Stable: len(f.System), Messages: f.Messages}
	for _, o := range offers {
		req.Tools = append(req.Tools, o.Tool)
	}
	return req
}

func signed(m model.Message) bool {
	return slices.ContainsFunc(m.Calls, func(call model.Call) bool { return len(call.Opaque) > 0 })
}

// leave takes the top frame off the stack, and gives its answer or its error to
// whoever was waiting.
func (e *Engine) leave(answer string, err error) {
	r := e.s.Run
	left := r.top()
	r.Stack = r.Stack[:len(r.Stack)-1]
	switch root := len(r.Stack) == 0; {
	case root && err != nil:
		e.abort(err)
	case root:
		e.finish(answer)
	case err != nil:
		e.degrade("agent", "%s: %v", left.Path, err)
		r.top().answer(reply{Text: "Agent error: " + err.Error(), Failed: true})
	default:
		r.top().answer(reply{Text: answer})
	}
}

// answer ends the first pending call.
func (f *frame) answer(r reply) {
	f.Messages = append(f.Messages, model.Message{
		Role: model.RoleTool, CallID: f.Pending[0].ID, Content: tool.Clip(r.Text, maxReplyBytes), IsError: r.Failed,
	})
	f.Pending = f.Pending[1:]

	size := 0
	for i, m := range slices.Backward(f.Messages) {
		if m.Role != model.RoleTool {
			continue
		}
		if size += len(m.Content); size > maxRepliesBytes && len(m.Content) > len(droppedReply) {
			f.Messages[i].Content = droppedReply
		}
	}
}

func paragraphs(parts []string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}
