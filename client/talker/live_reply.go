package talker

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/offstage/offstage/client/wire"
)

// liveReply is a reply as a live connection has sent it.
type liveReply struct {
	id, to string
	stop   context.CancelFunc
	// mark is the last that was sent.
	mark liveMark
}

// liveMark is all that a report on a reply needs besides its text. It travels with
// the reply, so that a report can be taken by a gateway that never saw the reply.
type liveMark struct {
	Reply string `json:"r"`
	// Report is the id for a report on the whole of it.
	Report string `json:"i,omitempty"`
	From   int    `json:"v,omitempty"`
	Name   string `json:"n,omitempty"`
	Whole  bool   `json:"w,omitempty"`
	// Fillers are the pieces that are no part of the transcript, and Words means that there were others.
	Words   bool     `json:"o,omitempty"`
	Fillers []string `json:"f,omitempty"`
}

func (m liveMark) String() string {
	data, _ := json.Marshal(m) // plain values
	return base64.RawURLEncoding.EncodeToString(data)
}

func readMark(text string) (m liveMark, ok bool) {
	data, err := base64.RawURLEncoding.DecodeString(text)
	return m, err == nil && json.Unmarshal(data, &m) == nil && m.Reply != ""
}

func (m liveMark) report(text string, cut bool) wire.Input {
	for _, filler := range m.Fillers {
		text = strings.ReplaceAll(text, filler, "")
	}
	in := wire.Input{ID: liveID(m.Reply), Kind: wire.KindSpoke, Text: strings.TrimSpace(text), FromVersion: m.From, Cut: cut || !m.Whole}
	if !in.Cut {
		in.ID, in.Name = cmp.Or(m.Report, in.ID), m.Name
	}
	return in
}

func liveID(id string) string { return "live:" + id }

// errNothingOwed is a plan's answer when there is no reply to make.
var errNothingOwed = errors.New("nothing is owed")

// speak begins a reply. ids are the messages that it stores.
func (l *live) speak(to string, ids []string, plan func(context.Context, *reply) error) {
	ctx, stop := context.WithCancel(l.ctx)
	r := &liveReply{id: rand.Text(), to: to, stop: stop}
	r.mark.Reply, l.current = r.id, r
	wait, done := l.inOrder()
	var guesses []*headStart
	if to != "" {
		guesses, l.goesOn = l.interim.end(), new(atomic.Pointer[time.Time])
		l.goesOn.Store(new(l.quietAt))
	}
	x := &reply{session: l.session, unreported: true, decided: true, guesses: guesses, goesOn: l.goesOn, insists: len(ids) > 0, first: func(context.Context) error {
		wait()
		return context.Cause(l.ctx)
	}}
	go func() {
		defer done()
		defer stop()
		defer stopAll(guesses)
		result, err := l.respond(ctx, x, func(p Piece) error {
			from := int(x.from.Load())
			l.post(func() { l.emit(r, p, from) })
			return nil
		}, plan)
		if errors.Is(err, ErrNoModel) {
			result.Degraded, err = err, nil
			if to != "" {
				l.post(func() { l.emit(r, Piece{Kind: Hold, Text: x.Apology}, 0) })
			}
		}
		if result.Degraded != nil && l.Degraded != nil {
			l.Degraded(result.Degraded)
		}
		if ctx.Err() != nil {
			err = x.failure // being stopped is none, but failing to store its input is
		}
		if errors.Is(err, errNothingOwed) || ctx.Err() != nil && errors.Is(err, context.Canceled) {
			err = nil
		}
		l.post(func() { l.finish(r, x) })
		l.conclude(err, ids)
	}()
}

func (l *live) emit(r *liveReply, p Piece, from int) {
	if l.current != r {
		return
	}
	if p.Kind != Line && p.Kind != Words && time.Now().Before(l.quietAt) {
		p.Text = "" // the caller is speaking, and not waiting
	}
	if text := strings.TrimSpace(p.Text); p.Kind == Line || p.Kind == Words {
		r.mark.Words = true
	} else if text != "" && !slices.Contains(r.mark.Fillers, text) {
		r.mark.Fillers = append(r.mark.Fillers, text)
	}
	if r.mark.From = from; p.Text != "" {
		l.last, l.playing = r, true
		l.send(wire.LiveOut{Type: wire.LiveWords, Reply: r.id, To: r.to, Mark: r.mark.String(), Text: p.Text})
	}
	if p.Kind == Filler {
		l.send(wire.LiveOut{Type: wire.LiveFlush, Reply: r.id})
	}
}

// finish ends a reply that ran its course.
func (l *live) finish(r *liveReply, x *reply) {
	if l.current != r {
		return
	}
	if !x.result.Held {
		l.tried = x.view.debt()
	}
	if in := x.account(false); !in.Cut && x.report != "" {
		r.mark.Report, r.mark.From, r.mark.Name, r.mark.Whole = in.ID, in.FromVersion, in.Name, true
	}
	l.stopReply()
}

func (l *live) stopReply() {
	r := l.current
	if r == nil {
		return
	}
	r.stop()
	if l.current = nil; r == l.last || r.to != "" {
		l.send(wire.LiveOut{Type: wire.LiveDone, Reply: r.id, To: r.to, Mark: r.mark.String()})
	}
}

// played tells the session what the caller heard.
func (l *live) played(m wire.LiveIn) {
	mark, _ := readMark(m.Mark)
	if l.current != nil && l.current.id == mark.Reply {
		l.stopReply()
	}
	if slices.Contains(l.stopped, mark.Reply) {
		l.ack(m.ID) // the caller's next words came first
		return
	}
	if l.last == nil || l.last.id == mark.Reply {
		l.playing, l.cut = false, m.Cut && mark.Words
	}
	if m.Cut {
		l.tried = ""
	} else if mark.Whole {
		l.heard = max(l.heard, mark.From)
	}
	if mark.Words {
		l.signal(mark.report(m.Text, m.Cut), m.ID)
	} else {
		l.ack(m.ID)
		l.changed = true
	}
}

// utterance ends what is being said, and returns the caller's words as an input.
func (l *live) utterance(text, language, id string) wire.Input {
	l.stopReply()
	if r := l.last; l.playing && r != nil {
		// The reply and the words crossed. None of it counts as heard, so what it owed is said again.
		l.stopped, l.tried = append(l.stopped[max(0, len(l.stopped)-maxUnstored):], r.id), ""
		l.send(wire.LiveOut{Type: wire.LiveStop, Reply: r.id})
	}
	in := wire.Input{ID: liveID(id), Kind: wire.KindUtterance, Text: text, Language: language, Cut: l.cut}
	l.playing, l.cut = false, false
	l.quietIn(0)
	return in
}

// place numbers an utterance. Words that come before the last ones were acted on
// are the rest of the same turn: "yes", then "no, wait".
func (l *live) place(in wire.Input, v view) wire.Input {
	last := v.lastTurn()
	if in.Position = last.Position + 1; last.ID == l.said.ID && last.Waiting && v.Phase == wire.PhaseJudging && !v.Agents {
		in.Position, in.Text = last.Position, l.said.Text+" "+in.Text
	}
	l.said = in
	return in
}

// answer replies to the caller's words.
func (l *live) answer(text, language, id string) {
	in := l.utterance(text, language, id)
	if l.interim.resumed { // the transcript lags behind their voice, so more of the turn is to come
		in.SettleMS = int(transcriptLag.Milliseconds())
		l.quietIn(longestSpeech)
	}
	l.speak(id, []string{id}, func(_ context.Context, x *reply) error {
		x.hear(l.place(in, x.view))
		return nothingAfterTheEnd(x)
	})
}

// storeWords gives the session words that an earlier connection may have given it, and answered.
func (l *live) storeWords(in wire.Input, ids ...string) {
	l.store(func(ctx context.Context) error {
		x := &reply{Options: l.options, session: l.session, voice: silentVoice(ctx)}
		defer x.voice.close()
		err := x.begin(ctx)
		if x.hear(l.place(in, x.view)); err == nil && x.send != nil && x.view.Agents {
			err = x.readDecision(ctx)
		}
		if err != nil {
			return err
		}
		return x.secure(ctx)
	}, ids...)
}

// sendKeys makes one turn of the keys that have been pressed.
func (l *live) sendKeys() {
	keys := l.keys
	if l.keys = nil; len(keys) == 0 {
		return
	}
	ids := make([]string, len(keys))
	for i, key := range keys {
		ids[i] = key.ID
	}
	in := l.utterance("", "", ids[len(ids)-1])
	l.speak(ids[len(ids)-1], ids, func(_ context.Context, x *reply) error {
		for _, key := range keys {
			// An earlier connection may have stored the first of them.
			if in.Text += key.Digits; x.view.has(liveID(key.ID)) {
				in.Text = ""
			}
		}
		in.Text = cmp.Or(strings.TrimSuffix(in.Text, "#"), in.Text)
		if x.hear(l.place(in, x.view)); x.send == nil && !x.view.lastTurn().Waiting && !x.view.Owes() {
			return errNothingOwed
		}
		return nothingAfterTheEnd(x)
	})
}

// silence runs the playbook's policy, unless it is the caller who is waiting.
func (l *live) silence(id string) {
	if l.current != nil || l.playing || len(l.keys) > 0 || time.Now().Before(l.quietAt) {
		l.ack(id)
		return
	}
	heard := l.heard
	l.speak("", []string{id}, func(_ context.Context, x *reply) error {
		x.report = rand.Text()
		switch v := x.view; {
		case v.lastTurn().Waiting || v.Phase == wire.PhaseWorking:
			x.voice.hold(x.HoldLine)
			x.result.Held = true
			return errNothingOwed
		case v.Ended && !v.owes(heard):
			return errNothingOwed
		case !v.owes(heard) || !x.canSpeak() && len(v.Unsaid) == 0:
			x.send = &wire.Input{ID: liveID(id), Kind: wire.KindSilence}
		}
		return nil
	})
}

// planOwed plans a reply that says what is owed, if anything is. With waits, that includes the end of the last turn.
func (l *live) planOwed(waits bool) func(context.Context, *reply) error {
	heard := l.heard
	return func(_ context.Context, x *reply) error {
		last := x.view.lastTurn()
		if x.report = rand.Text(); last.Waiting && (waits || last.ID == wire.OpeningID) {
			return nil
		}
		if last.Waiting && !x.view.Ended {
			x.result.Held = true
		}
		if x.result.Held || !x.view.owes(heard) {
			return errNothingOwed
		}
		return nil
	}
}

// nothingAfterTheEnd leaves words after the goodbye unanswered.
func nothingAfterTheEnd(x *reply) error {
	if x.view.Ended && !x.view.Owes() {
		return errNothingOwed
	}
	return nil
}

// owes reports whether the caller is waiting to hear something, given that they heard all up to a version.
func (v view) owes(heard int) bool {
	switch {
	case v.Ended && heard >= v.News:
		return false
	case v.Approval != nil:
		return v.Owes() || !v.has(reportID(v.Approval.ID))
	}
	return v.Owes() || v.Agents && !v.Ended && len(v.Messages)+len(v.Recent) == 0
}

// debt names what the caller is waiting to hear.
func (v view) debt() string {
	return fmt.Sprint(v.News, v.lastTurn().ID, v.Unsaid, v.Approval != nil)
}
