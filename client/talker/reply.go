package talker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

const (
	// slowAnswer is how long a model may be silent before the filler.
	slowAnswer = 2 * time.Second
	// sessionTimeout bounds a query or a signal. It outlasts a worker's failover.
	sessionTimeout = 15 * time.Second
)

// reply is one reply in the making.
type reply struct {
	Options
	// given are the Options before chooseLines. language is the caller's, until the view says.
	given    Options
	language string
	session  *client.Session
	voice    *voice
	began    time.Time
	view     view

	// send is the input to give the session, unless it has had it.
	send *wire.Input
	// report is the id under which to report the reply.
	report string
	// again holds what the caller missed of the last reply.
	again []string
	// remote means that the pieces are played far away, so that what was written
	// before a cut says nothing of what was heard.
	remote bool
	// whole means that the caller hears nothing until the reply is complete.
	whole bool
	// staysOpen means that the reply goes on past the hold line, as nothing could follow it unprompted.
	staysOpen bool
	// insists means that the input must reach the session even if the caller has cut in.
	insists bool
	// first, if set, must succeed before the session is read.
	first func(context.Context) error
	// unreported leaves the report to whoever knows what was played.
	unreported bool
	// nudge answers a silence that the playbook has nothing for.
	nudge string
	// only, if set, is the whole reply.
	only string
	// rejoined means that the caller is back after a dropped line.
	rejoined bool

	// decided means that the host knows the caller's turn to be over, so it waits for no revision.
	decided bool
	// guesses are the head starts on this turn's interim transcripts, oldest first, and ahead is the one on its final words.
	guesses []*headStart
	ahead   *headStart
	orderly *sync.Map
	// waited is how long the next words have been waited for already.
	waited time.Duration
	// goesOn, if set, is until when a caller who has begun to speak again may be adding to the utterance.
	goesOn *atomic.Pointer[time.Time]

	// turn is the Turn that was waited for.
	turn wire.Turn
	// told is the report on what has been composed in full, less its id and its text.
	told *wire.Input
	// from is the version of the view that is being spoken from.
	from atomic.Int64
	// worded means that a model has answered the caller's last words.
	worded bool
	// failure is what else went wrong with a reply that was cut short.
	failure error
	result  Result
}

// begin reads the view.
func (x *reply) begin(ctx context.Context) (err error) {
	if x.insists {
		ctx = context.WithoutCancel(ctx)
	}
	if x.first != nil {
		if err := x.first(ctx); err != nil {
			return err
		}
	}
	x.view, err = x.look(ctx)
	x.from.Store(int64(x.view.Version))
	return err
}

// hear makes this the reply to an utterance.
func (x *reply) hear(in wire.Input) {
	x.result.Input, x.report = in.ID, reportID(in.ID)
	if !x.view.has(in.ID) {
		if !x.decided {
			in.SettleMS = cmp.Or(in.SettleMS, int(x.Settle.Milliseconds()))
		}
		in.FromVersion = cmp.Or(in.FromVersion, x.view.Version)
		// A host that brings verdicts may have no model. A reply that can never be made is not waited for.
		mute := in.Verdict != nil && x.view.Owes() && x.view.Phase == wire.PhaseIdle && len(x.view.Unsaid) == 0 && !x.canSpeak()
		in.Reports, x.send = !mute, &in
		x.chooseLines()
	}
}

func (x *reply) ended() error {
	return fmt.Errorf("session %s: %w", x.session.ID(), client.ErrEnded)
}

func (x *reply) look(ctx context.Context) (view, error) {
	ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
	defer cancel()
	speech, err := x.session.Speech(ctx)
	return view{withUsualFiller(speech)}, err
}

// signal stores an input even if the caller has cut in.
func (x *reply) signal(ctx context.Context, in wire.Input) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sessionTimeout)
	defer cancel()
	_, err := x.session.Signal(ctx, in)
	return err
}

func (x *reply) run(ctx context.Context) error {
	if err := x.check(); err != nil {
		return err
	}
	if x.view.Agents && x.send != nil && x.send.Kind == wire.KindUtterance {
		if err := x.readDecision(ctx); err != nil {
			return err
		}
	}
	x.voice.line(x.again...)
	defer x.getAhead(ctx)()

	var err error
	switch {
	case x.only != "":
		x.voice.line(x.only)
	case !x.mustWait(ctx):
		err = x.speakAtOnce(ctx)
	default:
		if x.send != nil && !x.send.Cut && !x.view.Agents {
			x.voice.line(x.view.Unsaid...)
		}
		err = x.speakAfter(ctx, x.startTurn(ctx))
	}
	x.voice.close()
	if err != nil {
		return err
	}
	if x.result.Ended = x.view.Ended; x.view.Ended && !x.result.Held {
		if x.result.Action = x.view.Action; x.transfers() {
			x.result.WhileTransferring = x.parting()
		}
	}
	return x.tell(ctx)
}

func (x *reply) speakAfter(ctx context.Context, turn runningTurn) error {
	if err := x.wait(ctx, turn); err != nil || x.result.Held {
		return err
	}
	return x.compose(ctx)
}

// speakAtOnce starts the Director and the Talker together. The reply then stays open
// for what the turn leads to, or a caller who was told "let me see" would wait for ever.
func (x *reply) speakAtOnce(ctx context.Context) error {
	if x.view.Ended || x.send == nil && !x.view.lastTurn().Waiting {
		return x.compose(ctx)
	}
	turn := x.startTurn(ctx)
	if x.send != nil {
		if x.anticipate(); x.verdictCatchesUp(ctx, turn) {
			return x.speakAfter(ctx, turn)
		}
	}
	if err := x.compose(ctx); err != nil {
		turn.stop()
		return cmp.Or(x.secure(ctx), err)
	}
	if len(turn.done) == 0 {
		x.voice.flush()
	}
	from := x.view
	x.began = time.Now() // the time that the model took is no part of this wait
	if err := x.wait(ctx, turn); err != nil || x.result.Held {
		return err
	}
	if x.view.News <= from.Version && len(x.turn.Say) == 0 && (x.view.Owed != wire.OwedAnswer || x.worded) {
		return nil
	}
	x.voice.line(x.turn.Say...)
	return x.compose(ctx)
}

// check refuses an input that the session would, before anything is said about it.
func (x *reply) check() error {
	if x.send == nil {
		return nil
	}
	data, err := json.Marshal(x.send)
	if err == nil {
		_, err = wire.ParseInput(data)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", client.ErrBadInput, err)
	}
	return nil
}

// mustWait reports whether the reply can begin only when the turn is over.
func (x *reply) mustWait(ctx context.Context) bool {
	v, last := x.view, x.view.lastTurn()
	working := v.Phase == wire.PhaseWorking
	switch {
	case v.Ended:
		return false
	case v.Agents:
		return x.send != nil || v.Approval == nil || last.Waiting
	case x.send == nil:
		return last.Waiting && (v.Hard || working || x.result.Input == "" || !x.canSpeak())
	case v.Hard || !x.canSpeak() || x.send.Kind != wire.KindUtterance || x.ahead.farAhead():
		return true
	case working && x.send.Position != 0 && x.send.Position == last.Position:
		return true // a revision's own first words may be what set the tool running
	}
	// Only the turn can tell whether a line or a result that was cut off must be said again.
	return x.send.Cut && (len(v.Unsaid) > 0 || v.Verbatim != "" || len(x.lastResult(ctx).Tools) > 0)
}

// lastResult returns the Turn of the caller's last words, or the zero Turn if it cannot be had.
func (x *reply) lastResult(ctx context.Context) wire.Turn {
	ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
	defer cancel()
	if turn, _ := x.session.Turn(ctx, x.view.lastTurn().ID); turn != nil {
		return *turn
	}
	return wire.Turn{}
}

// canSpeak reports whether there is anything to reply with before the turn finishes.
func (x *reply) canSpeak() bool {
	return x.view.Verbatim != "" || x.Model != nil || x.Open != nil && x.view.Model != ""
}

// anticipate makes the view what it will be once the session has the utterance.
func (x *reply) anticipate() {
	v, in := &x.view, x.send
	if n := len(v.Messages); n > 0 && v.Messages[n-1].Role == wire.RoleUser && in.Position != 0 && in.Position == v.lastTurn().Position {
		v.Messages = v.Messages[:n-1]
	}
	v.Messages = append(v.Messages, wire.Message{Role: wire.RoleUser, Content: in.Text})
	v.Recent = append(v.Recent, wire.Received{ID: in.ID, Kind: in.Kind, Position: in.Position, Waiting: true})
	if v.Owed, v.Begun = wire.OwedReply, ""; !strings.Contains(v.System, "\n## Status\n") {
		v.System += "\n\n## Status\n" + wire.NotActedOn
	}
}

// account returns the report on the reply as it stands, less its text. One that
// is not whole has no id, as the whole reply is still owed under that.
func (x *reply) account(cut bool) wire.Input {
	if cut || x.told == nil || x.result.Degraded != nil {
		return wire.Input{Kind: wire.KindSpoke, Cut: true, FromVersion: int(x.from.Load())}
	}
	in := *x.told
	if !x.result.Held {
		in.ID = x.report
	}
	return in
}

// tell reports the reply to the session, which then counts its lines as said.
func (x *reply) tell(ctx context.Context) error {
	text, cut := x.voice.text(), ctx.Err() != nil
	// Whoever asked about an earlier turn has stopped listening.
	overtaken := x.result.Input != "" && x.result.Input != x.view.lastTurn().ID && (!x.view.Ended || x.view.has(x.result.Input))
	if text == "" || x.report == "" || x.unreported || overtaken || cut && x.remote {
		return nil
	}
	in := x.account(cut)
	in.Text = text
	if err := x.signal(ctx, in); err != nil {
		if errors.Is(err, client.ErrEnded) {
			return nil
		}
		return err
	}
	if x.whole && x.worded && in.ID != "" {
		// Nothing has been heard yet, so requests that raced on other Talkers can all give the first report's words.
		if v, err := x.look(ctx); err == nil {
			first, _ := v.find(in.ID)
			x.result.Text = first.Text
		}
	}
	return nil
}
