package talker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

const (
	// keypadPause ends a number that is being keyed.
	keypadPause = 2 * time.Second
	// transcriptLag is how long after the caller's voice their words may still come.
	transcriptLag = 3 * time.Second
	// longestSpeech is how long the caller is taken to be speaking, if no one says that they stopped.
	longestSpeech = 30 * time.Second
	// maxUnstored bounds the messages that wait for Temporal.
	maxUnstored = wire.MaxWaiting
)

// Connection is a voice loop's live connection.
type Connection struct {
	// Start is its first message, and In brings the rest until it is closed.
	Start wire.LiveIn
	In    <-chan wire.LiveIn
	// Send is never called from two goroutines at once. An error ends Live.
	Send func(wire.LiveOut) error
	// Open, if set, starts the session or finds it. The filler does not wait for it.
	Open func(context.Context) error
	// Degraded, if set, is told why a reply lacks a model's words.
	Degraded func(error)
}

// ErrDisconnected is what Live returns when Connection.In is closed.
var ErrDisconnected = errors.New("the live connection was closed")

// Live takes a call's turns over a connection. It returns nil when the call is over.
// After any error a new connection, to any Talker, carries on from where this one was.
func (t *Talker) Live(ctx context.Context, s *client.Session, c Connection) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	l := &live{
		Talker: t, Connection: c, ctx: ctx, fail: fail, session: s, events: make(chan func()), stored: make(chan struct{}),
		keypad: time.NewTimer(time.Hour), quiet: time.NewTimer(0), goesOn: new(atomic.Pointer[time.Time]),
	}
	close(l.stored)
	defer func() { stopAll(l.interim.end()) }()
	l.resume()
	for {
		select {
		case m, open := <-c.In:
			if !open {
				return ErrDisconnected
			}
			l.take(m)
		case event := <-l.events:
			event()
		case <-l.keypad.C:
			l.sendKeys()
		case <-l.quiet.C:
		case <-ctx.Done():
			if err := context.Cause(ctx); !errors.Is(err, errCallOver) {
				return err
			}
			return nil
		}
		l.guessIfDue()
		l.lookIfFree()
	}
}

var errCallOver = errors.New("the call is over")

// live is the state of a connection. Only the loop in Live touches it.
type live struct {
	*Talker
	Connection
	ctx     context.Context
	fail    context.CancelCauseFunc
	session *client.Session
	// events brings the loop work from other goroutines.
	events chan func()
	// stored is closed when all that has been begun has reached the session, which keeps inputs in order.
	stored   chan struct{}
	unstored int

	// current is the reply that is being made, and last the latest that had words.
	current, last *liveReply
	// playing means that a reply has yet to be reported as played, and cut that the caller cut the last one off.
	playing, cut bool
	// stopped lists the replies whose report will come too late to count.
	stopped []string
	// said is the caller's last turn, in case the next is the rest of it. It belongs to whatever runs inOrder.
	said wire.Input
	keys []wire.LiveIn
	// interim is what has been heard of the caller's next turn.
	interim interim
	// goesOn is that of the reply to their last turn.
	goesOn *atomic.Pointer[time.Time]

	keypad, quiet *time.Timer
	quietAt       time.Time
	// changed means that the session may have something to say, and looking that it is being asked.
	changed, looking bool
	// tried is what the last reply set out to tell, so that one which cannot be made is not tried for ever.
	tried string
	// heard is the version of the latest view that was played in full. A closed session takes no report of it.
	heard int
}

func (l *live) send(m wire.LiveOut) {
	if l.ctx.Err() == nil {
		if err := l.Send(m); err != nil {
			l.fail(err)
		}
	}
}

// post has the loop run event.
func (l *live) post(event func()) {
	select {
	case l.events <- event:
	case <-l.ctx.Done():
	}
}

// inOrder returns what to call before, and after, giving the session something.
func (l *live) inOrder() (wait, done func()) {
	before, after := l.stored, make(chan struct{})
	l.stored = after
	if l.unstored++; l.unstored > maxUnstored {
		l.fail(client.ErrInboxFull)
	}
	return func() { <-before }, func() {
		<-before
		close(after)
		l.post(func() { l.unstored-- })
	}
}

// store runs write in its turn, and then acknowledges the messages that it stored.
func (l *live) store(write func(context.Context) error, ids ...string) {
	wait, done := l.inOrder()
	go func() {
		defer done()
		wait()
		ctx, cancel := context.WithTimeout(l.ctx, sessionTimeout)
		defer cancel()
		l.conclude(write(ctx), ids)
	}()
}

// conclude answers messages once the session has had them, or has refused them.
// Any other error ends the connection, before a later message can overtake them.
func (l *live) conclude(err error, ids []string) {
	answer := wire.LiveOut{Type: wire.LiveAck}
	switch {
	case err == nil, errors.Is(err, client.ErrEnded):
	case len(ids) > 0 && errors.Is(err, client.ErrBadInput):
		answer = wire.LiveOut{Type: wire.LiveError, Err: err}
	default:
		l.fail(err)
		return
	}
	l.post(func() {
		for _, answer.ID = range ids {
			l.send(answer)
		}
		l.changed = true
	})
}

// ack acknowledges a message that needs no storing.
func (l *live) ack(id string) { l.send(wire.LiveOut{Type: wire.LiveAck, ID: id}) }

func (l *live) signal(in wire.Input, ids ...string) {
	l.store(func(ctx context.Context) error {
		_, err := l.session.Signal(ctx, in)
		return err
	}, ids...)
}

// resume opens the session, gives it what an earlier connection may not have, and says what is owed.
func (l *live) resume() {
	l.store(func(ctx context.Context) error {
		if l.Open != nil {
			if err := l.Open(ctx); err != nil {
				return err
			}
		}
		go l.watch()
		l.post(func() { l.send(wire.LiveOut{Type: wire.LiveReady}) })
		return nil
	})
	to := ""
	for _, m := range l.Start.Resend {
		switch {
		case !l.valid(m):
		case m.Type == wire.LiveTranscript && m.Final:
			if to != "" {
				l.send(wire.LiveOut{Type: wire.LiveDone, Reply: to, To: to})
			}
			to = m.ID
			l.storeWords(l.utterance(m.Text, m.Language, m.ID), m.ID)
		case m.Type == wire.LiveKeypad:
			l.keys = append(l.keys, m)
			l.keypad.Reset(0)
		case m.Type == wire.LiveSilence:
			l.ack(m.ID) // it is stale by now
		default:
			l.take(m)
		}
	}
	switch l.playing = l.playing || l.Start.Playing; {
	case l.playing && to != "":
		l.send(wire.LiveOut{Type: wire.LiveDone, Reply: to, To: to})
	case !l.playing && len(l.keys) == 0:
		l.speak(to, nil, l.planOwed(to != ""))
	}
}

func (l *live) watch() {
	for _, err := range l.session.Changes(l.ctx) {
		if err != nil {
			l.fail(err)
			return
		}
		l.post(func() { l.changed = true })
	}
}

// valid refuses a message that lacks what its type needs.
func (l *live) valid(m wire.LiveIn) bool {
	problem := ""
	switch m.Type {
	case wire.LiveSpeaking, wire.LiveInterrupt:
	case wire.LiveTranscript, wire.LiveKeypad, wire.LivePlayed, wire.LiveSilence, wire.LiveHangup:
		if (m.Final || m.Type != wire.LiveTranscript) && (m.ID == "" || len(m.ID) > wire.MaxLiveIDBytes) {
			problem = fmt.Sprintf(`a %s message needs an "id" of 1 to %d bytes`, m.Type, wire.MaxLiveIDBytes)
		} else if m.Type == wire.LiveKeypad && (m.Digits == "" || len(m.Digits) > 64 || strings.Trim(m.Digits, "0123456789*#ABCD") != "") {
			problem = `"digits" must be 1 to 64 of 0-9, *, # and A-D`
		} else if _, ok := readMark(m.Mark); m.Type == wire.LivePlayed && !ok {
			problem = `"mark" must be one that came with the reply`
		}
	default:
		problem = fmt.Sprintf("the type is %.40q; after start, use transcript, keypad, speaking, interrupt, played, silence or hangup", m.Type)
	}
	if problem != "" {
		l.send(wire.LiveOut{Type: wire.LiveError, ID: m.ID, Err: fmt.Errorf("%w: %s", client.ErrBadInput, problem)})
	}
	return problem == ""
}

func (l *live) take(m wire.LiveIn) {
	if !l.valid(m) {
		return
	}
	switch m.Type {
	case wire.LiveSpeaking:
		if l.interim.voice(m.Speaking); m.Speaking {
			l.quietIn(longestSpeech)
		} else if time.Now().Before(l.quietAt) { // or else their words have come already
			l.quietIn(transcriptLag)
		}
	case wire.LiveInterrupt:
		l.stopReply()
		l.quietIn(max(transcriptLag, time.Until(l.quietAt)))
	case wire.LiveTranscript:
		switch {
		case !m.Final:
			l.hearInterim(m)
			l.quietIn(max(transcriptLag, time.Until(l.quietAt)))
		case strings.TrimSpace(m.Text) == "":
			stopAll(l.interim.end())
			l.ack(m.ID)
			l.send(wire.LiveOut{Type: wire.LiveDone, Reply: m.ID, To: m.ID})
		default:
			l.answer(m.Text, m.Language, m.ID)
		}
	case wire.LiveKeypad:
		l.keys = append(l.keys, m)
		if l.keypad.Reset(keypadPause); strings.HasSuffix(m.Digits, "#") || len(l.keys) >= maxUnstored {
			l.sendKeys()
		}
	case wire.LivePlayed:
		l.played(m)
	case wire.LiveSilence:
		l.silence(m.ID)
	case wire.LiveHangup:
		l.stopReply()
		l.playing = true // nothing more is said
		l.signal(wire.Input{ID: liveID(m.ID), Kind: wire.KindEnd}, m.ID)
		l.store(func(context.Context) error {
			l.post(func() { l.fail(errCallOver) })
			return nil
		})
	default:
	}
	if m.Type == wire.LiveSpeaking || m.Type == wire.LiveInterrupt || m.Type == wire.LiveTranscript && !m.Final {
		l.goesOn.Store(new(l.quietAt))
	}
}

func (l *live) quietIn(d time.Duration) {
	l.quietAt = time.Now().Add(d)
	l.quiet.Reset(d)
}

// lookIfFree asks the session what it has to say, if it has changed and could be heard.
func (l *live) lookIfFree() {
	if !l.changed || l.looking || !l.free() {
		return
	}
	l.changed, l.looking = false, true
	order := l.stored
	go func() {
		v, err := (&reply{session: l.session}).look(l.ctx)
		if err != nil {
			l.fail(err)
		}
		l.post(func() {
			if l.looking = false; l.free() && l.stored == order {
				l.consider(v)
			} else {
				l.changed = true
			}
		})
	}()
}

func (l *live) free() bool {
	return l.current == nil && !l.playing && l.unstored == 0 && len(l.keys) == 0 && !time.Now().Before(l.quietAt)
}

// consider speaks unprompted if something is owed, and ends the call once nothing is.
func (l *live) consider(v view) {
	switch {
	case v.lastTurn().Waiting && !v.Ended:
	case v.owes(l.heard) && v.debt() != l.tried:
		l.speak("", nil, l.planOwed(false))
	case v.Ended:
		action := v.Action
		if action == nil {
			action = &wire.Action{Kind: wire.ActionHangup}
		}
		l.send(wire.LiveOut{Type: wire.LiveAction, Action: action})
		l.fail(errCallOver)
	}
}
