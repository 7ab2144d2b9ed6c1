package playbook

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/lang/locale"
)

// line is something that a caller hears: a speech template, or a map of language to one.
var line = lineIn(speechScope)

func lineIn(s *scope) shape[*lang.Template] {
	return byKind(mapNode, refine(filled(mapOf(spoken(template(s)), newWording), "language"), byLanguage), spoken(template(s)))
}

type wording struct{ language, source string }

func newWording(language string, t *lang.Template) wording {
	return wording{normalTag(language), t.Source()}
}

var languageTag = regexp.MustCompile(`^[a-z]{2,3}(-[a-z0-9]{2,8})*$`)

// byLanguage makes one template that picks the wording nearest to the session's
// language, so "es" serves "es-MX" and "Spanish", and the first if none is near.
func byLanguage(l *loader, n *node, wordings []wording) (*lang.Template, bool) {
	if len(wordings) == 0 {
		return nil, false
	}
	var src strings.Builder
	written := slices.Clone(wordings)
	slices.SortStableFunc(wordings, func(a, b wording) int { return cmp.Compare(len(b.language), len(a.language)) })
	for i, w := range wordings {
		if !languageTag.MatchString(w.language) {
			l.errorf(n.position, "value", "%s must be text, or map languages such as en and pt-BR to text, and %s is no language; put quotes around a line that starts with {{",
				n.label(), quote(w.language))
			return nil, false
		}
		l.checkLanguageCode(n, w.language)
		fmt.Fprintf(&src, "{%% %s ((session.language ~ '-') | lower | replace('_', '-')).startswith('%s-') %%}%s", []string{"if", "elif"}[min(i, 1)], w.language, w.source)
	}
	for _, w := range written {
		code, _, _ := strings.Cut(w.language, "-")
		fmt.Fprintf(&src, "{%% elif (session.language | lower | replace('_', '-')).split('-')[0] in ['%s'] %%}%s", strings.Join(locale.Names(code), "', '"), w.source)
	}
	l.snippets = append(l.snippets, &snippet{node: n, scope: speechScope, reads: [][]string{{"session", "language"}}})
	t, err := lang.CompileTemplate(src.String() + "{% else %}" + written[0].source + "{% endif %}")
	if err != nil {
		l.compileError(n, speechScope, "template", err)
	}
	return t, err == nil
}
