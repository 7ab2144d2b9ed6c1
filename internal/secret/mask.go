package secret

import (
	"net/url"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

// Mask is what a secret reads as.
const Mask = "***"

// Text masks the known secrets in text, as they are and as a URL or JSON would
// spell them, and any URL credentials.
func (s *Set) Text(text string) string {
	if len(s.values) > 0 && len(text) >= MinLength {
		if s.replacer == nil {
			s.replacer = s.newReplacer()
		}
		text = s.replacer.Replace(text)
	}
	return maskURLs(text, func(string) {})
}

func (s *Set) newReplacer() *strings.Replacer {
	longestFirst := slices.Clone(s.values)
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
	masked, _ := s.mask(v)
	return masked
}

// Named is Value for a value and its key.
func (s *Set) Named(key string, v lang.Value) lang.Value {
	masked, _ := s.maskNamed(key, v)
	return masked
}

func (s *Set) maskNamed(key string, v lang.Value) (lang.Value, bool) {
	if Shaped(key) && Maskable(v) {
		return Mask, true
	}
	return s.mask(v)
}

// Maskable reports whether v could tell anything worth hiding. Null, booleans
// and empty values do not, and masking them would make them read as true.
func Maskable(v lang.Value) bool {
	_, isBool := v.(bool)
	return !isBool && lang.Truthy(v)
}

func (s *Set) mask(v lang.Value) (lang.Value, bool) {
	switch v := v.(type) {
	case nil, bool:
		return v, false
	case string:
		masked := s.Text(v)
		return masked, masked != v
	case []lang.Value:
		return s.maskList(v)
	case *lang.Dict:
		return s.maskDict(v)
	}
	if len(s.values) > 0 {
		if label, ok := s.labels[lang.Text(v)]; ok {
			return label, true
		}
	}
	return v, false
}

func (s *Set) maskList(list []lang.Value) ([]lang.Value, bool) {
	out, cloned := list, false
	for i, item := range list {
		if masked, changed := s.mask(item); changed {
			if !cloned {
				out, cloned = slices.Clone(list), true
			}
			out[i] = masked
		}
	}
	return out, cloned
}

func (s *Set) maskDict(dict *lang.Dict) (*lang.Dict, bool) {
	out := dict
	for key, item := range dict.All() {
		masked, changed := s.maskNamed(key, item)
		maskedKey := key
		if label, ok := s.labels[key]; ok && !Shaped(key) {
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
