package talker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret"
)

var (
	errOutOfOrder  = errors.New("the Director decided something after it had begun its reply; its whole answers will be waited for")
	errLongVerdict = fmt.Errorf("the model's answer is over %d KiB", wire.MaxInputBytes>>10)
	errSlowVerdict = fmt.Errorf("it took over %s", wire.DirectorTimeout)
)

const heldPoll = 20 * time.Millisecond

// judgment is the Director's work on the caller's words.
type judgment struct {
	prompt wire.Prompt
	model  string
	// known is closed when there is a verdict, or an error in its place.
	known   chan struct{}
	verdict *wire.Verdict
	err     error
	// slots brings the verdict as far as its slots, if they come before the rest is known.
	slots chan *wire.Verdict
	// brokeOff means that the answer failed part way, so that the worker may as well ask again.
	brokeOff bool
	// reply is what it words in the same answer.
	reply *draft
}

// judge begins to ask m, the Director of that name. orderly is Talker's.
func judge(ctx context.Context, m model.Model, name string, prompt wire.Prompt, orderly *sync.Map) *judgment {
	j := &judgment{prompt: prompt, model: nameOf(m), known: make(chan struct{}), slots: make(chan *wire.Verdict, 1), reply: newDraft()}
	go func() {
		began := time.Now()
		err := j.ask(ctx, m, name, orderly)
		if j.reply.end(err); ctx.Err() != nil {
			err = nil // it was no longer wanted
		}
		traceModel(ctx, m, ModelCall{Director: true, Took: time.Since(began), Err: err, Unused: ctx.Err() != nil})
	}()
	return j
}

func (j *judgment) ask(ctx context.Context, m model.Model, name string, orderly *sync.Map) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	limit := time.AfterFunc(wire.DirectorTimeout, func() { giveUp(errSlowVerdict) })
	defer limit.Stop()
	a, early, taken := newAnswer(j.prompt.Schema), false, 0
	missed := func() bool { return early && a.late > taken }
	conclude := func(verdict *wire.Verdict, err error) {
		if j.verdict, j.err = verdict, err; verdict != nil && j.prompt.Briefs != nil && closed(j.reply.begun) {
			verdict.Note = "" // it would steer words that have been written
		}
		limit.Reset(modelTimeout)
		close(j.known)
	}

	trusted, _ := orderly.Load(name)
	req := model.Request{
		System: j.prompt.System, Stable: j.prompt.Stable, Schema: j.prompt.Schema, Effort: model.EffortNone,
		Messages: []model.Message{{Role: model.RoleUser, Content: j.prompt.Transcript}},
	}
	err := stream(ctx, m, req, func(delta string) {
		if a.text.Len() > wire.MaxInputBytes {
			giveUp(errLongVerdict)
			return
		}
		fields := len(a.given)
		words := a.add(delta)
		if missed() {
			j.reply.end(errOutOfOrder)
		}
		if j.reply.write(words); !early && a.decided(trusted == true) {
			early, taken = true, a.late
			conclude(a.soFar())
		} else if !early && fields == 0 && len(a.given) > 0 {
			first, _ := a.soFar()
			j.slots <- first
		}
	})
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	if a.late > 0 {
		orderly.Store(name, false)
	} else if a.prose && err == nil {
		orderly.LoadOrStore(name, true)
	}
	switch {
	case missed():
		return errOutOfOrder
	case early:
		return cmp.Or(j.err, err)
	case err != nil:
		j.brokeOff = a.text.Len() > 0 && context.Cause(ctx) == nil
		conclude(nil, fmt.Errorf("no verdict: %w", err))
	default:
		conclude(wire.ParseVerdict(a.text.String()))
	}
	return j.err
}

// briefs lists those under which its reply may be said. The verdict must be known.
func (j *judgment) briefs() []string {
	if v := j.verdict; v != nil && v.Interrupt == "" && v.Call == nil {
		return j.prompt.Briefs[v.Advance]
	}
	return nil
}

// holds reports whether the turn came out as its reply supposed.
func (j *judgment) holds(after view) bool {
	return j != nil && closed(j.known) && slices.Contains(j.briefs(), after.Brief)
}

// deliver gives the session the verdict on an utterance, once nothing holds it
// back. If it cannot, the session soon asks the Director itself.
func (j *judgment) deliver(ctx context.Context, s *client.Session, id string, held func() bool) {
	signal := func(judged wire.Judged) {
		ctx, cancel := context.WithTimeout(ctx, wire.JudgingPatience)
		defer cancel()
		_ = s.Judged(ctx, judged)
	}
	signs := time.NewTicker(wire.JudgingPatience * 2 / 3)
	defer signs.Stop()
	for known := j.known; !closed(j.known) || held(); {
		var again <-chan time.Time
		if known == nil {
			again = time.After(heldPoll)
		}
		select {
		case <-signs.C:
			signal(wire.Judged{ID: id})
		case <-known:
			known = nil
		case <-again:
		}
	}
	judged := wire.Judged{ID: id, At: j.prompt.At, Model: j.model, Verdict: j.verdict}
	if j.err != nil {
		judged.Error = new(secret.Set).Text(j.err.Error())
	}
	if j.brokeOff {
		judged.At = 0
	}
	signal(judged)
}
