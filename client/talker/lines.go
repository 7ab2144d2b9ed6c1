package talker

import (
	"cmp"

	"github.com/offstage/offstage/internal/lang/locale"
)

// speaks returns the caller's language. Words that the session has yet to get may be in a new one.
func (x *reply) speaks() string {
	if x.send != nil && x.send.Language != "" {
		return x.send.Language
	}
	return cmp.Or(x.view.Language, x.language)
}

func (x *reply) builtIn() locale.Lines { return locale.Of(x.speaks()).Lines() }

// chooseLines takes each line from the playbook, else from the Options given, else from the language.
func (x *reply) chooseLines() {
	given, lines := x.given, x.builtIn()
	x.Filler = cmp.Or(x.view.Filler, given.Filler, lines.Filler)
	x.HoldLine = cmp.Or(x.view.HoldLine, given.HoldLine, lines.Hold)
	x.Apology = cmp.Or(x.view.Apology, given.Apology, lines.Apology)
}
