package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// ListID is the id of the tool that Lister returns.
const ListID = "offstage.ListTools"

const (
	listTimeout    = 5
	defaultTimeout = 30
)

// Lister returns a tool whose data is a JSON list of a server's Listed tools.
// Discovery thus takes the path of any other call, and is recorded like one.
func Lister(server string) *playbook.Tool {
	return &playbook.Tool{ID: ListID, Type: playbook.MCP, Server: server, Idempotent: true, Timeout: listTimeout}
}

// Listed is a tool that an MCP server offers.
type Listed struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
	// ReadOnly is the server's word that the tool changes nothing.
	ReadOnly bool `json:"read_only,omitempty"`
}

// ParseListing returns the tools in the result of a Lister. With trust, one that
// the server calls read-only is safe to repeat.
func ParseListing(server string, r Result, trust bool) ([]*playbook.Tool, error) {
	if !r.OK || r.Truncated != "" {
		return nil, fmt.Errorf("cannot list the tools of MCP server %s: %s%s", server, r.Error, r.Truncated)
	}
	var listed []Listed
	if err := json.Unmarshal(lang.AppendJSON(nil, r.RealData()), &listed); err != nil {
		return nil, fmt.Errorf("cannot read the tools of MCP server %s: %w", server, err)
	}
	tools := make([]*playbook.Tool, len(listed))
	for i, l := range listed {
		tools[i] = &playbook.Tool{
			ID: l.Name, Name: l.Name, Type: playbook.MCP, Server: server,
			Description: l.Description, Schema: l.Schema, Idempotent: trust && l.ReadOnly, Timeout: defaultTimeout,
		}
	}
	return tools, nil
}

// Distinct returns the tools whose ids are offered by one source only, and an
// error that names both sources of each other id.
func Distinct(tools []*playbook.Tool) ([]*playbook.Tool, error) {
	var errs []error
	first, clashes := map[string]*playbook.Tool{}, map[string]bool{}
	var distinct []*playbook.Tool
	for _, t := range tools {
		other, seen := first[t.ID]
		switch {
		case !seen:
			first[t.ID], distinct = t, append(distinct, t)
		case source(other) != source(t):
			clashes[t.ID] = true
			errs = append(errs, fmt.Errorf("the tool %s is offered by both %s and %s", t.ID, source(other), source(t)))
		}
	}
	return slices.DeleteFunc(distinct, func(t *playbook.Tool) bool { return clashes[t.ID] }), errors.Join(errs...)
}

func source(t *playbook.Tool) string {
	if t.Server != "" {
		return "MCP server " + t.Server
	}
	return "the file's own tools"
}
