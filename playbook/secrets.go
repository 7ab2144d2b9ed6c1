package playbook

import (
	"regexp"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
)

// Masking says what is a secret in one playbook.
type Masking = secret.Rules

var fieldName = inspect(text, func(l *loader, n *node, name string) {
	if strings.TrimSpace(name) == "" || strings.ContainsAny(name, ".*:") {
		l.errorf(n.position, "value", "%s is not the name of one field; write a name such as member_code, which counts at any depth", quote(name))
	}
})

// maskingFields are the keys with which every format overrules the guess from a name.
func maskingFields(f *fields, m *Masking) {
	*m = secret.Default
	optional(f, "secrets", &m.Secrets, listOf(fieldName), "Names of fields and slots to mask, whatever they look like.")
	optional(f, "not_secrets", &m.NotSecrets, listOf(fieldName), "Names of fields and slots not to mask, whatever they look like.")
	for _, name := range m.NotSecrets {
		if slices.ContainsFunc(m.Secrets, func(other string) bool { return secret.SameName(name, other) }) {
			f.errorf(f.node.find("not_secrets"), "value", `%s is under both "secrets" and "not_secrets"; take it out of one`, quote(name))
		}
	}
}

// secretField is a slot's own say in whether it is masked.
func secretField(f *fields, s *Slot) {
	optional(f, "secret", &s.Secret, convert(boolean, func(b bool) *bool { return &b }), "Whether it is masked. The default is a guess from its name.")
}

// gatherSecrets notes what the slots say of themselves. Slots of one name share a value, so they must agree.
func (l *loader) gatherSecrets(p *Playbook) {
	said, choices := map[string]bool{}, map[string]bool{}
	for _, c := range p.Checkpoints {
		for _, s := range c.Slots {
			// The choices are in the playbook for anyone to read, and are common words.
			choices[s.Name] = choices[s.Name] || s.Type == Enum || s.Type == Bool
			if s.Secret == nil {
				continue
			}
			if earlier, ok := said[s.Name]; ok && earlier != *s.Secret {
				at := l.origin[c]
				if n := l.origin[s]; n != nil {
					at = n
				}
				l.errorf(at.find("secret"), "value", `the slot %s has "secret: %t" at an earlier checkpoint; make them agree`, quote(s.Name), earlier)
			}
			said[s.Name] = *s.Secret
		}
	}
	for name, isChoice := range choices {
		if _, ok := said[name]; !ok && isChoice && secret.Default.Slot(name).Secret() && !slices.Contains(p.Masking.Secrets, name) {
			said[name] = false
		}
	}
	if len(said) > 0 {
		p.Masking.Slots = said
	}
}

// probe stands for a secret. It is a date too, for a line that takes one apart.
const probe = "7391-08-26"

var nonDigits = regexp.MustCompile(`\D`)

// spoken marks the templates of a shape as lines.
func spoken(s shape[*lang.Template]) shape[*lang.Template] {
	return inspect(s, func(l *loader, n *node, t *lang.Template) {
		if last := len(l.snippets) - 1; last >= 0 && l.snippets[last].node == n {
			l.snippets[last].line = t
		}
	})
}

// checkSpokenSecrets refuses the fixed lines that would say a secret, which the caller would hear as a gap.
func (l *loader) checkSpokenSecrets(p *Playbook) {
	for _, s := range l.snippets {
		if s.line == nil {
			continue
		}
		for _, path := range throughViews(p, s.reads) {
			name, instead := secretAt(p.Masking, path)
			if name == "" || !says(p, s.line, path) {
				continue
			}
			views := slices.DeleteFunc(slices.Clone(s.reads), func(read []string) bool { return read[0] != "views" })
			names := []string{strings.Join(path, "."), name}
			for _, view := range views {
				names = append(names, strings.Join(view, "."))
			}
			l.errorf(l.locate(s, names...), "spoken-secret", "this line would say %s, which is a secret and is never spoken; %s", quote(name), instead)
			break
		}
	}
}

// throughViews adds to reads what the views among them read.
func throughViews(p *Playbook, reads [][]string) [][]string {
	all := slices.Clone(reads)
	for _, v := range p.Views {
		if slices.ContainsFunc(reads, func(path []string) bool { return len(path) > 1 && path[0] == "views" && path[1] == v.Name }) {
			all = append(all, v.Expr.Reads()...)
		}
	}
	return all
}

// secretAt names the secret that path leads to, if it does, and says what to do instead of saying it.
func secretAt(m Masking, path []string) (name, instead string) {
	switch {
	case path[0] == "slots" && len(path) == 2 && m.Slot(path[1]).Secret():
		return path[1], `say only the end of a long one, as in {{ slots.` + path[1] + `[-4:] }}, or, if it may be said, give the slot "secret: false" or list it under "not_secrets"`
	case path[0] == "results" && len(path) > 3 && path[2] == "data" && m.Path(strings.Join(path[3:], ".")).Secret(),
		path[0] == "session" && len(path) > 2 && path[1] == "metadata" && m.Path(strings.Join(path[2:], ".")).Secret():
		return path[len(path)-1], `put it in a slot and say only its end, as in {{ slots.NAME[-4:] }}, or, if it may be said, list it under "not_secrets"`
	}
	return "", ""
}

// says tries a line, and each of its outputs in case a condition hides it, with a probe at path.
// Only a slot is real in speech, so of anything else no part can be said.
func says(p *Playbook, line *lang.Template, path []string) bool {
	var value lang.Value = probe
	for _, key := range slices.Backward(path) {
		value = lang.NewDict().Set(key, value)
	}
	scope, views := value.(*lang.Dict), lang.NewDict()
	for _, v := range p.Views {
		views.Set(v.Name, v.Expr.Eval(scope))
	}
	scope.Set("views", views)
	whole := nonDigits.ReplaceAllString(probe, "")
	return slices.ContainsFunc(append(tags.FindAllString(line.Source(), -1), line.Source()), func(source string) bool {
		t, err := lang.CompileTemplate(source)
		if err != nil {
			return false // half of a block
		}
		text, _ := t.RenderSpeech(scope)
		return strings.Contains(nonDigits.ReplaceAllString(text, ""), whole) ||
			path[0] != "slots" && (strings.Contains(text, probe[:4]) || strings.Contains(text, probe[len(probe)-3:]))
	})
}
