package dialog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/transcript"
	"github.com/offstage/offstage/internal/lang/locale"
	"github.com/offstage/offstage/playbook"
)

const maxPickedBytes = 8 << 10

// Speech returns what the Talker needs for its next reply. waiting holds the
// inputs that have not finished, the one being handled first. It changes nothing.
func (e *Engine) Speech(waiting []wire.Input) wire.Speech {
	here, policies := e.checkpoint(), e.book.Policies
	view := wire.Speech{
		Version: e.s.Journal.Version, Ended: e.s.Ended, Action: e.s.Action, News: e.s.Debt.News,
		Model: e.book.Guidelines.TalkerModel, HoldTimeout: float64(policies.HoldTimeout),
		Filler: e.policyLine(policies.Filler), HoldLine: e.policyLine(policies.HoldLine), Apology: e.policyLine(policies.Apology),
		Goodbye: e.policyLine(policies.Goodbye), Language: e.language(), NeverSay: here.NeverSay,
	}
	for _, p := range e.book.Pronunciations {
		if p.Enabled && p.Context != "skip" {
			view.Pronunciations = append(view.Pronunciations, wire.Pronunciation{Word: p.Word, Language: p.Language, Respelling: p.Respelling, IPA: p.IPA, Provider: p.Provider})
		}
	}
	if e.calling || e.working() {
		view.Phase = wire.PhaseWorking
	}
	if slices.ContainsFunc(e.book.Tools, func(t *playbook.Tool) bool { return t.SayWhile != nil }) {
		if view.SayWhile = (&wire.SayWhile{Usual: view.Filler}); e.out.tool != nil {
			view.SayWhile.Line = e.policyLine(e.out.tool.SayWhile)
			view.Filler = cmp.Or(view.SayWhile.Line, view.Filler)
		}
	}
	messages, unsaid, spoken := e.s.WithWaiting(waiting, e.heard, e.s.Ended, e.version)
	view.Unsaid, view.Verbatim = unsaid, e.verbatim(spoken)
	debt := e.debtAfter(waiting)
	if view.Owed, view.Begun = e.owed(debt, view), e.Mask(debt.Begun); view.Owed == wire.OwedAnswer && e.s.Ended {
		messages = append(messages, wire.Message{Role: wire.RoleUser, Content: debt.LateWords})
	}
	// Only the turn can tell whether words that came before a result answer anything.
	view.Hard = !e.s.Ended && (here.Gate == playbook.Hard || e.untold(waiting) ||
		slices.ContainsFunc(here.Slots, func(s *playbook.Slot) bool { return s.Gate == playbook.Hard }))
	view.Barrier = view.Hard && (e.s.Turns > 0 || slices.ContainsFunc(waiting, func(in wire.Input) bool { return in.Kind == wire.KindUtterance }))
	busy := slices.ContainsFunc(waiting, func(in wire.Input) bool { return in.Kind != wire.KindSpoke })
	if view.System, view.Stable = e.talkerPrompt(busy); !busy {
		view.Brief = e.briefAfterTurn()
	}

	view.Messages = transcript.Fitting(messages[min(e.hidden(), len(messages)):], transcript.Budget-transcript.Tokens(view.System))
	for i, m := range view.Messages {
		view.Messages[i].Content = e.Mask(m.Content)
	}
	return view
}

// working reports whether the work of entering the checkpoint is unfinished.
func (e *Engine) working() bool {
	return !e.s.Ended && (e.s.Entry.Entering || e.checkpoint().Pipeline != "" && e.s.Entry.Pipeline == pipelineNotRun && e.holdingPipeline() == nil)
}

func (e *Engine) verbatim(spoken string) string {
	here := e.checkpoint()
	if e.s.Ended || e.working() || e.holdingPipeline() != nil {
		return ""
	}
	line := ""
	if e.s.Entry.Pipeline != pipelineFailed {
		line = e.renderLine().text
	}
	switch {
	case strings.TrimSpace(line) == "" && here.Strict:
		return cmp.Or(strings.TrimSpace(e.policyLine(e.book.Policies.Apology)), locale.Of(e.language()).Lines().Apology)
	case here.Strict || !slices.Contains(e.s.Entry.Said, line) && !transcript.SpokenIn(spoken, line):
		return line
	}
	return ""
}

// guidanceError reports a template that fails in the Talker's prompt. The
// speech query cannot record it, so it is recorded when the Talker has spoken.
func (e *Engine) guidanceError() error {
	here := e.checkpoint()
	if here.Guidance == nil && e.book.KnowledgeBase == nil {
		return nil
	}
	scope := e.speechScope()
	if _, err := here.Guidance.RenderSpeech(scope); err != nil {
		return fmt.Errorf("guidance of %s: %w", here.Ref, err)
	}
	if _, err := e.book.KnowledgeBase.RenderSpeech(scope); err != nil {
		return fmt.Errorf("knowledge_base: %w", err)
	}
	return nil
}
