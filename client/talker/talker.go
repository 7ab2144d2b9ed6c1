// Package talker words a session's replies. It runs outside the workflow and
// reads the speech view, so no tool can hold it up.
//
// A voice loop that knows where each turn begins calls Reply and Speak. One that
// is handed the whole conversation each time calls Continue. Live does all of a
// call's turn-taking for one that only reports what it hears and plays.
package talker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
)

// The defaults of Options.
const (
	DefaultSettle      = 500 * time.Millisecond
	DefaultFillerAfter = 1200 * time.Millisecond
)

// The built-in lines in English. A call in another language has its own.
const (
	DefaultFiller   = "One moment."
	DefaultHoldLine = "I'm still working on that."
	DefaultApology  = "Sorry, could you say that again?"
)

const rememberedFillers = 10_000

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
	// revision. A negative value means no wait. Live has none, as it is told when a turn is over.
	Settle time.Duration
	// FillerAfter is how long the caller waits in silence for a turn to finish.
	FillerAfter time.Duration
	// These are said, in place of the language's, unless the playbook has its own. Apology is for when a model fails.
	Filler, HoldLine, Apology string
}

// Talker speaks for any number of sessions, and is safe for concurrent use.
// Any Talker can take any turn.
type Talker struct {
	options Options
	// fillers holds each recent session's own, for when the session does not answer.
	fillers *lru.Cache[string, string]
	// orderly says, by a Director's name, whether it has been seen to keep a verdict's fields before its reply.
	orderly sync.Map
}

// New returns a Talker.
func New(o Options) *Talker {
	o.Settle = max(cmp.Or(o.Settle, DefaultSettle), 0)
	o.FillerAfter = cmp.Or(o.FillerAfter, DefaultFillerAfter)
	fillers, _ := lru.New[string, string](rememberedFillers) // fails only for a size below 1
	return &Talker{options: o, fillers: fillers}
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
	// Ended means that these were the call's last words, and Action follows them.
	Ended  bool
	Action *wire.Action
	// WhileTransferring is for a platform to say as it carries out a transfer.
	WhileTransferring string
	// Degraded is why the model's reply is missing or incomplete.
	Degraded error
}

// Reply gives the session an utterance, and answers it and whatever it leads to.
// in.Kind may be left out.
// A repeated in.ID is answered again but not applied again.
//
// While an agent waits for an approval, a plain yes or no is the decision. Other
// words get the question again, and are answered after the decision.
// A session that has ended with nothing left to say gives client.ErrEnded.
func (t *Talker) Reply(ctx context.Context, s *client.Session, in wire.Input, say Say) (Result, error) {
	in.Kind, in.ID = wire.KindUtterance, cmp.Or(in.ID, uuid.NewString())
	return t.respond(ctx, &reply{session: s, insists: true, language: in.Language}, say, func(_ context.Context, x *reply) error {
		x.hear(in)
		if x.view.Ended && x.send != nil && !x.view.Owes() {
			return x.ended()
		}
		return nil
	})
}

// Speak says what the session has to say unprompted: its opening, the result of
// a turn that was Held, or what a webhook or a silence led to.
func (t *Talker) Speak(ctx context.Context, s *client.Session, say Say) (Result, error) {
	return t.respond(ctx, &reply{session: s, report: uuid.NewString()}, say, func(context.Context, *reply) error { return nil })
}

// respond reads the view, lets plan decide what x answers, and answers it.
func (t *Talker) respond(ctx context.Context, x *reply, say Say, plan func(context.Context, *reply) error) (Result, error) {
	ctx, cut := context.WithCancelCause(ctx)
	defer cut(nil)
	x.Options, x.began, x.voice = t.options, time.Now(), newVoice(ctx, cut, traceWords(ctx, say))
	defer x.voice.close()
	x.given, x.orderly = t.options, &t.orderly
	x.chooseLines()

	// From here the filler is on time, whatever Temporal or a worker does.
	last, _ := t.fillers.Get(x.session.ID())
	x.voice.fillAfter(x.FillerAfter, cmp.Or(last, x.Filler))
	err := x.begin(ctx)
	if err == nil {
		x.chooseLines()
		x.warm(ctx)
		t.fillers.Add(x.session.ID(), x.Filler)
		err = plan(ctx, x)
	}
	if err == nil {
		err = x.run(ctx)
	}
	if outage(err) && x.remote && x.voice.begun() {
		// A caller who has been told to wait gets words, where an error would drop the call.
		x.voice.line(x.Apology)
		x.result.Degraded, err = err, nil
	}
	x.result.Text = cmp.Or(x.result.Text, x.voice.text())
	if cause := context.Cause(ctx); cause != nil {
		x.failure = err
		err = fmt.Errorf("the reply was cut short: %w", cause)
	}
	return x.result, err
}

func outage(err error) bool {
	return errors.Is(err, client.ErrUnreachable) || errors.Is(err, context.DeadlineExceeded)
}
