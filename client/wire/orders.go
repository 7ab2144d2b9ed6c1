package wire

import (
	"encoding/json"
	"strings"
)

// ordersPrefix begins the reason of a reset that offstage made.
const ordersPrefix = "offstage session reset"

// Orders are what an operator asks of a reset. They travel as its reason, so
// that history shows them. Their JSON names are permanent.
type Orders struct {
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Resend names run_once tools whose claims have been lifted.
	Resend []string `json:"resend,omitempty"`
	// WentThrough and DidNot name a tool whose outcome was unknown.
	WentThrough string `json:"went_through,omitempty"`
	DidNot      string `json:"did_not,omitempty"`
	// Data is the answer that WentThrough would have given.
	Data json.RawMessage `json:"data,omitempty"`
	// Dismiss tries nothing again, and forgets the failures.
	Dismiss bool `json:"dismiss,omitempty"`
	// Sealed holds the whole Orders, and replaces Reason and Data, if the client has a key.
	Sealed []byte `json:"sealed,omitempty"`
}

// String is the reason to give Temporal. Data must be valid JSON.
func (o Orders) String() string {
	data, _ := json.Marshal(o)
	return ordersPrefix + " " + string(data)
}

// ParseOrders reads the reason of any reset.
func ParseOrders(reason string) (o Orders) {
	if data, ours := strings.CutPrefix(reason, ordersPrefix); !ours || json.Unmarshal([]byte(data), &o) != nil {
		return Orders{Reason: reason}
	}
	return o
}
