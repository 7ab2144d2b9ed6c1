package wire

import "fmt"

// LateAnswer is what came of a call after its session had given it up as unknown.
type LateAnswer struct {
	OK     bool   `json:"ok"`
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	// Unsent means that the request never left.
	Unsent bool `json:"unsent,omitempty"`
}

// String says what came of the call, as in "it succeeded (201)".
func (a LateAnswer) String() string {
	switch {
	case a.Unsent:
		return "it was never sent"
	case !a.OK:
		return "it failed (" + a.Error + ")"
	case a.Status != 0:
		return fmt.Sprintf("it succeeded (%d)", a.Status)
	}
	return "it succeeded"
}
