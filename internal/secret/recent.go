package secret

import "slices"

// Bounds on Recent, which travels with every tool call.
const (
	maxRecent      = 32
	maxRecentBytes = 16 << 10
)

// Recent holds the secrets that a session met last, oldest first, so that it
// still masks a token that has been replaced.
type Recent []string

// With returns r with values as its newest secrets.
func (r Recent) With(values []string) Recent {
	all := append(slices.Clone(r), values[max(0, len(values)-maxRecent):]...)
	var kept Recent
	size := 0
	for _, v := range slices.Backward(all) {
		if len(kept) < maxRecent && size+len(v) <= maxRecentBytes && !slices.Contains(kept, v) {
			kept, size = append(kept, v), size+len(v)
		}
	}
	slices.Reverse(kept)
	return kept
}
