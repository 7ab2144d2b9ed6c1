package talker

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
)

// A turn is begun here before the session has it, or before its words are final: the Director is
// asked, and the reply is worded. None of that is said, and no write is sent, until the session has
// had the final words and their verdict, and the view after that turn calls for those same words.

const (
	// foreseeTimeout keeps a stalled worker from delaying the storing of the caller's words.
	foreseeTimeout = time.Second
	// quickModel is a time to the first word so short that nothing is gained by holding it back.
	quickModel     = 200 * time.Millisecond
	longestCatchUp = 400 * time.Millisecond
	// restOfVerdict is a wait within which the rest of a verdict comes sooner than a look-up could be started without it.
	restOfVerdict = 10 * time.Millisecond
)

// headStart is the work that has been begun on some words.
type headStart struct {
	// by is a reply that says nothing, and has the view from before the words.
	by  *reply
	in  wire.Input
	ctx context.Context
	// stop ends it, unless it has been kept.
	stop func()
	kept atomic.Bool
	// sentAs is the id under which the session has been given the final words.
	sentAs atomic.Pointer[string]
	// ready is closed once the next two are set. judgment is nil if the worker judges, or no one need.
	ready chan struct{}
	wire.Foresight
	judgment *judgment
	// interim means that the words were not final. ripe is closed once they may be all that the caller will say.
	interim bool
	ripe    chan struct{}
	ripen   func()
	// lookedUp means that a verdict on them led to a look-up.
	lookedUp atomic.Bool

	mu     sync.Mutex
	drafts []*talkerDraft
	// overtaken means that the reply has asked for its words, so that a new draft would come too late.
	overtaken bool
	// wording ends when the drafts are no longer wanted.
	wording     context.Context
	stopWording func()
}

// talkerDraft is the Talker model's answer to a request.
type talkerDraft struct {
	*draft
	req  model.Request
	used atomic.Bool
}

func (x *reply) newHeadStart(ctx context.Context, in wire.Input) *headStart {
	h := &headStart{by: &reply{Options: x.Options, given: x.given, session: x.session, view: x.view, orderly: x.orderly}, in: in}
	h.ready, h.ripe = make(chan struct{}), make(chan struct{})
	h.ripen = sync.OnceFunc(func() { close(h.ripe) })
	var cancel func()
	h.ctx, cancel = context.WithCancel(context.WithoutCancel(ctx))
	h.wording, h.stopWording = context.WithCancel(h.ctx)
	h.stop = func() {
		if h.stopWording(); !h.kept.Load() {
			cancel()
		}
	}
	return h
}

func stopAll(starts []*headStart) {
	for _, h := range starts {
		h.stop()
	}
}

func (h *headStart) foresee(ctx context.Context, q wire.Foresee) wire.Foresight {
	ctx, cancel := context.WithTimeout(ctx, foreseeTimeout)
	defer cancel()
	f, _ := h.by.session.Foresee(ctx, h.asOfNow(q)) // without it the turn is only slower
	return f
}

// asOfNow keeps the session from taking the final words, once it has them, for a turn that comes before these.
func (h *headStart) asOfNow(q wire.Foresee) wire.Foresee {
	if id := h.sentAs.Load(); id != nil {
		q.Input.ID = *id
	}
	q.Now = time.Now()
	return q
}

// begin asks the Director, if worthwhile says so.
func (h *headStart) begin(ctx context.Context, worthwhile func(wire.Foresight) bool) {
	defer close(h.ready)
	talker, err := h.by.chooseModel()
	if err != nil {
		return
	}
	q := wire.Foresee{Input: h.in}
	choice, _ := model.ChoiceOf(talker)
	if orderly, _ := h.by.orderly.Load(choice.String()); orderly != false {
		q.Talker = choice.String()
	}
	if f := h.foresee(ctx, q); worthwhile(f) {
		h.Foresight = f
	}
	if director := h.by.director(h.Director, talker); director != nil && h.Prompt != nil {
		h.judgment = judge(h.ctx, director, h.Director, *h.Prompt, h.by.orderly)
	}
}

// director returns the model that the worker would ask, or nil unless it is from the Talker's provider.
// The keys and the address that this process has for any other may not be the worker's.
func (x *reply) director(name string, talker model.Model) model.Model {
	own, _ := model.ChoiceOf(talker)
	choice, err := model.ParseChoice(name)
	foreign := func(s model.Spec) bool {
		return !slices.ContainsFunc(own, func(o model.Spec) bool { return o.Provider == s.Provider })
	}
	switch {
	case err != nil || slices.ContainsFunc(choice, foreign):
		return nil
	case name == own.String():
		return talker
	case x.Open == nil:
		return nil
	}
	m, _ := choice.Open(x.Open)
	return m
}

// warm has the connection to the model opened while a fixed line is said or the caller thinks.
func (x *reply) warm(ctx context.Context) {
	if m, err := x.chooseModel(); err == nil && !x.view.Ended {
		model.Warm(ctx, m)
	}
}

// getAhead begins on the utterance that is about to be sent, or takes over what was begun on the same words.
func (x *reply) getAhead(ctx context.Context) (stop func()) {
	in, v := x.send, x.view
	if in == nil || in.Kind != wire.KindUtterance || in.Verdict != nil || v.Agents || v.Ended || v.Phase == wire.PhaseWorking {
		return func() {}
	}
	if n := len(x.guesses); n > 0 && x.guesses[n-1].serves(*in, v) {
		x.ahead = x.guesses[n-1]
		x.ahead.sentAs.Store(new(in.ID))
	} else {
		for _, guess := range x.guesses {
			guess.stopWording()
		}
		x.ahead = x.newHeadStart(ctx, *in)
		x.ahead.begin(ctx, func(wire.Foresight) bool { return true })
		if v.Hard || x.ahead.farAhead() {
			x.ahead.draft(x.ahead.Speech)
		}
		go x.ahead.borrow(x.guesses)
	}
	if j := x.ahead.judgment; j != nil {
		in.Judging = true
		x.ahead.kept.Store(true) // the turn goes on if the caller cuts in
		go x.ahead.lookUpOnSlots(*in)
		go j.deliver(x.ahead.ctx, x.session, in.ID, x.holdsBack)
	}
	return x.ahead.stop
}

// lookUpOnSlots starts the likely look-up while the Director writes the rest of its verdict.
func (h *headStart) lookUpOnSlots(in wire.Input) {
	select {
	case in.Verdict = <-h.judgment.slots:
	case <-h.judgment.known:
	}
	if in.Verdict == nil || len(h.Needs) == 0 || slices.ContainsFunc(h.Needs, func(name string) bool { return !given(in.Verdict.Slots[name]) }) {
		return
	}
	select {
	case <-h.judgment.known:
	case <-time.After(restOfVerdict):
		in.Verdict.Advance = h.Likely
		_ = h.by.session.LookUp(h.wording, h.asOfNow(wire.Foresee{Input: in})) // the turn sends what this did not
	}
}

func given(value any) bool {
	raw, ok := value.(json.RawMessage)
	return ok && !noValue.Match(raw)
}

// holdsBack reports whether a verdict must wait, as the caller may be taking their words back.
func (x *reply) holdsBack() bool {
	if x.goesOn == nil {
		return false
	}
	until := x.goesOn.Load()
	return until != nil && time.Now().Before(*until)
}

// farAhead reports whether the turn will be over as soon as a reply that did not wait for it could begin.
func (h *headStart) farAhead() bool {
	return h != nil && (h.interim || h.Prompt == nil && h.Speech != nil)
}

// verdictCatchesUp holds back the first words at a soft checkpoint for a moment,
// since the Director's are about to come and know where the turn has led.
func (x *reply) verdictCatchesUp(ctx context.Context, turn runningTurn) bool {
	if x.ahead == nil || x.ahead.judgment == nil || x.ahead.Prompt.Briefs == nil || x.voice.begun() {
		return false
	}
	began, d := time.Now(), x.ahead.draft(&x.view.Speech)
	if d == nil {
		return false
	}
	x.voice.fillAfter(slowAnswer, x.Filler)
	select {
	case <-d.begun:
	case <-time.After(slowAnswer):
	case <-ctx.Done():
	}
	took := time.Since(began)
	if took < quickModel || !closed(d.begun) {
		x.waited = took
		return false
	}
	select {
	case over := <-turn.done:
		turn.done <- over
		return true
	case <-time.After(min(took*3/4, longestCatchUp)):
	case <-ctx.Done():
	}
	return false
}

// draft has the Talker begin on the words that a view calls for, if it calls for any.
func (h *headStart) draft(speech *wire.Speech) (d *talkerDraft) {
	talker, err := h.by.chooseModel()
	if speech == nil || err != nil {
		return nil
	}
	// A reply is composed in silence, as far as its request.
	ctx, cancel := context.WithCancel(h.wording)
	defer cancel()
	x := &reply{Options: h.by.Options, given: h.by.given, view: view{*speech}, voice: silentVoice(ctx)}
	defer x.voice.close()
	x.Model = model.Func(func(_ context.Context, req model.Request, _ func(string)) (model.Response, error) {
		if cancel(); h.wording.Err() == nil {
			d = h.ask(talker, req)
		}
		return model.Response{}, context.Canceled
	})
	_ = x.compose(ctx) // it fails only for want of a model
	return d
}

func (h *headStart) ask(talker model.Model, req model.Request) *talkerDraft {
	h.mu.Lock()
	defer h.mu.Unlock()
	if d := h.find(req); d != nil || h.overtaken {
		return d
	}
	d := &talkerDraft{draft: newDraft(), req: req}
	h.drafts = append(h.drafts, d)
	go func() {
		began := time.Now()
		ctx, cancel := context.WithTimeout(h.wording, modelTimeout)
		defer cancel()
		d.end(stream(ctx, talker, req, d.write))
		took := time.Since(began)
		if <-ctx.Done(); !d.used.Load() {
			traceModel(ctx, talker, ModelCall{Took: took, Unused: true})
		}
	}()
	return d
}

// find returns the draft for a request, or nil. h.mu is held.
func (h *headStart) find(req model.Request) *talkerDraft {
	for _, d := range h.drafts {
		if d.req.System == req.System && slices.EqualFunc(d.req.Messages, req.Messages, func(a, b model.Message) bool {
			return a.Role == b.Role && sameWords(a.Content, b.Content)
		}) {
			return d
		}
	}
	return nil
}

// source returns what to ask in place of m, if the words have been begun. alone means that they are
// the whole reply. Once it has been asked, directors says whether they came with the verdict.
func (x *reply) source(m model.Model, req model.Request, alone bool) (_ model.Model, directors *bool) {
	h, directors := x.ahead, new(false)
	if h == nil {
		return m, directors
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.overtaken = true
	if d := h.find(req); d != nil && !d.used.Swap(true) {
		m = d
	}
	if !alone || x.turn.ID != x.send.ID || !h.judgment.holds(x.view) {
		return m, directors
	}
	return model.Func(func(ctx context.Context, req model.Request, onText func(string)) (model.Response, error) {
		answer, err := h.judgment.reply.Generate(ctx, req, onText)
		if *directors = strings.TrimSpace(answer.Text) != "" || errors.Is(err, errOutOfOrder); *directors || ctx.Err() != nil {
			return answer, err
		}
		return model.Response{}, stream(ctx, m, req, onText)
	}), directors
}
