package secret

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/offstage/offstage/internal/lang"
)

// Mask is what a secret reads as.
const Mask = "***"

// Text masks the known secrets in text, as they are and as a URL or JSON would
// spell them, and any URL credentials and card numbers.
func (s *Set) Text(text string) string {
	if text = s.known(text); s.Rules().KnowsCallers() {
		return s.maskNumbers(text)
	}
	return text
}

func (s *Set) known(text string) string {
	return maskURLs(s.replace(text), s.secretName, func(string) {})
}

func (s *Set) replace(text string) string {
	if len(s.labels) > 0 && len(text) >= MinLength {
		if s.replacer == nil {
			s.replacer = s.newReplacer()
		}
		text = s.replacer.Replace(text)
	}
	return text
}

func (s *Set) newReplacer() *strings.Replacer {
	longestFirst := slices.DeleteFunc(slices.Clone(s.values), func(v string) bool { return v[0] == 0 || s.allowed[v] })
	slices.SortStableFunc(longestFirst, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, v := range longestFirst {
		quoted, query := lang.AppendJSON(nil, v), url.QueryEscape(v)
		forms := []string{v, query, strings.ReplaceAll(query, "+", "%20"), string(quoted[1 : len(quoted)-1])}
		for _, form := range slices.Compact(forms) {
			pairs = append(pairs, form, s.labels[v])
		}
	}
	return strings.NewReplacer(pairs...)
}

// Value returns v with its secrets masked. It shares the parts that have none.
func (s *Set) Value(v lang.Value) lang.Value {
	masked, _ := s.mask(Plain, v)
	return masked
}

// Named is Value for a value and its key.
func (s *Set) Named(key string, v lang.Value) lang.Value { return s.As(s.field(key), v) }

// As is Value for a value whose Kind is known.
func (s *Set) As(kind Kind, v lang.Value) lang.Value {
	masked, _ := s.mask(kind, v)
	return masked
}

func (s *Set) secretName(name string) bool { return s.field(name).Secret() }

// Maskable reports whether v could tell anything worth hiding. Null, booleans
// and empty values do not, and masking them would make them read as true.
func Maskable(v lang.Value) bool {
	_, isBool := v.(bool)
	return !isBool && lang.Truthy(v)
}

func (s *Set) mask(kind Kind, v lang.Value) (lang.Value, bool) {
	if _, isObject := v.(*lang.Dict); kind.Secret() && Maskable(v) && (kind == Credential || !isObject) {
		return Mask, true
	}
	switch v := v.(type) {
	case nil, bool:
		return v, false
	case string:
		masked := s.known(v)
		// A note that is named for an order may still quote a card.
		if s.Rules().KnowsCallers() && (kind != Public || isProse(v)) {
			masked = s.maskNumbers(masked)
		}
		return masked, masked != v
	case []lang.Value:
		return s.maskList(kind, v)
	case *lang.Dict:
		return s.maskDict(kind, v)
	}
	text := lang.Text(v)
	if label, ok := s.labels[text]; ok && !s.allowed[text] {
		return label, true
	}
	if _, isFloat := v.(float64); !isFloat && kind != Public && len(text) >= MinLength && s.Text(text) == Mask {
		return Mask, true
	}
	return v, false
}

func isProse(text string) bool {
	return strings.ContainsFunc(text, unicode.IsLetter) && strings.Contains(text, " ")
}

func (s *Set) maskList(kind Kind, list []lang.Value) ([]lang.Value, bool) {
	out, cloned := list, false
	for i, item := range list {
		if masked, changed := s.mask(kind, item); changed {
			if !cloned {
				out, cloned = slices.Clone(list), true
			}
			out[i] = masked
		}
	}
	return out, cloned
}

func (s *Set) maskDict(kind Kind, dict *lang.Dict) (*lang.Dict, bool) {
	out := dict
	for key, item := range dict.All() {
		masked, changed := s.mask(s.member(kind, key), item)
		maskedKey := key
		if label, ok := s.labels[key]; ok && !s.secretName(key) {
			maskedKey = label
		}
		if !changed && maskedKey == key {
			continue
		}
		if out == dict {
			out = dict.Clone()
		}
		if maskedKey != key {
			out.Delete(key)
		}
		out.Set(maskedKey, masked)
	}
	return out, out != dict
}
