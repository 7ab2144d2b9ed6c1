package dialog

import (
	"fmt"
	"slices"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// edgeKey is the field in which a flow graph's tool names the edge to take.
const edgeKey = "transition_edge_id"

// offered returns the tools that the Director may pick here. A name that two
// sources offer is withheld, since either might be meant.
func (e *Engine) offered() []*playbook.Tool {
	here := e.checkpoint()
	var all []*playbook.Tool
	for _, id := range here.Tools {
		all = append(all, e.book.Tool(id))
	}
	for _, server := range here.MCPs {
		all = append(all, slices.DeleteFunc(slices.Clone(e.listing(server)), e.declaredOnce)...)
	}
	offered, err := tool.Distinct(all)
	if err != nil {
		e.degrade("tools", err.Error())
	}
	return offered
}

// declaredOnce reports whether the playbook declares a listed tool as run_once.
// Called under the server's name for it, it would take no claim.
func (e *Engine) declaredOnce(listed *playbook.Tool) bool {
	return slices.ContainsFunc(e.book.Tools, func(t *playbook.Tool) bool {
		return t.RunOnce && t.Server == listed.Server && t.Name == listed.Name
	})
}

// listing returns a server's tools as this session first saw them. Until the
// server has answered, it is asked each time.
func (e *Engine) listing(server string) []*playbook.Tool {
	if tools, ok := e.s.Listings[server]; ok {
		return tools
	}
	var run toolRun
	a := e.callTool(&run, step{tool: tool.Lister(server), id: e.nextID("list:" + server)})
	e.land(&run)
	tools, err := tool.ParseListing(server, a.Result, false)
	if err != nil {
		e.degrade("mcp", err.Error())
		return nil
	}
	e.s.Listings[server] = tools
	return tools
}

// offeredTool returns the one with an id, or nil.
func (e *Engine) offeredTool(id string) *playbook.Tool {
	offered := e.offered()
	if i := slices.IndexFunc(offered, func(t *playbook.Tool) bool { return t.ID == id }); i >= 0 {
		return offered[i]
	}
	return nil
}

// callPicked makes the call that a verdict asks for, if any. It returns the key of
// the result, and the rule that the result asks to take, if any.
func (e *Engine) callPicked(call *wire.Call) (stored string, edge *playbook.Rule) {
	if call == nil {
		return "", nil
	}
	picked := e.offeredTool(call.Tool)
	if picked == nil {
		e.degrade("director", fmt.Sprintf("the tool %.80q is not offered at %s, so it was not called", call.Tool, e.s.Entry.At))
		return "", nil
	}
	args, whole := e.redeemArgs(e.decode(call.Args))
	if !whole {
		e.degrade("director", fmt.Sprintf("an argument of %.80q is a mask and not a value, so it was not called", call.Tool))
		return "", nil
	}
	e.stay() // its result is told here
	t := *picked
	t.StoreAs = pickedKey(&t)

	var run toolRun
	id := fmt.Sprintf("%s/call/%d", e.s.Entry.ID, e.s.Entry.Turns)
	a := e.callTool(&run, step{tool: &t, id: id, args: args})
	if !a.skipped && !slices.Contains(e.s.Entry.Picked, t.StoreAs) {
		e.s.Entry.Picked = append(e.s.Entry.Picked, t.StoreAs)
	}
	e.owe()
	e.s.Debt.Result = e.s.Debt.News
	if a.OK && t.FromGraph {
		edge = e.takeGraphData(&run, a.RealData())
	}
	if e.land(&run); a.skipped {
		return "", edge
	}
	return t.StoreAs, edge
}

// takeGraphData writes the data of a flow graph's tool to slots, and returns
// the rule made from the edge that it names.
func (e *Engine) takeGraphData(run *toolRun, data lang.Value) *playbook.Rule {
	edge := lang.Field[string](data, edgeKey)
	values, isObject := data.(*lang.Dict)
	if inner := lang.Field[*lang.Dict](data, "data"); inner != nil && edge != "" {
		values = inner
	} else if !isObject {
		values = lang.NewDict().Set("value", data)
	}
	for name, value := range values.All() {
		if name != edgeKey && value != nil {
			run.updates = append(run.updates, write{entity: playbook.Caller, name: name, value: value, status: wire.Confirmed, by: byTool})
		}
	}
	if edge == "" {
		return nil
	}
	for _, rule := range e.checkpoint().Rules {
		if slices.Contains(rule.Edges, edge) {
			return rule
		}
	}
	e.degrade("tool", fmt.Sprintf("%s %.80q is not an edge of %s", edgeKey, edge, e.s.Entry.At))
	return nil
}
