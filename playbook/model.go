// Package playbook loads SuperDialog playbooks and Extra agent files, checks
// them, and lowers every format to one model.
//
// The model's JSON form is stored in the history of each session, so its
// field names are permanent. A loaded Playbook is read-only and safe to share.
package playbook

import "github.com/offstage/offstage/internal/lang"

// The compiled texts and the JSON values that a Playbook holds.
type (
	Template = lang.Template
	Expr     = lang.Expr
	Value    = lang.Value
	Dict     = lang.Dict
	JSON     = lang.JSON
)

// Playbook is a checked playbook with its defaults filled in. Every ref and
// id in it exists.
type Playbook struct {
	// Checkpoints holds those of every journey, in written order.
	Checkpoints    []*Checkpoint   `json:"checkpoints,omitempty"`
	Initial        Ref             `json:"initial,omitempty"`
	Persona        string          `json:"persona,omitempty"`
	KnowledgeBase  *Template       `json:"knowledge_base,omitempty"`
	Env            []EnvVar        `json:"env,omitempty"`
	Views          []View          `json:"views,omitempty"`
	Tools          []*Tool         `json:"tools,omitempty"`
	MCPs           []*MCPServer    `json:"mcps,omitempty"`
	Pipelines      []*Pipeline     `json:"pipelines,omitempty"`
	Handlers       []*Handler      `json:"handlers,omitempty"`
	Interrupts     []*Interrupt    `json:"interrupts,omitempty"`
	Middleware     *Middleware     `json:"middleware,omitempty"`
	Policies       Policies        `json:"policies"`
	MultiEntity    bool            `json:"multi_entity,omitempty"`
	Guidelines     Guidelines      `json:"guidelines"`
	Pronunciations []Pronunciation `json:"pronunciations,omitempty"`
	// ReadsSession is true if any template or expression reads "session".
	ReadsSession bool `json:"reads_session,omitempty"`
	// ReadsCalls is true if any reads "calls".
	ReadsCalls bool `json:"reads_calls,omitempty"`
	// Recaps lists those of the session's "transcript" and "summary" that are read.
	Recaps []string `json:"recaps,omitempty"`
	// Masking is zero in a snapshot of the first release.
	Masking Masking `json:"masking,omitzero"`
	// Agents is set for an agent file, which has no checkpoints.
	Agents *Agents `json:"agents,omitempty"`

	index index
}

// Ref names a checkpoint as "journey.checkpoint". The zero Ref names none.
type Ref string

// Gate says whether a slot must be confirmed before a rule may rely on it.
type Gate string

// The gates.
const (
	Soft Gate = "soft"
	Hard Gate = "hard"
)

// Caller is the entity of a checkpoint that names none.
const Caller = "caller"

// Checkpoint is one stage of a call.
type Checkpoint struct {
	Ref         Ref       `json:"ref"`
	Goal        string    `json:"goal,omitempty"`
	Guidance    *Template `json:"guidance,omitempty"`
	NeverSay    []string  `json:"never_say,omitempty"`
	Slots       []*Slot   `json:"slots,omitempty"`
	Entity      string    `json:"entity"`
	Gate        Gate      `json:"gate"`
	Rules       []*Rule   `json:"advance_when,omitempty"`
	SayVerbatim *Template `json:"say_verbatim,omitempty"`
	ExitSay     *Template `json:"exit_say,omitempty"`
	Auto        bool      `json:"auto,omitempty"`
	Strict      bool      `json:"strict,omitempty"`
	Handover    bool      `json:"handover,omitempty"`
	Transfer    *Template `json:"transfer,omitempty"`
	OnEnter     []string  `json:"on_enter,omitempty"`
	Pipeline    string    `json:"pipeline,omitempty"`
	OnFailure   Ref       `json:"on_failure,omitempty"`
	TurnBudget  int       `json:"turn_budget,omitempty"`
	Terminal    bool      `json:"terminal,omitempty"`
	Outcome     string    `json:"outcome,omitempty"`
	// Tools and MCPs are offered to the Director while the call is here.
	Tools []string `json:"tools,omitempty"`
	MCPs  []string `json:"mcps,omitempty"`
	// ThenSay is an instruction for the Talker's next reply after a rule leaves.
	ThenSay *Template `json:"then_say,omitempty"`
	// Context is empty when that of the policies applies.
	Context Context `json:"context,omitempty"`
	// SkipsKB keeps the knowledge base from the Talker. The loader sets it from usesKB.
	SkipsKB bool `json:"skips_kb,omitempty"`

	usesKB *bool
}

// Context says how much of the call so far the models see at a checkpoint.
type Context string

// The contexts. The zero one is Append.
const (
	Append           Context = "append"
	Reset            Context = "reset"
	ResetWithSummary Context = "reset_with_summary"
)

// SlotType says how a verdict's value is coerced.
type SlotType string

// The slot types.
const (
	Str    SlotType = "str"
	Int    SlotType = "int"
	Float  SlotType = "float"
	Bool   SlotType = "bool"
	Date   SlotType = "date"
	Time   SlotType = "time"
	Email  SlotType = "email"
	Phone  SlotType = "phone"
	Enum   SlotType = "enum"
	Array  SlotType = "array"
	Object SlotType = "object"
)

// Slot declares a value learned during a call, or a tool's argument.
type Slot struct {
	Name        string   `json:"name"`
	Type        SlotType `json:"type"`
	Values      []string `json:"values,omitempty"`
	Description string   `json:"description,omitempty"`
	Required    bool     `json:"required,omitempty"`
	// Pattern must match the whole value. Min and Max are as written, and empty for none.
	Pattern string `json:"pattern,omitempty"`
	Min     string `json:"min,omitempty"`
	Max     string `json:"max,omitempty"`
	// Gate is empty when the checkpoint's gate applies. The loader makes a
	// date slot hard unless it says otherwise.
	Gate          Gate         `json:"gate,omitempty"`
	Authoritative bool         `json:"authoritative,omitempty"`
	Invalidates   []string     `json:"invalidates,omitempty"`
	ResolveFrom   *ResolveFrom `json:"resolve_from,omitempty"`
	// Secret is nil where the name decides. Sessions go by Playbook.Masking.
	Secret *bool `json:"-"`
	// FromHost says that the host supplies the value.
	FromHost bool `json:"from_host,omitempty"`
	// AllowEmpty makes blank text a value.
	AllowEmpty bool `json:"allow_empty,omitempty"`
	// Anchored means that a verdict's value must come from the caller's words.
	Anchored bool `json:"anchored,omitempty"`
}

// ResolveFrom points at the names and ids that the Director may choose among.
type ResolveFrom struct {
	Result    string `json:"result"`
	ListField string `json:"list_field"`
	NameField string `json:"name_field"`
	IDField   string `json:"id_field"`
}

// Rule is a way out of a checkpoint. With Expr it is an expr rule; without,
// the Director judges When.
type Rule struct {
	When     string   `json:"when,omitempty"`
	Expr     *Expr    `json:"expr,omitempty"`
	To       Ref      `json:"to"`
	Requires []string `json:"requires,omitempty"`
	// MayBeBlank lists those of Requires that blank text meets.
	MayBeBlank []string `json:"may_be_blank,omitempty"`
	Set        *Dict    `json:"set,omitempty"`
	// Edges are the ids of the flow graph edges that became this rule.
	Edges []string `json:"edges,omitempty"`
}

// View is a value computed for speech.
type View struct {
	Name string `json:"name"`
	Expr *Expr  `json:"expr"`
}

// Interrupt is an exit that the Director may take from any checkpoint.
type Interrupt struct {
	ID   string `json:"id"`
	When string `json:"when"`
	To   Ref    `json:"to"`
	// Event marks "judge: event", which is not offered to the Director.
	Event  bool `json:"event,omitempty"`
	Resume bool `json:"resume,omitempty"`
}

// Policies are the behaviours that need no model.
type Policies struct {
	Silence     *Silence `json:"silence,omitempty"`
	HoldTimeout Seconds  `json:"hold_timeout"`
	IdleTimeout Seconds  `json:"idle_timeout"`
	Linger      Seconds  `json:"linger,omitempty"`
	Context     Context  `json:"context,omitempty"`
	// A line that is nil is left to the speech loop.
	Filler   *Template `json:"filler,omitempty"`
	HoldLine *Template `json:"hold_line,omitempty"`
	Apology  *Template `json:"apology,omitempty"`
	Goodbye  *Template `json:"goodbye,omitempty"`
}

// Silence says what to do when the caller says nothing.
type Silence struct {
	MaxPrompts int         `json:"max_prompts"`
	Prompts    []*Template `json:"prompts,omitempty"`
	Then       Ref         `json:"then,omitempty"`
}

// Guidelines choose the Talker's baseline rules and the models.
type Guidelines struct {
	Channel   string   `json:"channel"`
	Tone      string   `json:"tone"`
	Languages []string `json:"languages"`
	CallType  string   `json:"call_type,omitempty"`
	// Timezone is an IANA name that package zone knows.
	Timezone        string `json:"timezone"`
	MemoryEnabled   bool   `json:"memory_enabled,omitempty"`
	FollowupEnabled bool   `json:"followup_enabled,omitempty"`
	Gender          string `json:"gender"`
	// The models are "PROVIDER/NAME". A top-level llm block is lowered to them.
	DirectorModel string `json:"director_model,omitempty"`
	TalkerModel   string `json:"talker_model,omitempty"`
}

// Pronunciation is a hint for the speech loop.
type Pronunciation struct {
	Word       string `json:"word"`
	Language   string `json:"language"`
	Respelling string `json:"respelling,omitempty"`
	IPA        string `json:"ipa,omitempty"`
	Provider   string `json:"provider,omitempty"`
	Context    string `json:"context"`
	Enabled    bool   `json:"enabled"`
}
