package playbook

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

const (
	defaultTimeout = 30
	// reservedPrefix starts the names of the worker's own activities.
	reservedPrefix = "offstage."
	// reservedResult is where a session keeps its latest pipeline's result.
	reservedResult = "pipeline"

	refusedHelp = "Statuses which mean that the backend did not act, so that the request may be sent again."
)

var (
	methodShape = choice("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")

	toolTypeShape = convert(choice(HTTP, Function, "python", MCP), func(t ToolType) ToolType {
		if t == "python" {
			return Function
		}
		return t
	})

	toolName = inspect(identifier, func(l *loader, n *node, id string) {
		if strings.HasPrefix(id, reservedPrefix) {
			l.errorf(n.position, "reserved", "tool ids that start with %q are reserved; write %s",
				reservedPrefix, quote(strings.TrimPrefix(id, reservedPrefix)))
		}
	})

	toolDeclaration = inspect(toolName, func(l *loader, n *node, id string) {
		l.declare(toolNames, id, n.position, SeverityError)
	})

	resultKey = inspect(orBlank(identifier), func(l *loader, n *node, key string) {
		if key == reservedResult {
			l.errorf(n.position, "reserved", "the result key %q is reserved for pipeline.ok and pipeline.failed; choose another", key)
		}
	})

	updatePath = inspect(text, func(l *loader, n *node, path string) {
		if strings.Contains(path, "{{") || strings.Contains(path, "$.") || strings.Contains(path, "[") {
			l.warnf(n.position, "update-path", `this is read as a dotted path into the response, with no {{ }}, "$." or brackets; write it like items.0.id`)
		}
	})

	updatesShape = mapOf(updatePath, func(name, path string) Update { return Update{Name: name, Path: path} })
	whenShape    = orBlank(expression(whenScope))
	refusedShape = listOf(integer(300, 599))
)

var toolShape = object("a tool", func(f *fields, t *Tool) {
	*t = Tool{Type: HTTP, Method: "GET", Timeout: defaultTimeout}
	var body requestBody
	required(f, "id", &t.ID, toolDeclaration, "The name that checkpoints and pipelines call it by.")
	optional(f, "type", &t.Type, toolTypeShape, "Where it runs. python means function.")
	optional(f, "description", &t.Description, text, "Tells the Director what it does, where a checkpoint offers it.")
	optional(f, "method", &t.Method, methodShape, "The HTTP method.")
	optional(f, "url", &t.URL, orBlank(toolTemplate), "The address, as a template. Substituted values are percent-encoded.")
	optional(f, "headers", &t.Headers, headersShape, "Request headers, as templates.")
	optional(f, "body", &body, bodyShape, `The JSON body, whose text is templates. A lone "_template" key is rendered and then parsed.`)
	optional(f, "form", &body, bodyShape, "A form-encoded body, whose text is templates. Nested values are named a[b] and a[0].")
	optional(f, "body_text", &t.BodyText, toolTemplate, "The body as a template. Substituted values are escaped for its Content-Type.")
	optional(f, "basic_auth", &t.BasicAuth, basicAuthShape, "Credentials for HTTP Basic authentication.")
	optional(f, "args", &t.Args, slotsShape, "Arguments, taken from the slots of the same names or given by the Director.")
	optional(f, "name", &t.Name, orBlank(identifier), "The function's or the MCP tool's name, if it is not the id.")
	optional(f, "task_queue", &t.TaskQueue, orBlank(identifier), "Run a function as an activity on this Temporal task queue.")
	optional(f, "workflow", &t.Workflow, orBlank(identifier), "Start a Temporal workflow of this type on task_queue, in place of an activity.")
	optional(f, "server", &t.Server, orBlank(text), `An id under "mcps", or an MCP server's URL.`)
	optional(f, "store_response_as", &t.StoreAs, resultKey, "The key under results that keeps the answer.")
	optional(f, "env_updates", &t.EnvUpdates, updatesShape, "Env names, and the paths in an ok response to copy into them.")
	optional(f, "slot_updates", &t.SlotUpdates, updatesShape, "Slot names, and the paths in an ok response to copy into them.")
	optional(f, "when", &t.When, whenShape, "An expression. The call is skipped while it is false.")
	optional(f, "run_once", &t.RunOnce, boolean, "Send it at most once in a session.")
	optional(f, "once_per", &t.OncePer, toolTemplate, "A template. A run_once tool is sent at most once for each of its values, across all sessions.")
	optional(f, "idempotent", &t.Idempotent, boolean, "Sending it twice does no harm.")
	optional(f, "refused", &t.Refused, refusedShape, refusedHelp)
	optional(f, "timeout", &t.Timeout, duration, "Seconds to wait for an answer.")
	optional(f, "ttl_seconds", &t.TTL, durationOrZero, "Seconds after which an ok result expires.")
	optional(f, "on_expire", &t.OnExpire, orBlank(reference[string](handlerNames)), "The handler to run when the result expires.")
	optional(f, "compensate", &t.Compensate, orBlank(toolID), "The tool that undoes this one when a later step fails.")
	optional(f, "say_while", &t.SayWhile, line, "Said in place of the filler while it runs.")
	optional(f, "tier", &t.Tier, choice(Reversible, Compensable, Irreversible), "A compensable or irreversible tool waits for its checkpoint's required slots.")
	if f.describing() {
		return
	}
	t.Body, t.BodyTemplate = body.fields, body.template
	if t.TTL == 0 {
		f.noEffect(`without "ttl_seconds"`, "on_expire")
	}
	if t.Compensate != "" && t.Compensate == t.ID {
		f.errorf(f.node.find("compensate"), "value", "a tool cannot undo itself; name the tool that reverses it")
	}
	if t.Tier != "" {
		f.noEffect(`beside "tier", where it is for SuperDialog's supervisor; remove "tier" to undo this tool when a later step fails`, "compensate")
		t.Compensate = ""
	}
	if t.OncePer != nil && !t.RunOnce {
		f.errorf(f.node.find("once_per"), "value", `"once_per" needs "run_once: true"`)
	} else if t.OncePer != nil && t.OncePer.Reads() == nil {
		f.warnf(f.node.find("once_per"), "once-per", `this never changes, so only the first caller's call is ever sent; write a template, as in "{{ slots.invoice }}"`)
	}
	f.fitToType(t)
})

// fitToType checks a tool's keys against its type and clears what does not apply.
func (f *fields) fitToType(t *Tool) {
	if given := f.given("type"); given != nil && t.Type == HTTP && !strings.EqualFold(strings.TrimSpace(given.text), string(HTTP)) {
		return // the type is wrong, and has been reported
	}
	where := "on a tool of type " + string(t.Type)
	if t.Workflow != "" && (t.Type != Function || t.TaskQueue == "") {
		f.errorf(f.node.find("workflow"), "value", `"workflow" needs "type: function" and the "task_queue" of its worker`)
	}
	switch t.Type {
	case HTTP:
		f.noEffect(where, "task_queue", "server")
		if url := f.given("url"); t.URL == nil && (url == nil || url.kind == textNode && strings.TrimSpace(url.text) == "") {
			f.warnf(f.node.position, "missing-key", `this tool has no "url", so every call fails; add one, or set "type" to function or mcp`)
		}
		t.Name, t.TaskQueue, t.Server = "", "", ""
		f.fitBody(t)
	case Function:
		f.noEffect(where, "url", "headers", "body", "server")
		t.Method, t.URL, t.Headers, t.Body, t.BodyTemplate, t.Server = "", nil, nil, nil, nil, ""
	case MCP:
		f.noEffect(where, "url", "task_queue")
		if t.Server == "" {
			f.errorf(f.node.position, "missing-key", `a tool of type mcp needs "server": an id under "mcps", or a URL`)
		}
		t.Method, t.URL, t.TaskQueue = "", nil, ""
	}
	if t.Type != HTTP {
		f.noEffect(where, "form", "body_text", "basic_auth")
		if t.BodyText, t.BasicAuth = nil, nil; f.given("form") != nil {
			t.Body, t.BodyTemplate = nil, nil
		}
	}
	t.Name = cmp.Or(t.Name, t.ID)
}

var headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")

func (l *loader) checkHeaderName(name string, at position) {
	if !headerName.MatchString(name) { // it may be a whole header line, so it is not quoted
		l.errorf(at, "value", `a header's name is letters, digits and dashes, as in X-Api-Key: "{{ env.KEY }}"`)
	}
}

var headersShape = mapOf(
	inspect(headerTemplate, func(l *loader, n *node, t *lang.Template) {
		l.checkHeaderName(n.key, n.keyAt)
	}),
	func(name string, t *lang.Template) Header { return Header{name, t} })
