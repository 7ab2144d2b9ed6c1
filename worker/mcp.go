package worker

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/send/mcp"
)

// MCPRequest is a call or a listing that is about to go to an MCP server over HTTP.
type MCPRequest = mcp.Request

// MCPResponse is an MCP server's answer to one HTTP POST.
type MCPResponse = mcp.Response

// mcpHooks holds the hooks that apply whichever file a session runs.
type mcpHooks struct {
	mu        sync.RWMutex
	providers map[string]func(context.Context, *MCPRequest) error
	mcp.Hooks
}

// MCPHeaders makes provide the source of headers, such as credentials, for the
// MCP server with that id. They replace the file's of the same names, and are
// masked wherever they turn up. It runs before each call and each listing, so it
// should cache. Register it before Start.
func (w *Worker) MCPHeaders(server string, provide func(context.Context, MCPRequest) (http.Header, error)) {
	h := &w.mcpHooks
	h.mu.Lock()
	defer h.mu.Unlock()
	h.providers[server] = func(ctx context.Context, req *MCPRequest) error {
		header, err := provide(ctx, *req)
		for name, values := range header {
			req.Header[http.CanonicalHeaderKey(name)] = values
		}
		return err
	}
}

// BeforeMCPRequest adds a hook that may change the headers for any MCP server,
// after its provider has run. An error fails the call unsent.
func (w *Worker) BeforeMCPRequest(hook func(context.Context, *MCPRequest) error) {
	w.mcpHooks.mu.Lock()
	defer w.mcpHooks.mu.Unlock()
	w.mcpHooks.Before = append(w.mcpHooks.Before, hook)
}

// AfterMCPResponse adds a hook that is told of each MCP server's answers. An
// error withholds the answer, so a call that was accepted ends as unknown.
func (w *Worker) AfterMCPResponse(hook func(context.Context, MCPResponse) error) {
	w.mcpHooks.mu.Lock()
	defer w.mcpHooks.mu.Unlock()
	w.mcpHooks.After = append(w.mcpHooks.After, hook)
}

// hooksFor returns the MCP hooks of a call, in lists that the caller may extend.
func (w *Worker) hooksFor(call tool.Call) mcp.Hooks {
	h := &w.mcpHooks
	h.mu.RLock()
	defer h.mu.RUnlock()
	hooks := mcp.Hooks{Before: slices.Clone(h.Before), After: slices.Clone(h.After)}
	provider := h.providers[call.Tool.Server]
	if provider == nil && call.Caller != nil {
		provider = w.pythonHeaders(call.Tool.Server, call.Caller.Run)
	}
	if provider != nil {
		hooks.Before = slices.Insert(hooks.Before, 0, provider)
	}
	if call.Caller != nil {
		return w.withFileHooks(hooks, *call.Caller)
	}
	return hooks
}
