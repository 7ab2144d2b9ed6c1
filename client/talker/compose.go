package talker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
)

const (
	// modelSilence is how long the model may go without a word, and modelTimeout
	// how long it may go on. A silent model is given up on before a second filler is due.
	modelSilence = slowAnswer + longestGap - time.Second
	modelTimeout = 2 * time.Minute

	openedWithLines = "\n\n## This reply\nYour reply has already begun with the words below. Add only what the current step still needs, which may be nothing, and do not repeat them.\n"
	closesWithLines = "\n\n## This reply\nIf the caller's last words need an answer, give it in one sentence, and ask nothing. The words below will follow yours, so do not say them.\n"
)

var (
	errModelSilent  = fmt.Errorf("the Talker model was silent for %s", modelSilence)
	errNothingToSay = errors.New("the model had nothing to say")
)

// compose says the reply that the view calls for. It never says nothing.
func (x *reply) compose(ctx context.Context) (err error) {
	v := x.view
	x.from.Store(int64(v.Version))
	x.chooseLines()
	defer func() {
		if err == nil && ctx.Err() == nil {
			x.told = &wire.Input{Kind: wire.KindSpoke, FromVersion: v.Version, Name: v.lastTurn().ID}
			if v.Ended {
				x.told.Name = "" // nothing more will be taken up
			}
		}
	}()
	if v.Agents {
		x.relay()
		return nil
	}
	report, _ := v.find(x.report)
	if rest, same := strings.CutPrefix(report.Text, x.voice.text()); same && report.Text != "" {
		// Another request has answered this turn.
		x.voice.line(rest)
		x.report = ""
		return nil
	}

	opening, closing := v.Unsaid, []string{v.Verbatim}
	if v.Ended && v.Owed == wire.OwedAnswer {
		opening, closing = nil, v.Unsaid
	}
	x.voice.line(opening...)
	switch fixed := strings.TrimSpace(strings.Join(closing, " ")); {
	case v.Owed == wire.OwedApology:
		x.voice.line(x.Apology)
	case v.Owed == wire.OwedLines, v.Ended && !v.Owes() && x.voice.text() != "":
	case x.send != nil && x.send.Kind == wire.KindSilence && !v.Owes():
		x.voice.line(x.nudge)
		return nil
	case fixed == "", v.Owed == wire.OwedAnswer && !x.worded && strings.Contains(x.voice.text(), fixed):
		err = x.word(ctx, "")
	case v.Owed == wire.OwedAnswer && !x.worded:
		_ = x.word(ctx, fixed) // the fixed line is due even if there is no model
		x.result.Degraded = nil
	}
	if x.voice.line(closing...); err == nil && (v.Begun == "" || x.result.Degraded != nil) {
		x.apologize()
	}
	return err
}

// word has the model add to the reply. closing is what will follow its words, if anything.
func (x *reply) word(ctx context.Context, closing string) error {
	began := time.Now()
	m, err := x.chooseModel()
	if err != nil {
		if errors.Is(err, ErrNoModel) && (x.voice.text() != "" || x.rejoined || x.view.Ended) {
			return nil
		}
		traceModel(ctx, nil, ModelCall{Err: err, Missing: true})
		return err
	}
	req, said := x.request(closing)
	source, directors := x.source(m, req, said+closing == "")
	before := x.voice.text()
	if err = x.generate(ctx, source, req, newSieve(said, closing)); ctx.Err() != nil {
		return nil
	}
	// Half a sentence asks nothing, and after a verdict out of order the session has not had all that the caller meant.
	if brokeOff := err != nil && x.voice.text() != before; brokeOff && closing == "" && !x.view.Ended || errors.Is(err, errOutOfOrder) {
		x.voice.line(x.Apology)
	}
	if x.voice.text() == "" && x.view.Begun == "" {
		err = cmp.Or(err, errNothingToSay)
	}
	if !*directors {
		traceModel(ctx, m, ModelCall{Took: time.Since(began), Err: err})
	}
	x.result.Degraded, x.worded = err, err == nil
	return nil
}

// apologize keeps a reply from being empty. The session is not told, so that
// the same request again gets another try.
func (x *reply) apologize() {
	switch {
	case x.voice.text() != "":
	case x.view.Ended:
		x.voice.line(x.parting())
		x.result.Degraded = nil
	default:
		x.voice.line(x.Apology)
		x.report = ""
	}
}

// parting is what is said at the end of a call that has no words of its own for it.
func (x *reply) parting() string {
	if x.transfers() {
		return cmp.Or(strings.TrimSpace(x.Filler), x.builtIn().Filler)
	}
	return cmp.Or(x.view.Goodbye, x.builtIn().Goodbye)
}

func (x *reply) transfers() bool {
	return x.view.Action != nil && x.view.Action.Kind == wire.ActionTransfer
}

func (x *reply) chooseModel() (model.Model, error) {
	switch {
	case x.Model != nil:
		return x.Model, nil
	case x.Open == nil || x.view.Model == "":
		return nil, ErrNoModel
	}
	choice, err := model.ParseChoice(x.view.Model)
	if err != nil {
		return nil, err
	}
	return choice.Open(x.Open)
}

// request asks the model for words to follow those that have been said.
func (x *reply) request(closing string) (req model.Request, said string) {
	req, said = model.Request{System: x.view.System, Stable: x.view.Stable, Effort: model.EffortNone}, strings.TrimSpace(x.view.Begun+" "+x.voice.text())
	switch {
	case closing != "":
		req.System += closesWithLines + closing
	case said != "":
		req.System += openedWithLines + said
	}
	for _, message := range x.view.Messages {
		// Lines enter the transcript when they are yielded, before they are said.
		if message.Role != wire.RoleAssistant || !slices.Contains(x.view.Unsaid, message.Content) {
			req.Messages = append(req.Messages, model.Message{Role: model.Role(message.Role), Content: message.Content})
		}
	}
	return req, said
}

// generate streams the model's words.
func (x *reply) generate(ctx context.Context, m model.Model, req model.Request, fresh *sieve) error {
	allowed := newCensor(x.view.NeverSay)
	ctx, cancel := context.WithTimeout(ctx, modelTimeout)
	defer cancel()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	silence := time.AfterFunc(modelSilence-x.waited, func() { giveUp(errModelSilent) })
	defer silence.Stop()

	x.voice.fillAfter(slowAnswer-x.waited, x.Filler)
	x.waited = 0
	x.voice.newSentence()
	streamed := false
	resp, err := m.Generate(ctx, req, func(delta string) {
		silence.Stop() // a speaker may take its time
		streamed = true
		x.voice.words(allowed.pass(fresh.pass(delta)))
		silence.Reset(modelSilence)
	})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if !streamed {
		x.voice.words(allowed.pass(fresh.pass(resp.Text)))
	}
	x.voice.words(allowed.pass(fresh.rest()))
	x.voice.words(allowed.rest())
	return nil
}
