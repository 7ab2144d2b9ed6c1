package scenario

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/lang/locale"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/playbook"
)

// standIns replaces a call's secrets, its caller's number and its backends' addresses. Each
// secret has one stand-in wherever it turns up, so that what matched still does. A nil one replaces nothing.
type standIns struct {
	known *secret.Set
	made  secret.StandIns
	// plain replaces what is no secret to the session, and so is not masked in what it recorded.
	plain *strings.Replacer
}

func newStandIns(r *replay.Recording) *standIns {
	s := &standIns{known: secret.NewSet(r.Secrets.Values()...).Under(r.Secrets.Rules())}
	s.made.ReadDate = dateReader(r)
	s.learnPlaybook(r.Playbook, r.Env)
	var pairs [][2]string
	for _, value := range variables(r.Playbook.Env, r.Env) {
		if u, err := url.Parse(value); err == nil && send.OnTheWeb(u) {
			pairs = append(pairs, [2]string{strings.TrimSuffix(value, "/"), mockURL}, [2]string{u.Scheme + "://" + u.Host, mockURL})
			if strings.Contains(u.Host, ".") {
				pairs = append(pairs, [2]string{u.Host, "backend.invalid"})
			}
		}
	}
	numbers := []string{r.Start.Session.Caller}
	for _, step := range r.Steps {
		numbers = append(numbers, lang.Field[string](valueOf(step.Real.Session), "caller"))
	}
	for _, number := range numbers {
		if digits := wire.Dialled(number); len(digits) >= secret.MinLength-1 {
			// A country's code and an area's stay, so that it is still a number there.
			made := digits[:len(digits)-7] + "5550142"
			pairs = append(pairs, [2]string{digits, made}, [2]string{strings.TrimPrefix(number, "+"), made}, [2]string{digits[len(digits)-7:], "5550142"})
		}
	}
	slices.SortFunc(pairs, func(a, b [2]string) int { return cmp.Or(len(b[0])-len(a[0]), strings.Compare(a[0], b[0])) })
	var flat []string
	for _, pair := range pairs {
		flat = append(flat, pair[:]...)
	}
	s.plain = strings.NewReplacer(flat...)

	// A short secret is known only by where it stands, so all are met once before any is written.
	s.value(valueOf(r.Start))
	for _, step := range r.Steps {
		s.value(valueOf([]*wire.Verdict{step.Real.Verdict}))
		s.value(valueOf(step.Real.Slots))
	}
	for _, asked := range r.Tools {
		if asked.Result != nil {
			s.data(asked.Result.RealData(), asked.Result.Data.Value)
		}
	}
	return s
}

// dateReader reads a date in any of the call's languages.
func dateReader(r *replay.Recording) func(string) (string, bool) {
	languages := append([]string{r.Start.Session.Language}, r.Playbook.Guidelines.Languages...)
	for _, step := range r.Steps {
		if !slices.Contains(languages, step.Real.Language) {
			languages = append(languages, step.Real.Language)
		}
	}
	languages = append(slices.DeleteFunc(languages, func(tag string) bool { return tag == "" }), "")
	return func(words string) (string, bool) {
		for _, tag := range languages {
			if day, err := locale.Of(tag).Date(words, r.Steps[0].At); err == nil {
				return day, true
			}
		}
		return "", false
	}
}

// learnRequests learns the env values that requests carry under a secret's name, and that are too short to have been known.
func (s *standIns) learnRequests(requests []lang.Value, env map[string]string) {
	found := secret.NewSet().Under(s.known.Rules())
	found.Learn(requests)
	for _, name := range sortedKeys(env) {
		if slices.Contains(found.Short(), env[name]) {
			s.made.For(env[name])
		}
	}
}

// learnPlaybook learns the secrets that a playbook spells out, even for tools that the call never used.
func (s *standIns) learnPlaybook(book *playbook.Playbook, expanded []playbook.EnvVar) {
	isSecret := tool.SecretEnv(book)
	env := func(v playbook.EnvVar, secret bool) {
		value := fallback(v.Value)
		if s.known.Learn(value); secret && !strings.Contains(value, "://") {
			s.known.AddHeader(value)
			s.made.For(value)
		}
	}
	for _, v := range slices.Concat(book.Env, expanded) {
		env(v, isSecret(v.Name) || secret.ShapedHeader(v.Name))
	}
	for _, v := range book.Env {
		for name, value := range variables([]playbook.EnvVar{v}, expanded) {
			env(playbook.EnvVar{Value: value}, secret.ShapedHeader(name))
		}
	}
	fixed := func(t *playbook.Template) bool { return t != nil && len(t.Reads()) == 0 }
	headers := func(headers []playbook.Header) {
		for _, h := range headers {
			if fixed(h.Value) && secret.ShapedHeader(h.Name) {
				s.known.AddHeader(h.Value.Source())
			}
		}
	}
	var body func(key string, b playbook.Body)
	body = func(key string, b playbook.Body) {
		if fixed(b.Text) {
			s.known.LearnNamed(key, b.Text.Source())
		}
		for _, field := range b.Fields {
			body(field.Key, field.Value)
		}
		for _, item := range b.Items {
			body(key, item)
		}
	}
	for _, t := range book.Tools {
		if headers(t.Headers); t.Body != nil {
			body("", *t.Body)
		}
		if t.URL != nil {
			found := secret.NewSet().Under(book.Masking)
			found.Learn("https://" + strings.TrimPrefix(strings.TrimPrefix(strings.ReplaceAll(t.URL.Source(), " ", ""), "https://"), "http://"))
			for _, value := range found.Values() {
				if !strings.ContainsAny(value, "{}") {
					s.known.Add(value)
				}
			}
		}
		if auth := t.BasicAuth; auth != nil && fixed(cmp.Or(auth.Password, auth.User)) {
			s.known.Add(cmp.Or(auth.Password, auth.User).Source())
		}
	}
	for _, server := range book.MCPs {
		headers(server.Headers)
		env(playbook.EnvVar{Value: server.URL}, false)
		for _, v := range server.Env {
			env(v, secret.ShapedHeader(v.Name))
		}
	}
}

// shown is for text that the session has masked.
func (s *standIns) shown(text string) string {
	if s == nil {
		return text
	}
	return s.plain.Replace(text)
}

// secrets replaces the known secrets that are long enough to be found in text, and nothing else.
func (s *standIns) secrets(text string) string {
	return lang.Text(secret.Relabel(text, s.known.Substitute(text), func(hidden lang.Value) string { return s.made.For(lang.Text(hidden)) }))
}

// playbook returns a copy of one that spells out no secret.
func (s *standIns) playbook(book *playbook.Playbook) (*playbook.Playbook, error) {
	copied, err := rewritten(book, s.secrets)
	if err != nil {
		return nil, err
	}
	for i, v := range copied.Env {
		if short := fallback(v.Value); s.made.Has(short) {
			at := strings.LastIndex(v.Value, short)
			copied.Env[i].Value = v.Value[:max(at, 0)] + strings.Replace(v.Value[max(at, 0):], short, s.made.For(short), 1)
		}
	}
	return copied, nil
}

// fallback is an env value as it would be if its variables were empty.
func fallback(written string) string {
	value, _ := playbook.Expand(written, func(string) (string, bool) { return "", true })
	return value
}

func (s *standIns) text(text string) string {
	if s == nil {
		return text
	}
	text = s.plain.Replace(text)
	return lang.Text(s.replace(text, s.known.Speech(text)))
}

// words is text for what someone said, which the session has masked as far as it knew how.
func (s *standIns) words(text, masked string) string {
	if s == nil {
		return text
	}
	return s.plain.Replace(lang.Text(s.replace(text, s.known.Speech(masked))))
}

// value replaces the secrets in a part of an input.
func (s *standIns) value(v lang.Value) lang.Value {
	return mapText(s.replace(v, s.known.Said(v)), s.plain.Replace)
}

// data replaces the secrets in a tool's answer, which the session has masked as far as it knew how.
func (s *standIns) data(v, masked lang.Value) lang.Value {
	if s == nil {
		return v
	}
	return mapText(s.replace(v, s.known.Value(masked)), s.plain.Replace)
}

// replace returns v with a stand-in for each part that masked, a masked copy of it, hides.
func (s *standIns) replace(v, masked lang.Value) lang.Value {
	switch v := v.(type) {
	case nil, bool:
		return v
	case []lang.Value:
		items, _ := masked.([]lang.Value)
		out := make([]lang.Value, len(v))
		for i, item := range v {
			var shown lang.Value = secret.Mask
			if len(items) == len(v) {
				shown = items[i]
			}
			out[i] = s.replace(item, shown)
		}
		return out
	case *lang.Dict:
		out := lang.NewDict()
		for key, item := range v.All() {
			shown, kept := dict(masked).Get(key)
			if !kept {
				shown = secret.Mask
			}
			out.Set(s.secrets(key), s.replace(item, shown))
		}
		return out
	}
	_, isText := v.(string)
	switch {
	case lang.Equal(v, masked) && !s.made.Has(lang.Text(v)):
		return v
	case lang.Equal(v, masked) || !isText:
		return s.made.Like(v)
	}
	return secret.Relabel(v, fmt.Sprint(masked), func(hidden lang.Value) string {
		return s.made.ForWords(lang.Text(hidden), s.known.Meaning(lang.Text(hidden)))
	})
}
