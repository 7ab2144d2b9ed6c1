// Package tool is what an engine and the code that runs tools say to each
// other: a Call, its Result, and how a Call becomes a request. It is pure.
//
// Calls and Results are stored in histories, so their JSON names are permanent.
package tool

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// Call is one attempt at a tool. It carries only what that attempt reads, and
// holds secrets: it is stored sealed, with Shown beside it.
type Call struct {
	Tool   *playbook.Tool      `json:"tool"`
	Server *playbook.MCPServer `json:"server,omitempty"`
	// Scope holds the parts of slots, env, results, event and args that the tool reads.
	Scope *lang.Dict `json:"scope,omitempty"`
	// Args are the arguments of a function, an MCP tool, or a tool that a model picked.
	Args *lang.Dict `json:"args,omitempty"`
	// View is set for a function.
	View *View `json:"view,omitempty"`
	// Caller is set for an agent's call.
	Caller *plugin.Caller `json:"caller,omitempty"`
	// Declared lists the env values in Scope that no result has replaced. They
	// are expanded afresh for each request, so a rotated ${VAR} applies.
	Declared []playbook.EnvVar `json:"declared,omitempty"`

	// Secrets are those of the session that a response might echo.
	Secrets []string `json:"secrets,omitempty"`
	// ShortSecrets are those in Scope that are too short to be among Secrets.
	ShortSecrets []string `json:"short_secrets,omitempty"`
	// Masking is the playbook's, and Lent the short secrets that a model passed on unseen.
	Masking secret.Rules `json:"masking,omitzero"`
	Lent    []string     `json:"lent,omitempty"`
	// SecretEnv lists the env names, among those read or updated, that hold secrets.
	SecretEnv []string `json:"secret_env,omitempty"`
	// Origins are the addresses that the playbook names, unexpanded. Credentials
	// go to a host named by a result only if it is one of these.
	Origins []string `json:"origins,omitempty"`

	// Step names the step and the entry that make this call; Fingerprint sums up
	// the request, secrets aside. The Idempotency-Key derives from both.
	Step        string `json:"site"`
	Fingerprint string `json:"fingerprint"`
	// Shared is set if a worker must give the call the tokens that all sessions share.
	Shared *Shared `json:"shared,omitempty"`
	// Webhook is set if a worker must give the call its session's WebhookToken.
	Webhook      bool   `json:"webhook,omitempty"`
	WebhookToken string `json:"-"`
	// Once is set for a call that must be claimed before it is sent.
	Once *Once `json:"once,omitempty"`
	// Announced means that no attempt sends the call before its activity has taken a heartbeat.
	Announced bool `json:"announced,omitempty"`
	// SealsValues keeps the masked request and answer out of the clear too. A worker of the first release could not read them.
	SealsValues bool `json:"seals_values,omitempty"`

	Shown Request `json:"-"`
	// Salt keeps the request from being guessed from the Fingerprint, which is stored in the clear.
	Salt string `json:"-"`
	// These are set by Input.Open.
	Session  string `json:"-"`
	FirstRun string `json:"-"`
	Dispatch string `json:"-"`
	// Predict is set if another step follows this call. It copies the engine, so
	// it must be called before the call is answered.
	Predict func() Prediction `json:"-"`
}

// Prediction returns the call that the engine will make straight after it is
// given an answer, if that can be known. It may be used once, on any goroutine.
type Prediction func(answer Result) (next Call, ok bool)

// View is what a function may see of its session.
type View struct {
	Slots   *lang.Dict `json:"slots"`
	Results *lang.Dict `json:"results"`
	// State is set for a Python function.
	State *State `json:"state,omitempty"`
}

// State is what else a function that was written for SuperDialog may read.
type State struct {
	Checkpoint playbook.Ref   `json:"checkpoint"`
	Env        *lang.Dict     `json:"env"`
	Transcript []wire.Message `json:"transcript"`
	// Confirmed names the slots that are.
	Confirmed []string `json:"confirmed"`
}

// Once describes the claim on a call that is sent at most once per session.
type Once struct {
	// Tool is the id of the run_once tool that is being called or undone.
	Tool string `json:"tool"`
	Undo bool   `json:"undo,omitempty"`
	// Per is a digest of the playbook's name, Tool and its once_per value, if it has one.
	// The call is then sent at most once for Per, in whichever session.
	Per string `json:"per,omitempty"`
	// Playbook and Request come with Per. Request is the Fingerprint without this session's
	// salt, for other sessions to compare. Like Per, it must be Salted before it is stored in the clear.
	Playbook string `json:"playbook,omitempty"`
	Request  string `json:"request,omitempty"`
	// Refusal is the status on which middleware replays the call, if any.
	Refusal int `json:"refusal,omitempty"`
	// Replay marks that one replay.
	Replay bool `json:"replay,omitempty"`
	// Again lets a call that failed be sent again: an idempotent undo.
	Again bool `json:"again,omitempty"`
}

// Salted returns o with digests against which only those who know salt can test a guess.
func (o Once) Salted(salt string) *Once {
	o.Per, o.Request = Digest(o.Per, salt), Digest(o.Request, salt)
	return &o
}

// Expired reports whether r is the middleware's status, which says that the backend
// turned the credentials away and did not act.
func (o Once) Expired(r Result) bool { return r.Status != 0 && r.Status == o.Refusal && !r.Unknown }

// Safe reports whether c may be sent again when no one can tell what became of it.
func (c Call) Safe() bool { return c.Tool.Safe() && c.Once == nil }

// ReadOnly reports whether c changes nothing, so that it may leave before history knows of it.
func (c Call) ReadOnly() bool { return c.Tool.ReadOnly() && c.Once == nil }

// Rejoins reports whether sending c again only waits for the first answer.
func (c Call) Rejoins() bool { return c.Tool.TaskQueue != "" }

// Key is the call's Idempotency-Key. session is anything that tells one session's keys from another's.
func (c Call) Key(session string) string {
	if c.Renews() {
		return Digest(session) // it belongs to no step
	}
	return Digest(session, c.Step, c.Tool.ID, c.Fingerprint)
}

// Sent describes the sending of c, if it is a write.
func (c Call) Sent(session string, at time.Time) wire.Sent {
	switch {
	case c.ReadOnly() || c.Tool.ID == ListID:
		return wire.Sent{}
	case c.Tool.Header("Idempotency-Key") != nil:
		return wire.Sent{At: at.UTC()}
	}
	return wire.Sent{Key: c.Key(session), At: at.UTC()}
}

// Provider says what kind of tool t is, in the wire's words.
func Provider(t *playbook.Tool) wire.Provider {
	switch t.Type {
	case playbook.Function:
		return wire.ProviderLocal
	case playbook.MCP:
		return wire.ProviderMCP
	}
	return wire.ProviderHTTP
}

// Use describes an attempt for a Turn.
func (c Call) Use(r Result) wire.ToolUse {
	return wire.ToolUse{
		Name: c.Tool.ID, Provider: Provider(c.Tool), Server: c.Tool.Server,
		OK: r.OK, Status: wire.Status(r.Status), Error: r.Error, MS: r.MS,
		Unknown: r.Unknown, Recorded: r.Recorded,
	}
}

// Limits on what a call brings back.
const (
	MaxResponseBytes = 8 << 20
	MaxDataBytes     = 256 << 10
)

// Result is what came of a Call. A failure is a Result like any other. Its
// secrets are masked everywhere but in Private.
type Result struct {
	OK     bool      `json:"ok"`
	Status int       `json:"status,omitempty"`
	Data   lang.JSON `json:"data,omitzero"`
	Error  string    `json:"error,omitempty"`
	// Unsent means that the request provably never left. Unknown means that it may
	// have been acted on: it got no answer, or a Status that does not say. Refused
	// means that the tool lists the Status as one on which the backend does not act.
	Unsent  bool `json:"unsent,omitempty"`
	Unknown bool `json:"unknown,omitempty"`
	Refused bool `json:"refused,omitempty"`
	// Tokenless means that the call is Unsent until a shared middleware's first refresh.
	// Generation is that of the shared tokens which it was sent with.
	Tokenless  bool `json:"tokenless,omitempty"`
	Generation int  `json:"generation,omitempty"`
	// Source, in a raw result, is the key in Data of the text that its other fields were read from.
	Source string `json:"-"`
	// Truncated says what was too large to keep, if anything was.
	Truncated  string        `json:"truncated,omitempty"`
	RetryAfter time.Duration `json:"retry_after,omitempty"`
	MS         int64         `json:"ms"`
	Sent       wire.Sent     `json:"sent,omitzero"`

	// Recorded means that this is the answer to an earlier call, made at SentAt
	// with that Fingerprint. Final means that it has had its replay already, and
	// Elsewhere that another session made it.
	Recorded    bool      `json:"recorded,omitempty"`
	Elsewhere   bool      `json:"elsewhere,omitempty"`
	Final       bool      `json:"final,omitempty"`
	SentAt      time.Time `json:"sent_at,omitzero"`
	Fingerprint string    `json:"fingerprint,omitempty"`

	// Interrupt is the id of words that had interrupted by the time the call was over. Dropped means that it gave way to them.
	Interrupt string `json:"interrupt,omitempty"`
	Dropped   bool   `json:"dropped,omitempty"`

	Private Private `json:"private,omitzero"`
}

// Private is the part of a Result that is stored sealed.
type Private struct {
	// Data is the real data, where masking changed it.
	Data lang.JSON `json:"data,omitzero"`
	// Env and Slots are the tool's updates, taken from the whole response.
	Env   *lang.Dict `json:"env,omitempty"`
	Slots *lang.Dict `json:"slots,omitempty"`
	// Masked lists the updates whose values read as secrets in the response, as
	// "env.NAME" and "slots.NAME".
	Masked []string `json:"masked,omitempty"`
	// Secrets are those first met in this request or its response.
	Secrets []string `json:"secrets,omitempty"`
	// Numerals are the response's lang.Numerals.
	Numerals []string `json:"numerals,omitempty"`
}

// RealData is the data with nothing masked.
func (r Result) RealData() lang.Value {
	if r.Private.Data.Value != nil {
		return r.Private.Data.Value
	}
	return r.Data.Value
}

// Outcome is one word for r, for metrics and spans.
func (r Result) Outcome() string {
	switch {
	case r.Recorded:
		return "recorded"
	case r.OK:
		return "ok"
	case r.Unknown:
		return "unknown"
	case r.Unsent:
		return "unsent"
	}
	return "failed"
}

// Event describes r for the journal.
func (r Result) Event(id, storeAs string) wire.Event {
	status, _ := wire.Status(r.Status).MarshalJSON() // a number or null
	ok := r.OK
	return wire.Event{
		Type: wire.EventToolResult, Tool: id, StoreAs: storeAs,
		OK: &ok, Status: status, Data: lang.AppendJSON(nil, r.Data.Value), Error: r.Error, Sent: r.Sent, Unknown: r.Unknown, Recorded: r.Recorded,
	}
}

// Unsent is the result of a call that never left.
func Unsent(cause error) Result {
	return Result{Unsent: true, Error: "not sent: " + cause.Error()}
}

// Unknown is the result of a call that got no answer.
func Unknown(cause error) Result {
	return Result{Unknown: true, Error: unknownPrefix + cause.Error()}
}

const unknownPrefix = "outcome unknown: "

// Undone is the answer of a run_once tool whose call has been undone.
func Undone(id string) Result {
	return Result{Recorded: true, Final: true, Error: id + " was undone, and a run_once tool is not sent again"}
}

// Digest sums up parts in 32 hex digits.
func Digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}
