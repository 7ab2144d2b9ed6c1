package talker

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/offstage/offstage/internal/pause"
)

// quickTurn is how long a turn runs before it is worth following.
const quickTurn = 100 * time.Millisecond

// relayPartial says an agent's answer as the session releases it, until stop.
// If it cannot follow the session, the answer comes whole with the turn.
func (x *reply) relayPartial(ctx context.Context) (stop func()) {
	if !x.view.Agents || x.whole {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() {
		if !pause.For(ctx, quickTurn) {
			return
		}
		begun := false
		for range x.session.Changes(ctx) {
			v, err := x.look(ctx)
			if begun = begun || v.Partial != ""; err == nil && begun {
				x.voice.line(v.Unsaid...)
				x.voice.begin(v.Partial)
			}
		}
	})
	return func() { cancel(); following.Wait() }
}

// begin says what it has not yet of the start of a line. The line itself then adds only the rest.
func (v *voice) begin(start string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	start = strings.TrimLeft(masks.ReplaceAllString(start, ""), " \t\r\n")
	more, follows := strings.CutPrefix(start, v.open)
	if !follows || more == "" || slices.ContainsFunc(v.lines, func(line string) bool { return strings.HasPrefix(line, start) }) {
		return
	}
	if v.open == "" && v.last.Kind == Words {
		v.last.Kind = Line // as in newSentence
	}
	v.open = start
	v.emit(Words, more)
}

// finish says the rest of line if that is the one that was begun, and reports whether it is. v.mu is held.
func (v *voice) finish(line string) bool {
	words := strings.TrimSpace(v.open)
	rest, same := strings.CutPrefix(line, words)
	if words == "" || !same {
		return false
	}
	if rest = strings.TrimPrefix(rest, v.open[len(words):]); rest != "" {
		v.emit(Words, rest)
	}
	v.open = ""
	return true
}
