package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/lang/spell"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/playbook"
)

// waitingApproval stands in an approval input for the id of the one that waits.
const waitingApproval = "(waiting)"

// script is the part of a scenario that only an agent file reads.
type script struct {
	// Model holds each node's answers, in order.
	Model map[string][]choice
	// Resolvers gives values by id, or as "NODE/ID".
	Resolvers map[string]string
	// Access lists the protected nodes that the caller may use.
	Access []string
}

// check refuses a node that the file does not have.
func (s script) check(p *playbook.Playbook) error {
	var nodes []string
	if p.Agents != nil {
		for _, n := range p.Agents.Nodes {
			nodes = append(nodes, n.ID)
		}
	}
	known := func(field string, ids []string) error {
		for _, id := range ids {
			if !slices.Contains(nodes, id) {
				return fmt.Errorf("%s: there is no agent or orchestrator %q; %s", field, id, spell.Advice(id, nodes))
			}
		}
		return nil
	}
	return cmp.Or(known("access", s.Access), known("model", slices.Sorted(maps.Keys(s.Model))))
}

// choice is one answer of a model.
type choice struct {
	Say string
	// Echo answers with the last message that the model was given.
	Echo bool
	// Call asks for a tool with Args, or hands Message to a child.
	Call    string
	Args    json.RawMessage
	Message string
	// Also are more calls in the same answer.
	Also  []choice
	Error string
}

func (c choice) response(req model.Request) (model.Response, error) {
	answer := model.Response{Text: c.Say}
	if c.Echo {
		answer.Text += req.Messages[len(req.Messages)-1].Content
	}
	if c.Message != "" {
		c.Args = lang.AppendJSON(nil, lang.NewDict().Set("message", c.Message))
	}
	if c.Call != "" {
		answer.Calls = []model.Call{{Name: c.Call, Arguments: c.Args}}
	}
	for _, other := range c.Also {
		more, _ := other.response(req) // only its call counts
		answer.Calls = append(answer.Calls, more.Calls...)
	}
	if c.Error != "" {
		return model.Response{}, errors.New(c.Error)
	}
	return answer, nil
}

// models gives each node a model that follows the script.
func (w *world) models(node string, _ model.Spec) (model.Model, error) {
	return model.Func(func(_ context.Context, req model.Request, _ func(string)) (model.Response, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.asked[node]++; w.asked[node] > len(w.file.Model[node]) {
			return model.Response{}, errors.New("the scenario has no more answers for it")
		}
		return w.file.Model[node][w.asked[node]-1].response(req)
	}), nil
}

// plugins answers an agent file's resolvers and access check from the script. Its hooks do nothing.
func (w *world) plugins(a *playbook.Agents) *send.Plugins {
	p := &send.Plugins{Logger: slog.Default()}
	if a == nil {
		return p
	}
	p.AddAccessCheck(func(_ context.Context, _ plugin.Run, node string) (bool, error) {
		return slices.Contains(w.file.Access, node), nil
	})
	for _, h := range a.Hooks {
		p.AddHook(h.Name, func(context.Context, *plugin.Event) error { return nil })
	}
	for _, n := range a.Nodes {
		for _, r := range n.Resolvers {
			p.AddResolver(r, func(_ context.Context, entry plugin.Entry) (string, error) {
				for _, key := range []string{entry.Node + "/" + r.ID, r.ID} {
					if value, ok := w.file.Resolvers[key]; ok {
						return value, nil
					}
				}
				return "{{" + r.ID + "}}", nil
			})
		}
	}
	return p
}

// offScript names each node that was asked more or less often than the script
// answers for it. w.mu is held.
func (w *world) offScript() (differences []string) {
	nodes := slices.Concat(slices.Collect(maps.Keys(w.asked)), slices.Collect(maps.Keys(w.file.Model)))
	slices.Sort(nodes)
	for _, node := range slices.Compact(nodes) {
		if asked, scripted := w.asked[node], len(w.file.Model[node]); asked != scripted {
			differences = append(differences, fmt.Sprintf("model.%s: answers scripted: %d, asked for: %d", node, scripted, asked))
		}
	}
	return differences
}

// approvals lists the calls that were put to a person, in the shape of expect.approvals.
func approvals(events []wire.Event) []lang.Value {
	var out []lang.Value
	for _, e := range events {
		if e.Type == wire.EventApproval && e.Kind == wire.ApprovalWaiting {
			args, _ := lang.ParseJSON(e.Args) // the engine wrote it
			out = append(out, lang.NewDict().Set("agent", e.Agent).Set("tool", e.Tool).Set("args", args))
		}
	}
	return out
}

// addressed gives an approval input that names no approval the id of the one that waits.
func addressed(in wire.Input, state wire.State) wire.Input {
	if state.Approval != nil {
		in.Name = state.Approval.ID
	}
	return in
}
