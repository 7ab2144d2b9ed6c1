package playbook

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const defaultTagHeader = "X-MCP-Tool-Tag"

var serversShape = serversOf(serverShape)

func serversOf(server shape[*MCPServer]) shape[[]*MCPServer] {
	return inspect(
		mapOf(server, func(id string, s *MCPServer) *MCPServer { s.ID = id; return s }),
		func(l *loader, _ *node, servers []*MCPServer) {
			for _, s := range servers {
				l.declare(serverNames, s.ID, l.origin[s].keyAt, SeverityError)
			}
		})
}

var serverShape = object("an MCP server", func(f *fields, s *MCPServer) {
	serverFields(f, s)
	optional(f, "headers", &s.Headers, headersShape, "Headers for every request, as templates.")
	if s.Command != nil && s.URL == "" {
		f.noEffect(`on a server with "command"`, "headers")
	}
})

// Allows reports whether the file lets the server's tool of that name be used.
func (s *MCPServer) Allows(name string) bool {
	return s.Allowed == nil || slices.Contains(s.Allowed, name)
}

// serverFields are the keys of a server that do not depend on the format.
func serverFields(f *fields, s *MCPServer) {
	optional(f, "url", &s.URL, serverURL, "The server's address. It may hold ${VAR}.")
	optional(f, "command", &s.Command, commandShape, "A program to start and speak to over stdio, with its arguments. It may hold ${VAR}.")
	optional(f, "env", &s.Env, envShape, "Variables for the command, which inherits only the basics. They may hold ${VAR}.")
	optional(f, "auth", &s.Auth, boolean, "The worker must have a hook that supplies this server's credentials.")
	optional(f, "allowed_tools", &s.Allowed, filled(identifiers, "name"), "The only tools of this server's that may be offered or called.")
	tagFields(f, s)
	switch url, command := f.given("url"), f.given("command"); {
	case f.describing():
	case url == nil && command == nil:
		f.errorf(f.node.position, "missing-key", `an MCP server needs "url" or "command"`)
	case url != nil && command != nil:
		f.errorf(command.keyAt, "value", `an MCP server has "url" or "command", not both`)
	case command != nil:
		f.noEffect(`on a server with "command"`, "tool_tags")
	default:
		f.noEffect(`on a server with "url"`, "env")
	}
}

func tagFields(f *fields, s *MCPServer) {
	transport := tagTransport{header: defaultTagHeader}
	var given *node
	optional(f, "tool_tags", &s.Tags, identifiers, "Asks the server for only the tools with these tags.")
	optional(f, "tool_tag_transport", &given, deferred(tagTransportShape), "How the tags are sent. The default is the header "+defaultTagHeader+".")
	if s.Tags == nil {
		return
	}
	if given != nil {
		transport, _ = tagTransportShape.read(f.loader, given)
	}
	s.Tags, s.TagHeader, s.TagParam = distinct(s.Tags, itself), transport.header, transport.param
}

type tagTransport struct{ header, param string }

var tagTransportShape = byValue(object(`"tool_tag_transport"`, func(f *fields, t *tagTransport) {
	var kind string
	required(f, "type", &kind, choice("header", "query_param"), "Whether the tags go in a header or a query_param.")
	optional(f, "header_name", &t.header, identifier, "The header's name.")
	optional(f, "param_name", &t.param, identifier, "The query parameter's name.")
	var needs string
	switch kind {
	case "header":
		needs, t.param = "header_name", ""
	case "query_param":
		needs, t.header = "param_name", ""
	default:
		return
	}
	if f.given(needs) == nil {
		f.errorf(f.node.position, "missing-key", "tags sent as a %s need %q", kind, needs)
	}
	if t.header != "" {
		f.checkHeaderName(t.header, f.node.find(needs))
	}
}))

var commandShape = byKind(listNode, filled(texts, "word"), refine(text, func(l *loader, n *node, line string) ([]string, bool) {
	if strings.ContainsAny(line, `"'`) || strings.TrimSpace(line) == "" {
		l.errorf(n.position, "value", `no shell reads "command"; write it as a list: [program, argument, ...]`)
	}
	return strings.Fields(line), true
}))

var serverAddress = regexp.MustCompile(`^(?i:https?://[^/\s]|\$\{)`)

// serverURL is never quoted in a message, since it may hold a key.
var serverURL = inspect(text, func(l *loader, n *node, address string) {
	switch {
	case strings.Contains(address, "{{"):
		l.errorf(n.position, "value", "an MCP server's address is not a template; write ${VAR} to read the worker's environment")
	case !serverAddress.MatchString(address):
		l.errorf(n.position, "value", "an MCP server's address must start with http://, https:// or ${VAR}")
	}
})

// declareServers gives each MCP tool that names its server by URL an entry in
// p.MCPs, which takes over the tool's headers.
func (l *loader) declareServers(p *Playbook) {
	ids, uses := map[string]string{}, map[string]int{}
	declared := l.declared(serverNames)
	for _, t := range p.Tools {
		if t.Server == "" {
			continue
		}
		n := l.origin[t]
		if declared.has(t.Server) || !strings.ContainsAny(t.Server, "/:${") {
			l.mention(serverNames, t.Server, n.find("server"))
			if slices.ContainsFunc(p.MCPs, func(s *MCPServer) bool { return s.ID == t.Server && !s.Allows(t.Name) }) {
				l.errorf(n.find("server"), "value", `%s is not under the "allowed_tools" of %s`, quote(t.Name), quote(t.Server))
			}
			if t.Headers != nil {
				l.errorf(n.find("headers"), "value", `an MCP tool uses its server's headers; move these under "mcps"`)
			}
			continue
		}
		if address := n.get("server"); address != nil {
			serverURL.read(l, address)
		}
		identity := []string{t.Server}
		for _, h := range t.Headers {
			identity = append(identity, h.Name, h.Value.Source())
		}
		key := strings.Join(identity, "\x00")
		if ids[key] == "" {
			host := hostOf(t.Server)
			id := host
			for uses[host]++; !declared.add(id, n.position); uses[host]++ {
				id = fmt.Sprintf("%s-%d", host, max(uses[host], 2))
			}
			ids[key] = id
			p.MCPs = append(p.MCPs, &MCPServer{ID: id, URL: t.Server, Headers: t.Headers})
		}
		t.Server, t.Headers = ids[key], nil
	}
}

// hostOf names a server for turns and logs. Credentials turn up in the user
// part, the path, the query and a variable's default, so only the host is used.
func hostOf(address string) string {
	const unnamed = "mcp"
	u, err := url.Parse(variable.ReplaceAllString(address, "$$"))
	if err != nil || strings.Contains(u.Host, "$") {
		return unnamed
	}
	return cmp.Or(u.Hostname(), unnamed)
}
