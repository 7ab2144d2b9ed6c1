package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// shelvesToken is the server's credential, which no prompt or history ever holds.
var shelvesToken = rand.Text()

type book struct {
	Title    string `json:"title"`
	Shelf    string `json:"shelf"`
	CopiesIn int    `json:"copies_in"`
}

var books = []book{{"Middlemarch", "F-ELI", 2}, {"Moby-Dick", "F-MEL", 0}, {"The Voyage of the Beagle", "508-DAR", 1}}

type search struct {
	Title string `json:"title" jsonschema:"all or part of the title"`
}

// shelves is an MCP server with one tool.
func shelves() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "shelves", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "find_book", Description: "Finds a book by its title.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, _ *mcp.CallToolRequest, s search) (*mcp.CallToolResult, book, error) {
			for _, b := range books {
				if strings.Contains(strings.ToLower(b.Title), strings.ToLower(s.Title)) {
					return nil, b, nil
				}
			}
			return nil, book{}, fmt.Errorf("no book has %q in its title", s.Title)
		})
	serve := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	return http.HandlerFunc(func(out http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "Bearer "+shelvesToken {
			http.Error(out, "a token is needed", http.StatusUnauthorized)
			return
		}
		serve.ServeHTTP(out, req)
	})
}
