package wire

// State answers the state query. Secrets in it read "***".
type State struct {
	Playbook   string `json:"playbook"`
	Version    int    `json:"version"`
	Checkpoint string `json:"checkpoint"`
	// Caller is the caller's number, if the session was given one.
	Caller string `json:"caller,omitempty"`
	// Path holds the last 200 moves.
	Path    []string              `json:"path"`
	Slots   map[string]Slot       `json:"slots"`
	Results map[string]ToolResult `json:"results"`
	// Busy is true while any input is waiting or being handled.
	Busy     bool      `json:"busy"`
	Ended    bool      `json:"ended"`
	Outcome  Outcome   `json:"outcome"`
	Approval *Approval `json:"approval,omitempty"`
	// Background names the entries and handlers whose pipelines are running in the background.
	Background []string `json:"background,omitempty"`
	// Handover sums the call up for a person, while it is at a handover checkpoint.
	Handover string    `json:"handover,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
	// Agents means that the session runs an agent file.
	Agents bool `json:"agents,omitempty"`
	// TakesOrders means that the session reads the Orders of a reset to any point.
	TakesOrders bool `json:"takes_orders,omitempty"`
	// RunOnce holds each run_once call that has been made, by its claim's name.
	RunOnce map[string]OnceCall `json:"run_once,omitempty"`
}

// OnceCall says where a run_once call was made, and whether it stands.
type OnceCall struct {
	Point
	// Stands means that it succeeded and has not been undone. An agent's call
	// also stands while its outcome is unknown.
	Stands bool `json:"stands,omitempty"`
	Undone bool `json:"undone,omitempty"`
}

// SlotStatus says whether a rule may rely on a hard slot.
type SlotStatus string

// The statuses.
const (
	Provisional SlotStatus = "provisional"
	Confirmed   SlotStatus = "confirmed"
)

// Slot is a stored slot.
type Slot struct {
	Value  any        `json:"value"`
	Status SlotStatus `json:"status"`
}

// ToolResult is a stored result.
type ToolResult struct {
	OK     bool    `json:"ok"`
	Status Status  `json:"status"`
	Data   any     `json:"data"`
	Error  *string `json:"error"`
	// Unknown means that the request may have been acted on.
	Unknown bool `json:"unknown"`
	// Truncated means that Data was too large to keep.
	Truncated bool `json:"truncated"`
	// Recorded means that the run_once tool had already been called.
	Recorded bool `json:"recorded,omitempty"`
}
