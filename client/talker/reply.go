package talker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

const (
	// slowAnswer is how long a query or a model may be silent before the filler.
	slowAnswer = 2 * time.Second
	// sessionTimeout bounds a query or a signal. It outlasts a worker's failover.
	sessionTimeout = 15 * time.Second
)

// reply is one reply in the making.
type reply struct {
	Options
	session *client.Session
	voice   *voice
	began   time.Time
	view    view

	// send is the input to give the session, unless it has had it.
	send *wire.Input
	// report is the id under which to report the reply.
	report string
	// again holds what the caller missed of the last reply.
	again []string
	// remote means that the pieces are played far away, so that what was written
	// before a cut says nothing of what was heard.
	remote bool
	// streamed means that the caller hears each piece as it comes.
	streamed bool
	// rejoined means that the caller is back after a dropped line.
	rejoined bool

	// turn is the Turn that was waited for.
	turn   wire.Turn
	result Result
}

// hear makes this the reply to an utterance.
func (x *reply) hear(in wire.Input) {
	x.result.Input, x.report = in.ID, reportID(in.ID)
	if !x.view.has(in.ID) {
		in.SettleMS = cmp.Or(in.SettleMS, int(x.Settle.Milliseconds()))
		in.FromVersion = cmp.Or(in.FromVersion, x.view.Version)
		// A host that brings verdicts may have no model. A reply that can never be made is not waited for.
		mute := in.Verdict != nil && x.view.Untold && !x.view.Busy && len(x.view.Unsaid) == 0 && !x.canSpeak()
		in.Reports, x.send = !mute, &in
	}
}

func (x *reply) ended() error {
	return fmt.Errorf("session %s: %w", x.session.ID(), client.ErrEnded)
}

func (x *reply) look(ctx context.Context) (view, error) {
	ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
	defer cancel()
	speech, err := x.session.Speech(ctx)
	return view{speech}, err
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
	if x.view.Agents && x.send != nil {
		if err := x.readDecision(ctx); err != nil {
			return err
		}
	}
	x.voice.line(x.again...)

	var err error
	if !x.mustWait() {
		err = x.speakAtOnce(ctx)
	} else if err = x.wait(ctx); err == nil && !x.result.Held {
		err = x.compose(ctx)
	}
	x.voice.close()
	if err != nil && ctx.Err() == nil {
		return err
	}
	x.result.Ended = x.view.Ended
	return x.tell(ctx)
}

// speakAtOnce starts the Director and the Talker together.
func (x *reply) speakAtOnce(ctx context.Context) error {
	stored := make(chan error, 1)
	if x.send == nil || x.view.Ended {
		close(stored)
	} else {
		go func() { stored <- x.signal(ctx, *x.send) }()
		x.anticipate()
	}
	err := x.compose(ctx)
	if err = cmp.Or(<-stored, err); err == nil && x.streamed && x.view.ToolsAhead && x.view.lastTurn().Waiting {
		return x.followUp(ctx)
	}
	return err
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

func (x *reply) mustWait() bool {
	v, last := x.view, x.view.lastTurn()
	switch {
	case v.Ended:
		return false
	case v.Agents:
		return x.send != nil || v.Approval == nil || last.Waiting
	case x.send == nil:
		return last.Waiting && (v.Hard || v.Working || x.result.Input == "" || !x.canSpeak())
	}
	// A revision's own first words may be what set the tool running.
	revises := x.send.Position != 0 && x.send.Position == last.Position
	// Only the turn can tell whether a question that was cut off must be put again.
	return v.Hard || v.Working && revises || v.Unanswered && x.send.Cut || !x.canSpeak()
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
	if !v.Busy {
		v.System += "\n\n## Status\n" + wire.NotActedOn
	}
}

// followUp keeps a reply open for what its turn's tools lead to. Otherwise a
// caller who has been told "let me check" would wait for words that never come.
func (x *reply) followUp(ctx context.Context) error {
	x.voice.flush()
	from := x.view
	x.began = time.Now() // the time that the model took is no part of this wait
	if err := x.wait(ctx); err != nil || x.result.Held {
		return err
	}
	news := len(x.turn.Tools) > 0 || x.view.Untold && !from.Untold
	if !news {
		defer func() { x.view.Version = from.Version }() // the model spoke from the older view
	}
	if !news && len(x.turn.Say) == 0 {
		return nil
	}
	x.voice.line(x.turn.Say...)
	return x.compose(ctx)
}

// tell reports the reply to the session, which then counts its lines as said.
func (x *reply) tell(ctx context.Context) error {
	text, cut := x.voice.text(), ctx.Err() != nil
	// Whoever asked about an earlier turn has stopped listening.
	overtaken := x.result.Input != "" && x.result.Input != x.view.lastTurn().ID && (!x.view.Ended || x.view.has(x.result.Input))
	if text == "" || x.report == "" || overtaken || cut && x.remote {
		return nil
	}
	in := wire.Input{ID: x.report, Kind: wire.KindSpoke, Text: text, FromVersion: x.view.Version}
	if cut || x.result.Held || x.result.Degraded != nil {
		in.ID, in.Cut = "", true // the whole reply is still owed
	}
	if err := x.signal(ctx, in); !errors.Is(err, client.ErrEnded) {
		return err
	}
	return nil
}
