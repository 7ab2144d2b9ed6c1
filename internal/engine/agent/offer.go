package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/playbook"
)

// offer is something that a frame's model may ask for: a tool, a child or, with
// neither, the ledger. Nothing else can be called from that frame.
type offer struct {
	model.Tool
	tool  *playbook.Tool
	child string
}

var (
	messageSchema = json.RawMessage(`{"type":"object","properties":{"message":{"type":"string",` +
		`"description":"The request, with every detail that it needs."}},"required":["message"]}`)

	ledgerOffer = offer{Tool: model.Tool{
		Name: "list_executed_tools", Description: "Lists the tools that agents have called in this conversation, and how each call ended.",
	}}
)

// offers lists what a frame may call. Two things with one name are an error,
// since either might be meant.
func (e *Engine) offers(f *frame) ([]offer, error) {
	node := e.book.Node(f.Node)
	var tools []*playbook.Tool
	for _, id := range node.Tools {
		tools = append(tools, e.book.Tool(id))
	}
	for _, server := range node.MCPs {
		tools = append(tools, e.s.Listings[server]...)
	}
	tools, err := tool.Distinct(tools)
	if err != nil {
		return nil, fmt.Errorf("agent %s: %w", node.ID, err)
	}

	var offers []offer
	for _, t := range tools {
		offers = append(offers, offer{Tool: model.Tool{Name: callable(t.ID), Description: t.Description, Schema: t.Schema}, tool: t})
	}
	for _, id := range f.Children {
		child := e.book.Node(id)
		offers = append(offers, offer{Tool: model.Tool{Name: callable(id), Description: cmp.Or(child.Description, child.Name), Schema: messageSchema}, child: id})
	}
	if len(f.Children) > 0 && !slices.Contains(f.Children, ledgerOffer.Name) {
		offers = append(offers, ledgerOffer)
	}
	return offers, nil
}

var uncallable = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// callable returns a name that every provider takes for a tool. A name that had
// to change ends in a digest of the real one, so no two become the same.
func callable(name string) string {
	const longest, digits = 64, 8
	plain := uncallable.ReplaceAllString(name, "_")
	if plain == name && len(name) <= longest {
		return name
	}
	return plain[:min(len(plain), longest-digits-1)] + "_" + tool.Digest(name)[:digits]
}

// discover lists a server's tools, unless this session has. A server that does not
// answer contributes none, and is asked again when a node next needs it.
func (e *Engine) discover(node *playbook.Node, server string) {
	if _, listed := e.s.Listings[server]; listed {
		return
	}
	call := e.prepare(request{agent: node.ID, tool: tool.Lister(server)}, fmt.Sprintf("list/%d", e.s.Journal.Version))
	tools, err := tool.ParseListing(server, e.callTool(call), true)
	if err != nil {
		e.degrade("mcp", "%v", err)
		return
	}
	for _, t := range tools {
		t.Timeout = e.agents.Limits.ToolTimeout
	}
	e.s.Listings[server] = tools
}

// ledger tells a model what has been called, with no arguments or results.
func (e *Engine) ledger() string {
	if len(e.s.Ledger) == 0 {
		return "No tool has been called in this conversation."
	}
	return "Tools called in this conversation, oldest first:\n- " + strings.Join(e.s.Ledger, "\n- ")
}
