package dialog

import (
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/transcript"
	"github.com/offstage/offstage/playbook"
)

const maxHops = 8

// Apply handles one valid input to completion.
func (e *Engine) Apply(in wire.Input) wire.Turn {
	return e.run(in.ID, func() {
		switch in.Kind {
		case wire.KindUtterance:
			e.callerTurn(in)
		case wire.KindSlots:
			status := wire.Confirmed
			if in.Provisional {
				status = wire.Provisional
			}
			e.writeHostSlots(in.Slots, status)
			e.moveOn()
		case wire.KindSilence:
			e.silence(in.Name)
		case wire.KindWebhook, wire.KindTimer:
			e.external(in)
		case wire.KindSpoke:
			e.spoke(in)
		case wire.KindNote:
			e.utter(wire.Event{Role: wire.RoleSystem, Text: in.Text})
		case wire.KindSummary:
			e.s.Summary = in.Text
			e.record(wire.Event{Type: wire.EventSummary, Text: e.Mask(in.Text)})
		case wire.KindApproval:
			e.degrade("input", "an approval is for agent files; this session runs a playbook")
		case wire.KindEnd:
			e.s.Reports = false
			e.end(wire.OutcomeHangup)
		case wire.KindStart:
			e.laterStart(in)
		}
	})
}

func (e *Engine) callerTurn(in wire.Input) {
	defer e.watchWords(in.Text)()
	if e.s.Ended {
		e.noteLateWords(in)
		return
	}
	e.s.Reports = e.s.Reports || in.Reports
	missedNews := e.missedNews(in)
	if e.fx.Revised(0) {
		e.turn.Revised = true
		return
	}
	before, entryID := e.s.Journal.Version, e.s.Entry.ID
	cutAt := e.s.Debt.CutAt
	e.noteWords(in)
	e.hear(in)

	if e.s.Awaited != "" || !e.takeExprRule() {
		verdict := e.verdictFor(in)
		if e.fx.Revised(e.holdFor(in, verdict)) {
			e.unhear()
			return
		}
		if e.s.Awaited != "" {
			verdict = e.whileAwaiting(in, verdict)
		}
		if e.extendsLastTurn(in) {
			before = e.s.LastTurn.Version
			e.stay()
			if e.s.LastTurn.Acted {
				// These words answered a question that the session has moved on from.
				verdict.Advance, verdict.Call = "", nil
			}
		}
		refused := false
		if (missedNews || e.missedQuestion(in, verdict, cutAt)) && e.risky(verdict) {
			if verdict, refused = e.withoutAnswer(verdict, missedNews); refused && !missedNews && e.cutShort(in, cutAt) {
				e.queue(e.s.Question)
			}
		}
		if in.Cut && !missedNews && !refused {
			e.dropTalkedOver(cutAt)
		}
		e.applyVerdict(verdict, before)
	}
	if missedNews {
		e.stay() // they have yet to hear what the detour was for
	}
	e.endDetour(entryID)
	e.applyBudget()
	e.moveOn()

	if e.s.Entry.ID != entryID {
		e.s.Debt.Early = false // where the words led is their answer
	}
	acted := e.s.Entry.ID != entryID || len(e.turn.Tools) > 0 || before == e.s.LastTurn.Version && e.s.LastTurn.Acted
	e.s.LastTurn = lastTurn{Position: in.Position, Version: before, Acted: acted}
	if in.Position != 0 {
		e.s.LastTurn.Text = transcript.Letters(tool.Clip(in.Text, 1<<10))
	}
}

// moveOn makes every move that needs no input.
func (e *Engine) moveOn() {
	for range maxHops {
		if e.s.Ended || e.s.Awaited != "" || !e.hop() {
			return
		}
	}
	if !e.s.Ended {
		e.degrade("runtime", "quiesce_hop_exhaustion")
	}
}

// hop makes at most one move, and reports whether it did.
func (e *Engine) hop() bool {
	here := e.checkpoint()
	e.sendHeld()
	if e.holdingPipeline() != nil {
		e.removeResult(pipelineKey) // an earlier one's must not pass for its own
	} else if here.Pipeline != "" && e.s.Entry.Pipeline == pipelineNotRun && e.runOwnPipeline(here) {
		return true
	}
	if e.s.Awaited != "" {
		return false
	}
	if route := e.s.Entry.Route; route != "" {
		label := "pipeline"
		if route == here.OnFailure && e.s.Entry.Pipeline == pipelineFailed {
			label = "on_failure"
		}
		e.move(route, label, byPolicy)
		return true
	}
	if e.takeExprRule() {
		return true
	}
	if here.Auto && len(here.Rules) > 0 && e.held() == nil {
		e.leaveByRule(&playbook.Rule{To: here.Rules[0].To}, e.renderLine(), "auto", byPolicy)
		return true
	}
	return false
}

// runOwnPipeline runs the checkpoint's pipeline, and reports whether it moved.
func (e *Engine) runOwnPipeline(here *playbook.Checkpoint) bool {
	p := e.book.Pipeline(here.Pipeline)
	if e.inBackground(p) && e.relays >= maxHops {
		e.degrade("runtime", "quiesce_hop_exhaustion")
		e.storePipeline(&e.s.Entry, false)
		return false
	}
	if e.inBackground(p) {
		e.startJob(p, e.s.Entry.ID, forCheckpoint, progress{})
		return false
	}
	end := e.runPipeline(p, e.s.Entry.ID, e.s.Entry.Progress)
	if end.interrupted != nil {
		e.leavePipeline(p, *end.interrupted)
		return false
	}
	ok, route := end.ok, end.route
	if e.storePipeline(&e.s.Entry, ok); p.Background {
		e.announce(e, p, end)
	}
	switch {
	case e.s.Awaited != "":
		if e.s.Entry.Route = route; ok && !end.repeat {
			e.sayLine(e.renderLine())
		} else if route == "" {
			e.s.Entry.Route = here.OnFailure
		}
		return false
	case route != "":
		if ok && !end.repeat {
			e.sayLine(e.renderLine())
		}
		e.move(route, "pipeline", byPolicy)
	case !ok && here.OnFailure != "":
		e.move(here.OnFailure, "on_failure", byPolicy)
	default:
		return false
	}
	return true
}

func (e *Engine) hear(in wire.Input) {
	e.heard = true
	e.s.Turns++
	e.s.Entry.Turns++
	if in.Language != "" {
		e.s.Language, e.session = tool.Clip(in.Language, 64), nil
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
		verdict = e.certainVerdict(in)
	}
	if verdict == nil {
		verdict, err = e.fx.Judge(e.book.Guidelines.DirectorModel, e.directorPrompt(e.offered(), nil))
		e.judgedAt = e.s.Journal.Version
	}
	if err == nil {
		err = verdict.Err()
	}
	if err != nil {
		e.degrade("director", err.Error())
		e.owe()
		e.s.Debt.Apology = !e.untold(nil) // an apology must not pass for the telling of a result
		return wire.Verdict{}
	}
	e.verdict = verdict
	return e.withPlainWords(*verdict, in.Text)
}

// holdFor returns how long to wait for a revision before acting on a verdict.
// Bare digits may need no model, and more may follow them.
func (e *Engine) holdFor(in wire.Input, verdict wire.Verdict) time.Duration {
	digits := e.version.Foresees() && len(verdict.Slots) > 0 && keys.MatchString(strings.TrimSpace(in.Text))
	if in.SettleMS == 0 || !digits && !e.risky(verdict) {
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

func (e *Engine) setNote(n note) {
	e.s.Entry.Note = n
	e.record(wire.Event{Type: wire.EventSteeringNote, Kind: string(n.Kind), Text: e.Mask(n.Text)})
}
