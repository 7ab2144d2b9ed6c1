package tool

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/secret"
)

// maskingMark starts the entry of Call.Secrets that holds its masking. A Set ignores it.
const maskingMark = "\x00m"

type masking struct {
	Rules secret.Rules `json:"rules"`
	Lent  []string     `json:"lent,omitempty"`
}

// Follow gives c the rules for its answer, and the short secrets that a model passed on unseen.
func (c *Call) Follow(rules secret.Rules, lent []string) {
	if rules.KnowsCallers() {
		data, _ := json.Marshal(masking{rules, lent}) // plain values
		c.Secrets = append(slices.Clip(c.Secrets), maskingMark+string(data))
	}
}

func (c Call) masking() (m masking) {
	for _, entry := range c.Secrets {
		if data, ok := strings.CutPrefix(entry, maskingMark); ok {
			_ = json.Unmarshal([]byte(data), &m) // Follow wrote it
		}
	}
	return m
}
