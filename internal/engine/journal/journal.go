// Package journal is what a session has on record: its numbered log of events,
// and the failures that still stand.
package journal

import "github.com/offstage/offstage/client/wire"

const (
	pageEvents, pageBytes   = 1000, 1 << 20
	carryEvents, carryBytes = 200, 32 << 10
)

// Journal holds the events of one run, and the last few of the run before.
type Journal struct {
	Version int          `json:"version"`
	Events  []wire.Event `json:"events"`
}

// Add gives e the next version and appends it. Its secrets must be masked.
func (j *Journal) Add(e wire.Event) {
	j.Version++
	e.Version = j.Version
	j.Events = append(j.Events, e)
}

// MaskWords masks the last few utterances again, since words are recorded before the secret in them is known.
func (j *Journal) MaskWords(utterances int, mask func(text string) string) {
	for i := len(j.Events) - 1; i >= 0 && utterances > 0; i-- {
		if e := &j.Events[i]; e.Type == wire.EventUtterance {
			e.Text = mask(e.Text)
			utterances--
		}
	}
}

// Page returns the events that follow version after, and whether the journal
// still has the first of them.
func (j *Journal) Page(after int) (page wire.Events, whole bool) {
	dropped := j.Version - len(j.Events)
	after = min(max(after, 0), j.Version)
	page = wire.Events{Events: []wire.Event{}, Version: max(after, dropped)}
	size := 0
	for _, e := range j.Events[page.Version-dropped:] {
		if len(page.Events) == pageEvents || size > pageBytes {
			break
		}
		page.Events, page.Version, size = append(page.Events, e), e.Version, size+sizeOf(e)
	}
	page.More = page.Version < j.Version
	return page, after >= dropped
}

// Tail returns the part worth carrying to the next run: enough that a listener
// who is keeping up need not ask the closed one.
func (j *Journal) Tail() Journal {
	first, size := len(j.Events), 0
	for first > 0 && len(j.Events)-first < carryEvents {
		if size += sizeOf(j.Events[first-1]); size > carryBytes {
			break
		}
		first--
	}
	return Journal{Version: j.Version, Events: j.Events[first:]}
}

func sizeOf(e wire.Event) int {
	return len(e.Text) + len(e.Value) + len(e.Args) + len(e.Data) + len(e.Payload) + len(e.Detail) + len(e.Error)
}

// AppendRecent appends item and keeps the last limit items.
func AppendRecent[T any](items []T, item T, limit int) []T {
	return append(items[max(0, len(items)+1-limit):], item)
}
