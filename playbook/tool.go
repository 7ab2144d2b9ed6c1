package playbook

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Seconds is a duration as playbooks write it.
type Seconds float64

// Duration converts s.
func (s Seconds) Duration() time.Duration {
	return time.Duration(float64(s) * float64(time.Second))
}

// ToolType says where a tool runs.
type ToolType string

// The tool types. "type: python" loads as Function.
const (
	HTTP     ToolType = "http"
	Function ToolType = "function"
	MCP      ToolType = "mcp"
)

// Tier says how far a tool's effect can be taken back. All but
// Reversible make it wait for its checkpoint's required slots.
type Tier string

// The tiers. A tool may have none.
const (
	Reversible   Tier = "reversible"
	Compensable  Tier = "compensable"
	Irreversible Tier = "irreversible"
)

// Tool is one call to the outside world.
type Tool struct {
	ID          string   `json:"id"`
	Type        ToolType `json:"type"`
	Description string   `json:"description,omitempty"`

	// Method is in upper case.
	Method  string    `json:"method,omitempty"`
	URL     *Template `json:"url,omitempty"`
	Headers []Header  `json:"headers,omitempty"`
	// At most one of Body, BodyTemplate ("_template") and BodyText is set.
	Body         *Body     `json:"body,omitempty"`
	BodyTemplate *Template `json:"body_template,omitempty"`
	BodyText     *Template `json:"body_text,omitempty"`
	// BodyType is the Content-Type of a "form" or of BodyText, which a header outranks.
	BodyType  string     `json:"body_type,omitempty"`
	BasicAuth *BasicAuth `json:"basic_auth,omitempty"`

	// Name is the registered function or the MCP server's tool. It is the id
	// unless the file says otherwise.
	Name      string `json:"name,omitempty"`
	TaskQueue string `json:"task_queue,omitempty"`
	// Workflow is the type of the workflow to start on TaskQueue, in place of an activity.
	Workflow string `json:"workflow,omitempty"`
	// Python is set, with TaskQueue, by a worker that has found the function on its Python worker.
	// Alone, it means that no worker had the function, and a Python one may yet.
	Python bool `json:"python,omitempty"`
	// Server is an id in Playbook.MCPs. The loader declares one for a URL.
	Server string  `json:"server,omitempty"`
	Args   []*Slot `json:"args,omitempty"`
	// Schema is the JSON Schema of the arguments that a model gives. When it is
	// empty, Args describes them.
	Schema json.RawMessage `json:"schema,omitempty"`
	// FromGraph marks an entry of a flow graph's "tools": over HTTP its
	// arguments are the body, and its data is written to slots.
	FromGraph bool `json:"from_graph,omitempty"`

	StoreAs     string   `json:"store_response_as,omitempty"`
	EnvUpdates  []Update `json:"env_updates,omitempty"`
	SlotUpdates []Update `json:"slot_updates,omitempty"`
	When        *Expr    `json:"when,omitempty"`
	RunOnce     bool     `json:"run_once,omitempty"`
	Idempotent  bool     `json:"idempotent,omitempty"`
	// OncePer makes a RunOnce tool once for each of its values, across sessions.
	OncePer *Template `json:"once_per,omitempty"`
	// Refused lists the statuses which mean that the backend did not act.
	Refused    []int   `json:"refused,omitempty"`
	Timeout    Seconds `json:"timeout"`
	TTL        Seconds `json:"ttl_seconds,omitempty"`
	OnExpire   string  `json:"on_expire,omitempty"`
	Compensate string  `json:"compensate,omitempty"`
	Tier       Tier    `json:"tier,omitempty"`

	// SayWhile takes the filler's place while a call is out.
	SayWhile *Template `json:"say_while,omitempty"`
}

// ReadOnly reports whether t is an HTTP request that changes nothing.
func (t *Tool) ReadOnly() bool {
	return t.Type == HTTP && (t.Method == "GET" || t.Method == "HEAD" || t.Method == "OPTIONS")
}

// Safe reports whether sending t twice does no harm.
func (t *Tool) Safe() bool { return t.ReadOnly() || t.Idempotent }

// InProcess reports whether t is a function that the worker itself must have.
func (t *Tool) InProcess() bool { return t.Type == Function && t.TaskQueue == "" }

// Header returns the value of t's header of that name, in any letter case, or nil.
func (t *Tool) Header(name string) *Template {
	for _, h := range slices.Backward(t.Headers) {
		if strings.EqualFold(h.Name, name) {
			return h.Value
		}
	}
	return nil
}

// BasicAuth is what the Authorization header is made from. Password may be nil.
type BasicAuth struct {
	User     *Template `json:"user"`
	Password *Template `json:"password,omitempty"`
}

// Header is one request header.
type Header struct {
	Name  string    `json:"name"`
	Value *Template `json:"value"`
}

// Body is a JSON value whose text, at any depth, is templates. It is an object
// if Fields is not nil, a list if Items is not nil, text if Text is not nil,
// and Literal otherwise.
type Body struct {
	Fields  []BodyField `json:"fields,omitzero"`
	Items   []Body      `json:"items,omitzero"`
	Text    *Template   `json:"text,omitempty"`
	Literal JSON        `json:"literal,omitzero"`
}

// BodyField is one member of an object in a Body.
type BodyField struct {
	Key   string `json:"key"`
	Value Body   `json:"value"`
}

// Update copies a value out of an ok result's data.
type Update struct {
	Name string `json:"name"`
	Path string `json:"path"`
	// OrPath is tried when Path finds nothing.
	OrPath string `json:"or_path,omitempty"`
}

// MCPServer is a source of tools, reached by URL or by running Command.
type MCPServer struct {
	ID string `json:"id"`
	// URL and Command may hold ${VAR}.
	URL     string   `json:"url,omitempty"`
	Command []string `json:"command,omitempty"`
	// Env is what Command gets besides the basics, such as PATH. It may hold ${VAR}.
	Env     []EnvVar `json:"env,omitempty"`
	Headers []Header `json:"headers,omitempty"`
	// Auth demands a header provider on the worker.
	Auth bool     `json:"auth,omitempty"`
	Tags []string `json:"tool_tags,omitempty"`
	// With tags, exactly one of TagHeader and TagParam is set.
	TagHeader string `json:"tag_header,omitempty"`
	TagParam  string `json:"tag_param,omitempty"`
	// Allowed, if set, names the only tools of the server's that may be used.
	Allowed []string `json:"allowed_tools,omitempty"`
}

// Middleware refreshes credentials and replays a call that got OnStatus.
type Middleware struct {
	OnStatus    int    `json:"on_status"`
	RefreshWith string `json:"refresh_with"`
	// Shared makes one refresh serve every session and worker.
	Shared bool `json:"shared,omitempty"`
}

// Pipeline runs tools in order and routes on their results.
type Pipeline struct {
	ID    string `json:"id"`
	Steps []Step `json:"steps"`
	// Background means that the call goes on while it runs.
	Background bool `json:"background,omitempty"`
	// One of these is said when it has ended, if it ran in the background or for a handler.
	Say       *Template `json:"say,omitempty"`
	SayFailed *Template `json:"say_failed,omitempty"`
}

// Step is one call in a pipeline. The keys of On are "ok", "failed",
// "unknown", "repeat" and "http_NNN".
type Step struct {
	Tool string            `json:"tool"`
	On   map[string]Branch `json:"on,omitempty"`
}

// Branch says what follows a step's result. The zero Branch is "continue".
type Branch struct {
	To    Ref    `json:"to,omitempty"`
	Retry *Retry `json:"retry,omitempty"`
}

// Target returns where the branch routes, at once or when its retries are spent.
func (b Branch) Target() Ref {
	if b.Retry != nil {
		return b.Retry.OnExhaust
	}
	return b.To
}

// Retry repeats a step up to Times more, then routes to OnExhaust if it is set.
type Retry struct {
	Times     int `json:"times"`
	OnExhaust Ref `json:"on_exhaust,omitempty"`
}

// SessionEnd is the Handler.On for the end of the call.
const SessionEnd = "session.end"

// Handler runs a pipeline when "webhook.NAME" or "timer.NAME" arrives, or at SessionEnd.
type Handler struct {
	ID       string `json:"id"`
	On       string `json:"on"`
	Pipeline string `json:"pipeline"`
}
