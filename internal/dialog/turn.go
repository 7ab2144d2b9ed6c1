package dialog

import (
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/tool"
	"github.com/offstage/offstage/internal/transcript"
)

// graceTurns is how far a call may run over its turn budget before it is moved on.
const graceTurns = 2

func (e *Engine) callerTurn(in wire.Input) {
	if e.s.Ended {
		return
	}
	e.s.Reports = e.s.Reports || in.Reports
	missedNews := e.missedNews(in)
	if e.fx.Revised(0) {
		e.turn.Revised = true
		return
	}
	before, site := e.s.Journal.Version, e.s.Entry.Site
	e.hear(in)

	if !e.takeExprRule() {
		verdict := e.verdictFor(in)
		if e.fx.Revised(e.holdFor(in, verdict)) {
			e.unhear()
			return
		}
		if e.extendsLastTurn(in) {
			before = e.s.LastTurn.Version
			if e.s.LastTurn.Acted {
				// These words answered a question that the session has moved on from.
				verdict.Advance, verdict.Call = "", nil
			}
		}
		if (missedNews || e.missedQuestion(in)) && e.risky(verdict) {
			verdict = e.withoutAnswer(verdict, missedNews)
		}
		e.applyVerdict(verdict, before)
	}
	if !e.s.Ended && e.s.Detour != nil && e.s.Entry.Site == site && len(e.checkpoint().Rules) == 0 {
		e.goBack()
	}
	e.applyBudget()
	e.settle()

	acted := e.s.Entry.Site != site || len(e.turn.Tools) > 0 || before == e.s.LastTurn.Version && e.s.LastTurn.Acted
	e.s.LastTurn = lastTurn{Position: in.Position, Version: before, Acted: acted}
	if in.Position != 0 {
		e.s.LastTurn.Text = transcript.Letters(tool.Clip(in.Text, 1<<10))
	}
}

func (e *Engine) hear(in wire.Input) {
	e.heard = true
	e.s.Turns++
	e.s.Entry.Turns++
	if in.Language != "" {
		e.s.Language = tool.Clip(in.Language, 64)
	}
	if in.Verdict != nil {
		// So that a card number is masked in the very words that gave it.
		e.rememberSecretsIn(in.Verdict.Slots)
	}
	e.utter(wire.Event{Role: wire.RoleUser, Text: in.Text, Language: in.Language})
}

// unhear takes back an utterance that a revision replaces. Its event stays.
func (e *Engine) unhear() {
	e.turn.Revised = true
	e.s.Turns--
	e.s.Entry.Turns--
	e.s.Messages = e.s.Messages[:len(e.s.Messages)-1]
}

// verdictFor returns the host's verdict or the Director's. If there is none to
// be had, it records that and returns an empty one.
func (e *Engine) verdictFor(in wire.Input) wire.Verdict {
	verdict, err := in.Verdict, error(nil)
	if verdict == nil {
		verdict, err = e.fx.Judge(e.book.Guidelines.DirectorModel, e.directorPrompt(e.offered()))
	}
	if err == nil {
		err = verdict.Err()
	}
	if err != nil {
		e.degrade("director", err.Error())
		return wire.Verdict{}
	}
	return *verdict
}

// holdFor returns how long to wait for a revision before acting on a verdict.
func (e *Engine) holdFor(in wire.Input, verdict wire.Verdict) time.Duration {
	if in.SettleMS == 0 || !e.risky(verdict) {
		return 0
	}
	return time.Duration(in.SettleMS) * time.Millisecond
}

// extendsLastTurn reports whether in is the last utterance again with more
// words, come too late to replace it. It is then not a later turn: it cannot
// confirm what the first one supplied.
func (e *Engine) extendsLastTurn(in wire.Input) bool {
	last := e.s.LastTurn
	return in.Position != 0 && in.Position == last.Position && strings.HasPrefix(transcript.Letters(in.Text), last.Text)
}

func (e *Engine) applyBudget() {
	here := e.checkpoint()
	if e.s.Ended || here.TurnBudget <= 0 || e.s.Entry.Turns <= here.TurnBudget {
		return
	}
	e.setNote(note{Kind: steer, Text: "This step is taking too long. Wrap it up and move the call on."})
	if e.s.Entry.Turns > here.TurnBudget+graceTurns && here.OnFailure != "" {
		e.move(here.OnFailure, "policy:turn_budget", byPolicy)
	}
}

func (e *Engine) setNote(n note) {
	e.s.Entry.Note = n
	e.record(wire.Event{Type: wire.EventSteeringNote, Kind: string(n.Kind), Text: e.Mask(n.Text)})
}
