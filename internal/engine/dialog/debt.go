package dialog

import (
	"strings"
	"unicode/utf8"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/transcript"
)

const maxDebtBytes = 2 << 10

// debt is the reply that the caller is owed. There is one rule: their words, and
// whatever moves the call or comes of a tool, are owed a reply until a whole one
// has been reported from a view that held them.
type debt struct {
	// News is the version of the latest thing to tell, and Told that of the latest view told from.
	News int `json:"news,omitempty"`
	Told int `json:"told,omitempty"`
	// Result is the version of the latest result of a tool that the Director picked. Only a model can tell it.
	Result int `json:"result,omitempty"`
	// Words is the id of the utterance that no reply has taken up. Early means that it
	// was said before the last news, which is then no answer to it.
	Words string `json:"words,omitempty"`
	Early bool   `json:"early,omitempty"`
	// WordsAt is the version at which the latest utterance came.
	WordsAt int `json:"words_at,omitempty"`
	// LateWords holds an Early utterance that was handled after the call had ended.
	LateWords string `json:"late_words,omitempty"`
	// Apology means that the utterance could not be judged.
	Apology bool `json:"apology,omitempty"`
	// CutAt is the version of the view behind a reply that stopped short, and Begun what it had said.
	CutAt int    `json:"cut_at,omitempty"`
	Begun string `json:"begun,omitempty"`
}

// owe notes that there is something to tell.
func (e *Engine) owe() {
	d := &e.s.Debt
	d.News, d.Apology, d.Begun = e.s.Journal.Version, false, ""
}

func (d debt) untold() bool { return d.News > d.Told }

// noteWords notes an utterance.
func (e *Engine) noteWords(in wire.Input) {
	d := &e.s.Debt
	d.Early = d.Early || e.early(in)
	d.Words, d.WordsAt, d.Apology, d.CutAt, d.Begun = in.ID, e.s.Journal.Version, false, 0, ""
}

// noteLateWords notes one that the call's last tool kept waiting. Any other after the end is owed nothing.
func (e *Engine) noteLateWords(in wire.Input) {
	if e.early(in) && e.s.Debt.untold() {
		e.noteWords(in)
		e.s.Debt.LateWords = tool.Clip(in.Text, maxDebtBytes)
	}
}

func (e *Engine) early(in wire.Input) bool {
	revision := in.Position != 0 && in.Position == e.s.LastTurn.Position
	return in.FromVersion > 0 && in.FromVersion < e.s.Debt.News && e.s.Turns > 0 && !revision
}

// pay takes a report, in which own are the Talker's words. One that gives no
// version or no utterance is taken to be of the latest.
func (d *debt) pay(report wire.Input, own string) {
	if report.Cut {
		d.CutAt, d.Begun = report.FromVersion, ""
		if report.FromVersion >= d.News {
			d.Begun = tool.Clip(own, maxDebtBytes)
		}
		return
	}
	if d.CutAt, d.Begun, d.Told = 0, "", max(d.Told, report.FromVersion); report.FromVersion == 0 {
		d.Told = d.News
	}
	if report.Name == "" || report.Name == d.Words {
		d.Words, d.Early, d.LateWords = "", false, ""
	}
}

// debtAfter returns the debt as it will be once the waiting reports are recorded.
// A waiting utterance is owed nothing until its turn is over.
func (e *Engine) debtAfter(waiting []wire.Input) debt {
	d, said := e.s.Debt, transcript.Transcript{Unsaid: e.s.Unsaid}
	for _, in := range waiting {
		if in.Kind == wire.KindSpoke {
			own, _ := said.Spoke(in, e.version)
			d.pay(in, own)
		}
	}
	if e.heard {
		d.Words = ""
	}
	return d
}

// owed says what kind of reply would pay a debt.
func (e *Engine) owed(d debt, view wire.Speech) wire.Owed {
	switch {
	case e.s.Ended && e.s.Action == nil && len(view.Unsaid) == 0:
		return "" // the caller has gone
	case d.Apology && d.untold():
		return wire.OwedApology
	case (d.Words != "" && d.Early || d.Result > d.Told && len(e.s.Entry.Picked) > 0) && !e.checkpoint().Strict:
		return wire.OwedAnswer
	case (d.Words != "" || d.untold()) && !e.linesSuffice(d, view):
		return wire.OwedReply
	case len(view.Unsaid) > 0:
		return wire.OwedLines
	}
	return ""
}

// linesSuffice reports whether fixed lines are the whole reply: they are the call's
// last words, or they follow the caller's and end by asking something.
func (e *Engine) linesSuffice(d debt, view wire.Speech) bool {
	here := e.checkpoint()
	if e.s.Ended {
		return here.SayVerbatim != nil && len(e.s.Entry.Said) > 0 || len(view.Unsaid) > 0 && here.Guidance == nil && here.Goal == "" && !here.Handover
	}
	if len(view.Unsaid) == 0 || view.Verbatim != "" || e.s.Entry.Pipeline == pipelineFailed {
		return false
	}
	last := e.s.Unsaid[len(e.s.Unsaid)-1]
	end, _ := utf8.DecodeLastRuneInString(strings.TrimSpace(last.Text))
	return last.Version > d.WordsAt && strings.ContainsRune(questionMarks, end)
}
