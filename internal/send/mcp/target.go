package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/playbook"
)

// Request is a call or a listing that is about to go to an MCP server over HTTP.
type Request struct {
	Server string
	URL    string
	// Session is empty for the worker's own discovery.
	Session string
	// Run says who an agent's request is for.
	Run plugin.Run
	// Tool is the server's name for the tool, and empty for a listing.
	Tool string
	// Header starts as the file's headers, and may be changed. It goes with the
	// request, and with a handshake if that is needed first.
	Header http.Header
}

// Response is an MCP server's answer to one HTTP POST.
type Response struct {
	Server  string
	URL     string
	Session string
	Status  int
	// Latency is the time until the response's headers.
	Latency time.Duration
}

// Hooks are the functions around one call, each list in the order it runs.
// An error fails the call, and its message is stored.
type Hooks struct {
	Before []func(context.Context, *Request) error
	After  []func(context.Context, Response) error
}

// target is a server as one attempt reaches it. It does not change once it
// has been authorized.
type target struct {
	server *playbook.MCPServer
	// Either url is set, or command and env.
	url     *url.URL
	command []string
	env     []string
	header  http.Header
	session string
	after   []func(context.Context, Response) error

	// address sums up where the server is, source that and what the file sends it,
	// and key those and what the hooks add.
	address, source, key string
}

// target expands the server's ${VAR}, afresh for each attempt.
func (m *Servers) target(a send.Attempt) (*target, error) {
	if a.Server == nil {
		return nil, fmt.Errorf("no MCP server named %s is declared", a.Tool.Server)
	}
	t := &target{server: a.Server, header: http.Header{}, session: a.Session}
	var errs []error
	expand := func(text string) string {
		expanded, err := playbook.Expand(text, func(name string) (string, bool) {
			value, set := m.LookupEnv(name)
			if secret.Shaped(name) {
				a.Secrets.Add(value)
			}
			return value, set
		})
		errs = append(errs, err)
		return expanded
	}
	address := expand(a.Server.URL)
	for _, word := range a.Server.Command {
		t.command = append(t.command, expand(word))
	}
	for _, v := range a.Server.Env {
		value := expand(v.Value)
		a.Secrets.LearnNamed(v.Name, value)
		t.env = append(t.env, v.Name+"="+value)
	}
	err := errors.Join(errs...)
	if err == nil && t.command == nil {
		err = t.locate(address, a)
	}
	if err != nil {
		return nil, fmt.Errorf("MCP server %s: %w", a.Server.ID, err)
	}
	declared, _ := json.Marshal(a.Server) // it came from JSON
	t.address = tool.Digest(slices.Concat([]string{address}, t.command, t.env)...)
	t.source = tool.Digest(t.address, string(declared), identity(t.header))
	t.key = t.source
	return t, nil
}

// locate sets the URL and the file's headers, with the tags in one or the other.
func (t *target) locate(address string, a send.Attempt) (err error) {
	if t.url, err = url.Parse(address); err != nil || !send.OnTheWeb(t.url) {
		return errors.New("its url does not start with http:// or https:// and a host")
	}
	a.Secrets.Learn(address)
	send.SignIn(t.header, t.url.User, a.Secrets)
	t.url.User = nil
	for _, h := range a.Request.Headers {
		t.header.Set(h.Name, h.Value)
	}
	switch tags := strings.Join(t.server.Tags, ","); {
	case tags == "":
	case t.server.TagParam != "":
		query := t.url.Query()
		query.Set(t.server.TagParam, tags)
		t.url.RawQuery = query.Encode()
	default:
		t.header.Set(t.server.TagHeader, tags)
	}
	return nil
}

// authorize lets the hooks set the headers, and makes secrets of what they add.
func (m *Servers) authorize(ctx context.Context, a send.Attempt, t *target) error {
	if t.url == nil {
		return nil
	}
	hooks := m.Hooks(a.Call)
	if t.server.Auth && len(hooks.Before) == 0 {
		return fmt.Errorf("MCP server %s has auth: true, and this worker has nothing that supplies its credentials", t.server.ID)
	}
	req := &Request{Server: t.server.ID, URL: t.url.String(), Session: a.Session, Tool: a.Tool.Name, Header: t.header.Clone()}
	if a.Caller != nil {
		req.Run = a.Caller.Run.Clone()
	}
	for _, hook := range hooks.Before {
		if err := guarded(func() error { return hook(ctx, req) }); err != nil {
			return fmt.Errorf("before_mcp_request: %w", err)
		}
	}
	header := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(req.Header)) {
		for _, value := range req.Header[name] {
			if header.Add(name, value); !perRequest(name) && !slices.Contains(t.header.Values(name), value) {
				a.Secrets.AddHeader(value)
			}
		}
	}
	t.header, t.after, t.key = header, hooks.After, tool.Digest(t.source, identity(header))
	return nil
}

// identity sums up the headers that may say who is asking: any but those known
// to differ with each request.
func identity(header http.Header) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if !perRequest(name) {
			parts = append(parts, name, tool.Digest(header[name]...))
		}
	}
	return tool.Digest(parts...)
}

func perRequest(name string) bool {
	return slices.Contains([]string{"traceparent", "tracestate", "baggage", "x-request-id", "x-correlation-id"}, strings.ToLower(name))
}

// guarded turns a hook's panic into its error.
func guarded(hook func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return hook()
}
