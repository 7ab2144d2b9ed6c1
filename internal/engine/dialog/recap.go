package dialog

import (
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
)

// maxEarlierWords is about two hours of speech.
const maxEarlierWords = 128 << 10

// withRecap adds "transcript" and "summary" to a session's fields, if the playbook reads them.
func (e *Engine) withRecap(session *lang.Dict) *lang.Dict {
	if len(e.book.Recaps) == 0 {
		return session
	}
	session = session.Clone()
	if e.keepsTranscript() {
		session.Set("transcript", strings.TrimSuffix(e.Mask(e.s.EarlierWords)+e.transcribe(e.s.Messages), "\n"))
	}
	if slices.Contains(e.book.Recaps, "summary") {
		summary := e.summary()
		if e.s.Outcome != "" {
			summary = "Outcome: " + string(e.s.Outcome) + ". " + summary
		}
		session.Set("summary", summary)
	}
	return session
}

func (e *Engine) keepsTranscript() bool { return slices.Contains(e.book.Recaps, "transcript") }

// transcribe gives each utterance one line, so that none can pose as another.
func (e *Engine) transcribe(messages []wire.Message) string {
	var b strings.Builder
	for _, m := range messages {
		if m.Role != wire.RoleSystem {
			b.WriteString(string(m.Role) + ": " + strings.Join(strings.Fields(e.Mask(m.Content)), " ") + "\n")
		}
	}
	return b.String()
}

// keepDropped keeps the messages that are no longer among the recent ones.
func (e *Engine) keepDropped(dropped []wire.Message) {
	if !e.keepsTranscript() {
		return
	}
	words := e.s.EarlierWords + e.transcribe(dropped)
	if over := len(words) - maxEarlierWords; over > 0 {
		_, words, _ = strings.Cut(words[over:], "\n")
		words = "(earlier words are left out)\n" + words
	}
	e.s.EarlierWords = words
}

// timeless holds a constant for each field of a session that changes as time passes. With these
// a request has one fingerprint whenever it is built, so that a repeat, a reset or a caller who
// rings back is not taken for a different request.
var timeless = lang.NewDict().Set("now", "2001-01-01T00:00:00Z").Set("transcript", "transcript").Set("summary", "summary")

// withoutTime returns a request's scope as it is fingerprinted, or nil if that is the same.
func withoutTime(scope *lang.Dict) (fixed *lang.Dict) {
	for name, constant := range timeless.All() {
		if session := lang.Field[*lang.Dict](scope, "session"); lang.Field[lang.Value](session, name) != nil {
			fixed = scope.Clone().Set("session", session.Clone().Set(name, constant))
			scope = fixed
		}
	}
	return fixed
}

// readsRecap reports whether a request reads what each step of a pipeline may change.
func readsRecap(scope *lang.Dict) bool {
	session := lang.Field[*lang.Dict](scope, "session")
	return lang.Field[lang.Value](session, "transcript") != nil || lang.Field[lang.Value](session, "summary") != nil
}
