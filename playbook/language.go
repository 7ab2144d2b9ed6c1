package playbook

import (
	"strings"

	"golang.org/x/text/language"
)

// languageShape is a language's name or code. Any words pass for a name, since a model reads them.
var languageShape = refine(orBlank(trimmed), func(l *loader, n *node, written string) (string, bool) {
	l.checkLanguageCode(n, written)
	return written, true
})

func normalTag(written string) string { return strings.ReplaceAll(strings.ToLower(written), "_", "-") }

// checkLanguageCode warns of what has the shape of a code and is none, such as jp.
func (l *loader) checkLanguageCode(n *node, written string) {
	if tag := normalTag(written); languageTag.MatchString(tag) {
		if _, err := language.Parse(tag); err != nil {
			l.warnf(n.position, "language", "%s is no language's code, so no call will match it; write one such as es, ja or pt-BR", quote(written))
		}
	}
}
