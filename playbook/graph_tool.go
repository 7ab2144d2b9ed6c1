package playbook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

// flowAction is an HTTP call that nodes make on entry.
type flowAction struct {
	Tool
	name                          string
	url, headers, body, condition *node
}

var flowHeadersShape = mapOrPairs(headersShape)

var flowActionShape = object("an action", func(f *fields, a *flowAction) {
	a.Type, a.Timeout = HTTP, defaultTimeout
	required(f, "id", &a.ID, toolDeclaration, "The name that nodes run it by.")
	required(f, "name", &a.name, text, "What it does.")
	required(f, "method", &a.Method, methodShape, "The HTTP method.")
	required(f, "url", &a.url, written, "The address, as a template.")
	optional(f, "headers", &a.headers, deferred(flowHeadersShape), "Request headers, as templates.")
	optional(f, "body_template", &a.body, orBlank(deferred(anything)), `Another name for "body", which replaces it.`)
	optional(f, "body", &a.body, orBlank(deferred(anything)), "The JSON body, as a mapping or as text.")
	if f.given("body").filled() {
		f.noEffect(`beside "body"`, "body_template")
	}
	optional(f, "timeout", &a.Timeout, duration, "Seconds to wait for an answer.")
	optional(f, "store_response_as", &a.StoreAs, resultKey, "The name that templates read the answer by.")
	optional(f, "run_once", &a.RunOnce, boolean, "Send it at most once in a session.")
	optional(f, "condition", &a.condition, written, "The call is skipped while this is false.")
	optional(f, "env_updates", &a.EnvUpdates, listOf(byValue(flowUpdateShape)), "Values to copy out of an ok response.")
	f.ignored("description", "identifier", "string_fields")
	a.Name = a.ID
})

var flowUpdateShape = object("an env update", func(f *fields, u *Update) {
	required(f, "env_key", &u.Name, identifier, "The env name to write.")
	required(f, "result_path", &u.Path, updatePath, "The dotted path of the value in the response.")
	// Authors mean either the response's own "data" or the result's.
	if rest, ok := strings.CutPrefix(u.Path, "data."); ok {
		u.OrPath = rest
	}
})

func (l *loader) lowerAction(a *flowAction) *Tool {
	t := &a.Tool
	l.origin[t] = l.origin[a]
	if a.url != nil {
		t.URL, _ = toolTemplate.read(l, a.url)
	}
	if a.headers != nil {
		t.Headers, _ = flowHeadersShape.read(l, a.headers)
	}
	if a.condition != nil {
		t.When = l.bareCondition(a.condition)
	}
	body := a.body
	if body != nil && body.kind == textNode {
		parsed, _ := lang.ParseJSON([]byte(body.text))
		if _, isObject := parsed.(*lang.Dict); isObject {
			body = embed(parsed, body)
		}
	}
	switch {
	case !body.filled():
	case body.kind < listNode:
		t.BodyTemplate, _ = orBlank(toolTemplate).read(l, body)
	default:
		t.Body = new(l.body(body))
	}
	return t
}

// embed turns JSON that was written inside a scalar into nodes that stand where the scalar does.
func embed(v lang.Value, in *node) *node {
	n := &node{position: in.position, key: in.key, keyAt: in.keyAt, style: embedded}
	switch v := v.(type) {
	case nil:
	case string:
		n.kind, n.text = textNode, v
	case bool:
		n.kind, n.text = boolNode, lang.Text(v)
	case []lang.Value:
		n.kind = listNode
		for _, item := range v {
			n.children = append(n.children, embed(item, in))
		}
	case *lang.Dict:
		n.kind = mapNode
		for key, member := range v.All() {
			child := embed(member, in)
			child.key = key
			n.children = append(n.children, child)
		}
	default:
		n.kind, n.text = numberNode, string(lang.AppendJSON(nil, v))
	}
	return n
}

// flowTool is a tool that the Director picks.
type flowTool struct {
	Tool
	url, token *node
}

var flowToolShape = object("a flow tool", func(f *fields, t *flowTool) {
	t.Tool = Tool{Type: Function, Method: "POST", Timeout: defaultTimeout, FromGraph: true}
	var name string
	f.allowOthers()
	optional(f, "id", &t.ID, toolName, "The name that the Director calls it by.")
	optional(f, "name", &name, text, "Stands in for a missing id.")
	optional(f, "description", &t.Description, text, "Tells the Director what it does.")
	optional(f, "input_schema", &t.Schema, argumentSchemaShape, "A JSON Schema of its arguments.")
	optional(f, "type", &t.Type, toolTypeShape, "Where it runs. python means function.")
	optional(f, "handler_id", &t.Name, orBlank(identifier), "The registered function's name, if it is not the id.")
	optional(f, "url", &t.url, written, "The address that the arguments are sent to, as a JSON body.")
	optional(f, "method", &t.Method, methodShape, "The HTTP method.")
	optional(f, "auth", &t.token, byValue(authShape), "Credentials for an http tool.")
	optional(f, "server", &t.Server, orBlank(serverURL), "The MCP server's URL.")
	if f.describing() {
		return
	}
	if f.given("id") == nil && name != "" {
		t.ID, _ = toolName.read(f.loader, f.given("name"))
	}
	missing := ""
	switch {
	case f.given("id") == nil && name == "":
		missing = "id"
	case t.Type == HTTP && t.url == nil:
		missing = "url"
	case t.Type == MCP && t.Server == "":
		missing = "server"
	}
	if missing != "" {
		f.errorf(f.node.position, "missing-key", "a flow tool of type %s needs %q", t.Type, missing)
	}
	if t.Type != HTTP {
		t.Method, t.url = "", nil
	}
	if t.Type != MCP {
		t.Server = ""
	}
	if t.Type != Function || t.Name == "" {
		t.Name = t.ID
	}
})

var argumentSchemaShape = refine(mapping, func(_ *loader, n *node, _ *node) (json.RawMessage, bool) {
	// encoding/json's own spelling, so that a snapshot holds the same bytes.
	data, err := json.Marshal(lang.JSON{Value: n.value()})
	return data, err == nil && n.filled()
})

var authShape = object(`"auth"`, func(f *fields, token **node) {
	var kind string
	f.allowOthers()
	optional(f, "type", &kind, trimmed, "Only bearer has an effect.")
	optional(f, "token", token, written, "The bearer token. It may hold ${VAR}.")
	if !strings.EqualFold(kind, "bearer") {
		f.noEffect("unless it is bearer", "type")
		*token = nil
	}
})

// offer adds the tools to the playbook and returns their ids there. A node's
// tool whose id is already taken by a different one becomes NODE__ID.
func (w *lowering) offer(tools []*flowTool, owner string) (ids []string) {
	for _, t := range tools {
		n := w.origin[t]
		definition := string(lang.AppendJSON(nil, n.value()))
		if t.ID != "" && w.offered[definition] == "" {
			tool := t.Tool
			if owner != "" && w.declared(toolNames).has(t.ID) {
				tool.ID = owner + "__" + t.ID
			}
			w.declare(toolNames, tool.ID, n.find("id"), SeverityError)
			if t.url != nil {
				tool.URL = w.setting(t.url, "", "URL", toolScope)
			}
			if t.token != nil && t.Type != Function {
				if bearer := w.setting(t.token, "Bearer ", "TOKEN", headerScope); bearer != nil {
					tool.Headers = []Header{{"Authorization", bearer}}
				}
			}
			w.origin[&tool], w.offered[definition] = n, tool.ID
			w.p.Tools = append(w.p.Tools, &tool)
		}
		ids = append(ids, cmp.Or(w.offered[definition], t.ID))
	}
	return ids
}

// setting compiles a flow tool's URL or token. One that is secret or holds
// ${VAR} moves to env, where it is expanded, sealed and masked like any other.
func (w *lowering) setting(n *node, prefix, kind string, in *scope) *lang.Template {
	source := *n
	if !strings.Contains(n.text, "{{") && (in.secret || Variables(n.text) != nil) {
		name := fmt.Sprintf("OFFSTAGE_TOOL_%d_%s", len(w.p.Tools), kind)
		w.p.Env, w.bare.env[name] = append(w.p.Env, EnvVar{name, n.text}), true
		source.text = "{{ " + name + " }}"
	}
	source.text, source.style = prefix+source.text, embedded
	t, _ := template(in).read(w.loader, &source)
	return t
}
