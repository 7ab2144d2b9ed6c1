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
)

var (
	errModelSilent  = fmt.Errorf("the Talker model was silent for %s", modelSilence)
	errNothingToSay = errors.New("the model had nothing to say")
)

// compose says the reply that the view calls for. It never says nothing.
func (x *reply) compose(ctx context.Context) error {
	v := x.view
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
	x.voice.line(v.Unsaid...)
	x.voice.line(v.Verbatim)
	lines := x.voice.text()
	if v.Verbatim != "" || v.Ended && lines != "" {
		return nil
	}

	m, err := x.chooseModel()
	if err != nil {
		if errors.Is(err, ErrNoModel) && (lines != "" || x.rejoined) {
			x.apologize()
			return nil
		}
		return err
	}
	if err = x.generate(ctx, m, lines); ctx.Err() != nil {
		return nil
	}
	if x.voice.text() == "" {
		err = cmp.Or(err, errNothingToSay)
	}
	x.result.Degraded = err
	x.apologize()
	return nil
}

// apologize keeps a reply from being empty. The session is not told, so that
// the same request again gets another try.
func (x *reply) apologize() {
	if x.voice.text() == "" {
		x.voice.line(x.Apology)
		x.report = ""
	}
}

func (x *reply) chooseModel() (model.Model, error) {
	switch {
	case x.Model != nil:
		return x.Model, nil
	case x.Open == nil || x.view.Model == "":
		return nil, ErrNoModel
	}
	spec, err := model.ParseSpec(x.view.Model)
	if err != nil {
		return nil, err
	}
	return x.Open(spec)
}

// generate streams the model's words, which follow the given lines.
func (x *reply) generate(ctx context.Context, m model.Model, lines string) error {
	req := model.Request{System: x.view.System}
	if lines != "" {
		req.System += openedWithLines + lines
	}
	for _, message := range x.view.Messages {
		// Lines enter the transcript when they are yielded, before they are said.
		if message.Role != wire.RoleAssistant || !slices.Contains(x.view.Unsaid, message.Content) {
			req.Messages = append(req.Messages, model.Message{Role: model.Role(message.Role), Content: message.Content})
		}
	}

	ctx, cancel := context.WithTimeout(ctx, modelTimeout)
	defer cancel()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	silence := time.AfterFunc(modelSilence, func() { giveUp(errModelSilent) })
	defer silence.Stop()

	x.voice.fillAfter(slowAnswer, x.Filler)
	streamed := false
	resp, err := m.Generate(ctx, req, func(delta string) {
		silence.Stop() // a speaker may take its time
		streamed = true
		x.voice.words(delta)
		silence.Reset(modelSilence)
	})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if !streamed {
		x.voice.words(resp.Text)
	}
	return nil
}
