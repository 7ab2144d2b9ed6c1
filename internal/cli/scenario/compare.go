package scenario

import (
	"cmp"
	"context"
	"slices"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/playbook"
)

// Comparison is what an edit of its playbook would have done to a real call. Its secrets are masked.
type Comparison struct {
	ID string `json:"id"`
	// Changes is empty if the call would have gone the same way.
	Changes []Change `json:"changes"`
	Was     Ending   `json:"was"`
	Now     Ending   `json:"now"`
	// Unanswered names the tools that the edit calls and the call did not. They count as never reached.
	Unanswered []string `json:"unanswered,omitempty"`
	// Departure says where the call, played on its own playbook, first departs from what really happened, if it does.
	Departure string `json:"departure,omitempty"`
}

// Change is one stretch of a call that differs.
type Change struct {
	// After is the last input before it, and is empty in the opening.
	After string   `json:"after"`
	Was   []string `json:"was"`
	Now   []string `json:"now"`
}

// Ending is where a call was left.
type Ending struct {
	Checkpoint string       `json:"checkpoint"`
	Outcome    wire.Outcome `json:"outcome"`
	Failed     bool         `json:"failed"`
}

// Compare plays a call's inputs, verdicts and answers against its own playbook and an edited one. It reaches no backend.
func Compare(ctx context.Context, call *replay.Recording, edited *playbook.Playbook) (Comparison, error) {
	r := recorded{Recording: call}
	was, d, err := r.best(ctx, call.Playbook, onTime, asHeard, inOrder)
	if err != nil {
		return Comparison{}, err
	}
	now, err := r.play(ctx, edited, d)
	if err != nil {
		return Comparison{}, err
	}
	return Comparison{
		ID: call.ID, Changes: changes(was.lines, now.lines), Was: was.ending(), Now: now.ending(),
		Unanswered: now.unanswered(), Departure: r.departure(was),
	}, nil
}

func (p *played) ending() Ending {
	state := p.session.engine.State()
	return Ending{state.Checkpoint, state.Outcome, len(state.Failures) > 0}
}

// unanswered names the tools that were called and had no recorded answer.
func (p *played) unanswered() (tools []string) {
	for _, key := range sortedKeys(p.world.served) {
		if answers := p.file.Tools[key]; len(answers) > 0 && answers[0].Error == notInCall {
			tools = append(tools, key)
		}
	}
	return tools
}

// stretch is what happened from one input to the next.
type stretch struct {
	text  string
	lines []string
}

func stretches(lines []line) []stretch {
	all := []stretch{{}}
	for _, l := range lines {
		if l.input {
			all = append(all, stretch{text: l.full})
		} else {
			all[len(all)-1].lines = append(all[len(all)-1].lines, l.full)
		}
	}
	return all
}

// changes compares two plays of the same inputs. One of them lacks those that came after it had closed.
func changes(was, now []line) []Change {
	found, before, after := []Change{}, stretches(was), stretches(now)
	for i := range max(len(before), len(after)) {
		var a, b stretch
		if i < len(before) {
			a = before[i]
		}
		if i < len(after) {
			b = after[i]
		}
		if slices.Equal(a.lines, b.lines) {
			continue
		}
		change := Change{After: cmp.Or(a.text, b.text), Was: without(a.lines, b.lines), Now: without(b.lines, a.lines)}
		if len(change.Was)+len(change.Now) == 0 { // only the order differs
			change.Was, change.Now = a.lines, b.lines
		}
		found = append(found, change)
	}
	return found
}

// without returns lines, less one of each of others.
func without(lines, others []string) []string {
	left := append([]string{}, lines...)
	for _, other := range others {
		if i := slices.Index(left, other); i >= 0 {
			left = slices.Delete(left, i, i+1)
		}
	}
	return left
}
