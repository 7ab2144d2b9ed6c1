// Package activities is everything that touches the world: tools, models and
// the run_once claim.
//
// Each payload shows what it safely can and seals the rest, so a history reads
// in the Temporal UI with no codec server. Histories keep these payloads and
// the activities' names, so both are permanent.
package activities

import (
	"fmt"
	"time"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/seal"
	"github.com/offstage/offstage/internal/snapshot"
	"github.com/offstage/offstage/internal/tool"
	"github.com/offstage/offstage/playbook"
)

// The names of the activities. A tool's activity has the tool's id.
const (
	NameLoad          = "offstage.LoadPlaybook"
	NameDirector      = "offstage.Director"
	NameAudit         = "offstage.AuditClaims"
	NameSessionExists = "offstage.SessionExists"
	// NameSendAhead takes a ToolInput, sends the call and answers with its Permit.
	NameSendAhead = "offstage.SendAhead"
	// NameCommit never runs: scheduling and cancelling it ends a workflow task.
	NameCommit = "offstage.Commit"
)

// ErrorNotStarted is the type of the error from a first attempt that did
// nothing, because its worker has the wrong key. The activity may be dispatched
// afresh, however unsafe the call.
const ErrorNotStarted = "NotStarted"

// HeartbeatTimeout is how long a silent worker keeps a call before another takes it.
const HeartbeatTimeout = 4 * time.Second

// HeartbeatInterval is how often a running activity reports.
const HeartbeatInterval = time.Second

// MaxPayloadBytes is what stays under Temporal's 2 MB once it is in base64.
const MaxPayloadBytes = 1400 << 10

// Loaded is the result of NameLoad.
type Loaded struct {
	// Error says why no session can start; nothing else is set with it.
	Error    string            `json:"error,omitempty"`
	Snapshot snapshot.Snapshot `json:"snapshot"`
	// Env is the playbook's, with ${VAR} expanded.
	Env seal.Box[[]playbook.EnvVar] `json:"env,omitempty"`
	// Attributes lists the search attributes that the namespace has.
	Attributes []string `json:"attributes,omitempty"`
	// Quick lists the tools that have been answering this worker quickly.
	Quick []string `json:"quick,omitempty"`
}

// ToolInput is the argument of a tool's activity.
type ToolInput struct {
	Request tool.Request `json:"request"`
	// FirstRun is the session's first run id, which keys its claims.
	FirstRun string              `json:"first_run"`
	Sealed   seal.Box[tool.Call] `json:"sealed"`
	Permit   Permit              `json:"permit,omitzero"`
	// Wait is how long a local activity may wait for the answer.
	Wait time.Duration `json:"-"`
}

// NewToolInput seals a call. With an error, the input is over MaxPayloadBytes.
func NewToolInput(keys *seal.Keys, call tool.Call, firstRun string) (ToolInput, error) {
	in := ToolInput{Request: call.Shown, FirstRun: firstRun, Sealed: seal.Seal(keys, call)}
	if len(in.Sealed) > MaxPayloadBytes {
		return in, fmt.Errorf("the values it reads are over %d KiB compressed", MaxPayloadBytes>>10)
	}
	return in, nil
}

// dispatch is the same for each of Temporal's attempts at one call, and differs
// for any other, since sealing draws a nonce.
func (in ToolInput) dispatch() string {
	if in.Permit.ID != "" {
		return in.Permit.ID
	}
	return tool.Digest(string(in.Sealed))
}

// Permit gives one call to the worker process that issued it, which sends the
// call at most once. To any other worker it says that the call may have left.
// It does for a call that leaves outside a regular activity what being the first
// attempt does for one inside.
type Permit struct {
	// ID is also that of the call's regular activity, if it comes to need one.
	ID   string `json:"id"`
	Run  string `json:"run"`
	Tool string `json:"tool"`
	Site string `json:"site"`
}

// Covers reports whether p was issued for the step that makes call.
func (p Permit) Covers(call tool.Call) bool { return p.Tool == call.Tool.ID && p.Site == call.Site }

// ToolOutput is the result of a tool's activity.
type ToolOutput struct {
	// Request is repeated by a local activity, whose input history does not keep.
	Request tool.Request `json:"request,omitzero"`
	// Pending means that a local activity has left the call to a regular one.
	Pending bool `json:"pending,omitempty"`
	// Permit is that of a Pending call, if it has one.
	Permit Permit `json:"permit,omitzero"`
	// Next is the permit of the call that follows, if the worker is sending that ahead.
	Next Permit `json:"next,omitzero"`
	// Waited is how long a local activity held up its workflow task.
	Waited time.Duration          `json:"waited_ns,omitempty"`
	Result tool.Result            `json:"result,omitzero"`
	Sealed seal.Box[tool.Private] `json:"sealed,omitempty"`
}

func sealResult(keys *seal.Keys, r tool.Result) ToolOutput {
	out := ToolOutput{Result: r}
	if p := r.Private; p.Data.Value != nil || p.Env != nil || p.Slots != nil || len(p.Secrets) > 0 {
		out.Sealed = seal.Seal(keys, p)
	}
	out.Result.Private = tool.Private{}
	return out
}

// Open returns the whole result.
func (out ToolOutput) Open(keys *seal.Keys) (r tool.Result, err error) {
	r = out.Result
	r.Private, err = out.Sealed.Open(keys)
	return r, err
}

// DirectorInput is the argument of NameDirector.
type DirectorInput struct {
	// Model is the playbook's choice, or empty.
	Model  string                  `json:"model,omitempty"`
	Sealed seal.Box[model.Request] `json:"sealed"`
}

// DirectorOutput is the result of NameDirector: a verdict, or why there is none.
type DirectorOutput struct {
	Error string `json:"error,omitempty"`
	// Verdict has its secrets masked. Sealed is the real one.
	Verdict *wire.Verdict           `json:"verdict,omitempty"`
	Sealed  seal.Box[*wire.Verdict] `json:"sealed,omitempty"`
}

// AuditInput is the argument of NameAudit, which answers with a wire.Failure
// for each of Tools that another history of the session has sent.
type AuditInput struct {
	FirstRun string   `json:"first_run"`
	Tools    []string `json:"tools"`
}
