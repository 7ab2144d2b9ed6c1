// Package talker words a session's replies. It runs outside the workflow and
// reads the speech view, so no tool can hold it up.
//
// A voice loop that knows where each turn begins calls Reply and Speak. One that
// is handed the whole conversation each time calls Continue.
package talker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
)

// The defaults of Options.
const (
	DefaultSettle      = 500 * time.Millisecond
	DefaultFillerAfter = 400 * time.Millisecond
	DefaultFiller      = "One moment."
	DefaultHoldLine    = "I'm still working on that."
	DefaultApology     = "Sorry, could you say that again?"
)

// ErrNoModel means that a reply needed a model and none was named.
var ErrNoModel = errors.New("there is no line to say here and no Talker model: give one with --model PROVIDER/NAME, or name one in the playbook")

// Options configures a Talker. With the zero value it says only a playbook's own lines.
type Options struct {
	// Model words the replies.
	Model model.Model
	// Open, such as provider.Open, is used when Model is nil to get the model
	// that the playbook names.
	Open func(model.Spec) (model.Model, error)
	// Settle is how long a turn that could lead to an unsafe call waits for a
	// revision. A negative value means no wait.
	Settle time.Duration
	// FillerAfter is how long the caller waits in silence for a turn to finish.
	FillerAfter time.Duration
	// Filler and HoldLine are said unless the playbook has its own. Apology is
	// said when the model fails.
	Filler, HoldLine, Apology string
}

// Talker speaks for any number of sessions. It keeps nothing between calls, and
// is safe for concurrent use.
type Talker struct{ options Options }

// New returns a Talker.
func New(o Options) *Talker {
	o.Settle = max(cmp.Or(o.Settle, DefaultSettle), 0)
	o.FillerAfter = cmp.Or(o.FillerAfter, DefaultFillerAfter)
	o.Filler = cmp.Or(o.Filler, DefaultFiller)
	o.HoldLine = cmp.Or(o.HoldLine, DefaultHoldLine)
	o.Apology = cmp.Or(o.Apology, DefaultApology)
	return &Talker{options: o}
}

// Kind says what a Piece is.
type Kind string

// The kinds of piece.
const (
	// Line is a whole line that no Talker model wrote.
	Line Kind = "line"
	// Words is a fragment of the model's reply.
	Words Kind = "words"
	// Filler covers a wait. Flush it to the speaker, as nothing follows at once.
	// It may be blank, when there have been words enough.
	Filler Kind = "filler"
	// Hold ends a reply whose turn is still running.
	Hold Kind = "hold"
)

// Piece is part of a reply. Its Text includes the spacing between pieces.
type Piece struct {
	Kind Kind
	Text string
}

// Say speaks a piece. Calls never overlap, and none follows the reply's return.
// An error, like the end of the reply's context, means that the caller cut in:
// that stops the speech and never the turn.
type Say func(Piece) error

// Result describes a reply.
type Result struct {
	// Input is the id of the input that was answered, if the session was given one.
	Input string
	// Text is what was said, without any filler or hold line.
	Text string
	// Held means that the turn had not finished. Speak says what came of it.
	Held bool
	// Ended means that these were the call's last words.
	Ended bool
	// Degraded is why the model's reply is missing or incomplete.
	Degraded error
}

// Reply gives the session an utterance, and answers it. in.Kind may be left out.
// A repeated in.ID is answered again but not applied again.
//
// While an agent waits for an approval, a plain yes or no is the decision. Other
// words get the question again, and are answered after the decision.
// A session that has ended with nothing left to say gives client.ErrEnded.
func (t *Talker) Reply(ctx context.Context, s *client.Session, in wire.Input, say Say) (Result, error) {
	in.Kind, in.ID = wire.KindUtterance, cmp.Or(in.ID, uuid.NewString())
	// The words must reach the session even if the caller has already cut in.
	return t.respond(ctx, context.WithoutCancel(ctx), s, say, func(_ context.Context, x *reply) error {
		x.hear(in)
		if x.view.Ended && x.send != nil && len(x.view.Unsaid) == 0 {
			return x.ended()
		}
		return nil
	})
}

// Speak says what the session has to say unprompted: its opening, the result of
// a turn that was Held, or what a webhook or a silence led to.
func (t *Talker) Speak(ctx context.Context, s *client.Session, say Say) (Result, error) {
	return t.respond(ctx, ctx, s, say, func(_ context.Context, x *reply) error {
		x.report = uuid.NewString()
		return nil
	})
}

// respond reads the view under looking, lets plan decide what is being answered, and answers it.
func (t *Talker) respond(ctx, looking context.Context, s *client.Session, say Say, plan func(context.Context, *reply) error) (Result, error) {
	ctx, cut := context.WithCancelCause(ctx)
	defer cut(nil)
	x := &reply{Options: t.options, session: s, began: time.Now(), voice: newVoice(ctx, cut, say)}
	defer x.voice.close()

	// Only an outage is this slow, and until it ends the playbook's filler is unknown.
	x.voice.fillAfter(slowAnswer, x.Filler)
	var err error
	if x.view, err = x.look(looking); err != nil {
		return Result{}, err
	}
	x.Filler, x.HoldLine = cmp.Or(x.view.Filler, x.Filler), cmp.Or(x.view.HoldLine, x.HoldLine)
	if err := plan(ctx, x); err != nil {
		return Result{}, err
	}
	err = x.run(ctx)
	x.result.Text = x.voice.text()
	if cause := context.Cause(ctx); cause != nil {
		err = fmt.Errorf("the reply was cut short: %w", cause)
	}
	return x.result, err
}
