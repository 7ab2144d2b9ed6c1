package agent

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/transcript"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/lang/locale"
	"github.com/offstage/offstage/internal/lang/zone"
)

// learnSession fills in what the session does not know of its call, and reports what differs.
func (e *Engine) learnSession(given wire.Session) {
	if e.version.KnowsSession() {
		e.turn.Ignored = append(e.turn.Ignored, transcript.FillSession(&e.s.Session, given)...)
	}
}

// laterSession is learnSession for a start that found the session running.
func (e *Engine) laterSession(in wire.Input) {
	var given wire.Session
	if json.Unmarshal(in.Session, &given) == nil {
		e.learnSession(given)
	}
}

// hearLanguage follows the caller into the language of their words.
func (e *Engine) hearLanguage(in wire.Input) {
	if e.version.KnowsSession() {
		e.s.Language = cmp.Or(tool.Clip(in.Language, 64), e.s.Language)
	}
}

// language is empty if neither the host nor the file has said.
func (e *Engine) language() string {
	return cmp.Or(e.s.Language, e.s.Session.Language, e.agents.Lines.Language)
}

func (e *Engine) builtIn() locale.Lines { return locale.Of(e.language()).Lines() }

// line renders one of the file's lines. It is empty if there is none or it fails, since half a line could mislead.
func (e *Engine) line(t *lang.Template) string {
	if t == nil {
		return ""
	}
	call := e.s.Session
	found, _ := zone.Find(call.Timezone)
	now := e.fx.Now().In(cmp.Or(found, time.UTC))
	session := lang.NewDict().Set("id", e.fx.Session()).Set("caller", call.Caller).Set("callee", call.Callee).
		Set("language", e.language()).Set("timezone", now.Location().String()).Set("now", now.Format(time.RFC3339))
	scope := lang.NewDict().Set("slots", e.secrets().Value(e.s.Slots)).Set("session", session)
	if a := e.approval(); a != nil {
		args, _ := lang.ParseJSON(a.Arguments) // await wrote them
		scope.Set("tool", a.Tool).Set("args", args)
	}
	text, err := t.RenderSpeech(scope)
	if err != nil || len(text) > lang.MaxLineBytes {
		return ""
	}
	return cmp.Or(strings.TrimSpace(e.Mask(text)), " ")
}

// withLines tells the speech loop the language, and the lines that the file has for it.
func (e *Engine) withLines(view wire.Speech) wire.Speech {
	p := e.book.Policies
	view.Language, view.Greeting = e.language(), e.line(e.agents.Lines.Greeting)
	view.Filler, view.HoldLine, view.Apology, view.Goodbye = e.line(p.Filler), e.line(p.HoldLine), e.line(p.Apology), e.line(p.Goodbye)
	if view.Approval != nil {
		// No one can approve what they have not been asked, so this line cannot be left unsaid.
		view.Question = strings.TrimSpace(e.line(e.agents.Lines.Approval))
	}
	return view
}

// sayInstead says a line in place of an answer. The cause is in Turn.Error.
func (e *Engine) sayInstead(t *lang.Template, builtIn string) {
	if text := cmp.Or(e.line(t), builtIn); text != " " {
		e.say(text)
	}
}
