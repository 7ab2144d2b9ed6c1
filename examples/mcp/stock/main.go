// Command stock is a small MCP server for parts.yaml, on standard input and output.
package main

import (
	"context"
	"errors"
	"log"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type part struct {
	SKU  string `json:"sku"`
	Name string `json:"name"`
	Left int    `json:"left"`
}

type shelf struct {
	mu    sync.Mutex
	parts []part
}

type search struct {
	Query string `json:"query" jsonschema:"A word from the part's name."`
}

type found struct {
	Parts []part `json:"parts"`
}

func (s *shelf) find(_ context.Context, _ *mcp.CallToolRequest, in search) (_ *mcp.CallToolResult, out found, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.parts {
		if strings.Contains(p.Name, strings.ToLower(in.Query)) {
			out.Parts = append(out.Parts, p)
		}
	}
	return nil, out, nil
}

type reservation struct {
	SKU string `json:"sku"`
}

func (s *shelf) reserve(_ context.Context, _ *mcp.CallToolRequest, in reservation) (*mcp.CallToolResult, part, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, p := range s.parts {
		if p.SKU == in.SKU && p.Left > 0 {
			s.parts[i].Left--
			return nil, s.parts[i], nil
		}
	}
	return nil, part{}, errors.New("that part is not in stock")
}

func main() {
	s := &shelf{parts: []part{{"C-9", "nine-speed chain", 2}, {"T-28", "28-inch inner tube", 40}}}
	server := mcp.NewServer(&mcp.Implementation{Name: "stock", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "find_parts", Description: "Search the shelves."}, s.find)
	mcp.AddTool(server, &mcp.Tool{Name: "reserve_part", Description: "Put one part aside."}, s.reserve)
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
