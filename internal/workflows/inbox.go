package workflows

import (
	"slices"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/retrace"
)

// What a session remembers, so that a repeated input is not applied again.
const (
	rememberedIDs   = 1000
	rememberedTurns = 100
	recentSpeech    = 24
	recentTextBytes = 16 << 10
)

// ticket is an input's place in the inbox.
type ticket struct {
	input wire.Input
	// malformed says why a signal could not be read; input then has only its id.
	malformed error
	// sealed means that an answer to it is sealed too.
	sealed bool
	// joins is true for a start that brings nothing new, and only waits for the opening.
	joins bool
	// lands is true for the end of a job; input then has only its id.
	lands bool
	// early is set once the Director has been asked about words that wait for a tool.
	early *earlyVerdict
	// update is Temporal's id for the update that brought the input, if one did.
	update   string
	received time.Time
	bytes    int
	// judgingAt is when its sender last said that the Director is still at work on it.
	judgingAt time.Time
	// awaited is true if an update is waiting for the Turn.
	awaited bool
	// earlier is what the abandoned run recorded of the input, after a reset.
	earlier *retrace.Turn
	// turn is set once the input has finished.
	turn *wire.Turn
}

// inbox orders inputs and recognises repeats.
type inbox struct {
	// waiting holds the inputs that have not finished, the one being handled first.
	waiting []*ticket
	opening *ticket
	// bytes is the size of the waiting inputs, and awaited how many an update waits for.
	bytes, awaited int
	// byID holds the waiting inputs and the remembered ones. A nil ticket is an
	// input whose Turn has been forgotten.
	byID map[string]*ticket
	// finished lists the remembered ids, oldest first.
	finished []string
	// unnamed counts the signals that came without an id.
	unnamed int
	// recent lists the latest inputs that a speech loop sends.
	recent []wire.Received
}

func newInbox(now time.Time) *inbox {
	opening := &ticket{input: wire.Input{ID: wire.OpeningID, Kind: wire.KindStart}, received: now}
	return &inbox{waiting: []*ticket{opening}, opening: opening, byID: map[string]*ticket{}}
}

// find returns an input's ticket, and whether its id is known at all.
func (b *inbox) find(id string) (t *ticket, known bool) {
	if id == wire.OpeningID {
		return b.opening, true
	}
	t, known = b.byID[id]
	return t, known
}

// repeats reports whether an input with this id has been accepted. A malformed
// one does not count: it may be put right and sent again.
func (b *inbox) repeats(id string) bool {
	t, known := b.find(id)
	return known && (t == nil || t.malformed == nil)
}

// add queues an input, and returns the ticket that will hold its Turn. That is
// an earlier one for a repeat, and nil if its Turn has been forgotten.
func (b *inbox) add(t *ticket) *ticket {
	id := t.input.ID
	if !b.repeats(id) {
		b.noteSpeech(t.input, t.received)
	}
	switch {
	case b.repeats(id):
		t, _ = b.find(id)
	case t.joins:
		t = b.opening
		b.byID[id] = t
		b.remember(id)
	default:
		b.byID[id] = t
		b.waiting, b.bytes = append(b.waiting, t), b.bytes+t.bytes
	}
	return t
}

// addLanding queues the end of a job, which no input's id can make a repeat.
func (b *inbox) addLanding(t *ticket) { b.waiting = append(b.waiting, t) }

// skip drops the first ticket, which is a job's.
func (b *inbox) skip() { b.waiting = b.waiting[1:] }

func (b *inbox) noteSpeech(in wire.Input, at time.Time) {
	r := wire.Received{ID: in.ID, Kind: in.Kind, Position: in.Position}
	switch in.Kind {
	case wire.KindUtterance, wire.KindApproval, wire.KindNote:
	case wire.KindSpoke:
		r.At = at.UTC()
		for i := range b.recent {
			b.recent[i].Text = ""
		}
		if len(in.Text) <= recentTextBytes {
			r.Text = in.Text
		}
	default:
		return
	}
	b.recent = journal.AppendRecent(b.recent, r, recentSpeech)
}

// received returns the recent inputs, marking those that have not finished.
func (b *inbox) received() []wire.Received {
	recent := slices.Clone(b.recent)
	for i, r := range recent {
		t := b.byID[r.ID]
		recent[i].Waiting = t != nil && t.turn == nil
	}
	return recent
}

// await notes that an update waits for t's Turn.
func (b *inbox) await(t *ticket) {
	if t.turn == nil && !t.awaited {
		t.awaited = true
		b.awaited++
	}
}

// next returns the input to handle, or nil.
func (b *inbox) next() *ticket {
	if len(b.waiting) == 0 {
		return nil
	}
	return b.waiting[0]
}

// finish gives the input being handled its Turn.
func (b *inbox) finish(turn wire.Turn) {
	t := b.waiting[0]
	b.waiting[0], b.waiting = nil, b.waiting[1:]
	if b.bytes -= t.bytes; t.awaited {
		b.awaited--
	}
	t.turn, t.input = &turn, wire.Input{ID: t.input.ID}
	if _, known := b.byID[t.input.ID]; t.lands && !known {
		b.byID[t.input.ID] = t
	}
	if b.byID[t.input.ID] != t {
		return // the opening, or a malformed input that has been sent again
	}
	b.remember(t.input.ID)
}

func (b *inbox) remember(id string) {
	if i := slices.Index(b.finished, id); i >= 0 {
		b.finished = slices.Delete(b.finished, i, i+1)
	}
	b.finished = append(b.finished, id)
	if n := len(b.finished) - rememberedTurns - 1; n >= 0 {
		switch t := b.byID[b.finished[n]]; {
		case t == nil, t.turn == nil:
		case t.malformed != nil:
			delete(b.byID, b.finished[n])
		default:
			b.byID[b.finished[n]] = nil
		}
	}
	if len(b.finished) > rememberedIDs {
		if b.byID[b.finished[0]] == nil {
			delete(b.byID, b.finished[0])
		}
		b.finished = b.finished[1:]
	}
}

// inputs lists the inputs that have not finished.
func (b *inbox) inputs() []wire.Input {
	inputs := make([]wire.Input, len(b.waiting))
	for i, t := range b.waiting {
		inputs[i] = t.input
	}
	return inputs
}

// revised reports whether a later utterance replaces the one being handled.
func (b *inbox) revised() bool { return b.waiting[0].revisedBy(b.waiting[1:]) }

func (t *ticket) revisedBy(later []*ticket) bool {
	position := t.input.Position
	return position != 0 && slices.ContainsFunc(later, func(t *ticket) bool {
		return t.input.Kind == wire.KindUtterance && t.input.Position == position
	})
}
