package secret

import (
	"slices"

	"github.com/offstage/offstage/internal/lang"
)

// Identifying returns masked, a masked copy of v, with a caller's secrets put back, so
// that only credentials are left out. kind is v's.
func (s *Set) Identifying(kind Kind, v, masked lang.Value) lang.Value {
	if kind == Personal {
		return v
	}
	switch v := v.(type) {
	case []lang.Value:
		if items, ok := masked.([]lang.Value); ok && len(items) == len(v) {
			items = slices.Clone(items)
			for i := range items {
				items[i] = s.Identifying(kind, v[i], items[i])
			}
			return items
		}
	case *lang.Dict:
		if members, ok := masked.(*lang.Dict); ok {
			members = members.Clone()
			for key, item := range v.All() {
				if shown, ok := members.Get(key); ok {
					members.Set(key, s.Identifying(s.field(key), item, shown))
				}
			}
			return members
		}
	default:
		if kind != Credential && !lang.Equal(v, masked) && s.holdsPersonal(lang.Text(v)) {
			return v
		}
	}
	return masked
}

func (s *Set) holdsPersonal(text string) (held bool) {
	cards(text, func(span, string) { held = true })
	return held || slices.ContainsFunc(s.said, func(secret said) bool {
		return secret.value == text || len(secret.value) >= MinLength && len(findSaid(text, []said{secret}, false)) > 0
	})
}

// WithoutCredentials masks what a request sends under the name of a credential, and nothing else.
func (r Rules) WithoutCredentials(v lang.Value) lang.Value {
	isCredential := func(name string) bool { return r.Field(name) == Credential }
	switch v := v.(type) {
	case string:
		return maskURLs(v, isCredential, func(string) {})
	case []lang.Value:
		out := make([]lang.Value, len(v))
		for i, item := range v {
			out[i] = r.WithoutCredentials(item)
		}
		return out
	case *lang.Dict:
		out := lang.NewDict()
		for key, item := range v.All() {
			if isCredential(key) && Maskable(item) {
				item = Mask
			}
			out.Set(key, r.WithoutCredentials(item))
		}
		return out
	}
	return v
}

// Substitute gives each known value in v its label, and masks nothing else.
func (s *Set) Substitute(v lang.Value) lang.Value {
	return lang.Map(v, func(v lang.Value) lang.Value {
		if text, ok := v.(string); ok {
			return s.replace(text)
		} else if label, ok := s.labels[lang.Text(v)]; ok {
			return label
		}
		return v
	})
}
