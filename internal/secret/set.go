package secret

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/offstage/offstage/internal/lang"
)

// Mask is what a secret reads as.
const Mask = "***"

// MinLength is how long a secret must be to be masked inside other text.
const MinLength = 8

// tokenLength is how long text under a plain key within a secret must be to count as one itself.
const tokenLength = 16

// Set knows the values of secrets, and masks them wherever they turn up. The
// zero Set is empty. It is not safe for concurrent use.
type Set struct {
	values   []string
	labels   map[string]string
	replacer *strings.Replacer
	short    []string
}

// NewSet returns a Set of values.
func NewSet(values ...string) *Set {
	s := &Set{}
	for _, v := range values {
		s.Add(v)
	}
	return s
}

// Values lists the secrets in the order they were added.
func (s *Set) Values() []string { return s.values }

// Short lists the secrets that were too short to add, but that Words can mask.
func (s *Set) Short() []string { return s.short }

// Add adds a secret, unless it is shorter than MinLength.
func (s *Set) Add(value string) { s.AddAs(value, Mask) }

// AddAs is Add for a value that is to read as label.
func (s *Set) AddAs(value, label string) {
	if len(value) < MinLength && utf8.RuneCountInString(value) >= minWordLength {
		s.short = append(s.short, value)
	}
	if _, known := s.labels[value]; known || len(value) < MinLength {
		return
	}
	if s.labels == nil {
		s.labels = map[string]string{}
	}
	s.labels[value] = label
	s.values = append(s.values, value)
	s.replacer = nil
}

// AddHeader adds a header's value, and the token after a scheme such as
// "Bearer" or a cookie's name, which is the part that servers echo.
func (s *Set) AddHeader(value string) {
	for part := range strings.SplitSeq(value, ";") {
		part = strings.TrimSpace(part)
		if i := strings.IndexAny(strings.TrimRight(part, "="), " ="); i >= 0 {
			s.Add(part[i+1:])
		}
	}
	s.Add(value)
}

// AddValue adds all the text and numbers in v.
func (s *Set) AddValue(v lang.Value) {
	switch v := v.(type) {
	case nil, bool:
	case []lang.Value:
		for _, item := range v {
			s.AddValue(item)
		}
	case *lang.Dict:
		// "auth": {"user": "Margaret"} must not make a secret of a name everywhere.
		for key, item := range v.All() {
			if text, ok := item.(string); ok && (len(text) < tokenLength || strings.Contains(text, " ")) {
				s.LearnNamed(key, item)
			} else {
				s.AddValue(item)
			}
		}
	default:
		s.Add(lang.Text(v))
	}
}

// AddHidden adds the text and whole numbers of v that masked, a masked copy of it, leaves out.
func (s *Set) AddHidden(v, masked lang.Value) {
	switch v := v.(type) {
	case string, int64:
		if masked == Mask {
			s.Add(lang.Text(v))
		}
	case []lang.Value:
		items, _ := masked.([]lang.Value)
		for i, item := range v[:min(len(v), len(items))] {
			s.AddHidden(item, items[i])
		}
	case *lang.Dict:
		members, _ := masked.(*lang.Dict)
		for key, item := range v.All() {
			if masked == Mask {
				s.AddHidden(item, Mask)
			} else if shown, ok := members.Get(key); ok {
				s.AddHidden(item, shown)
			}
		}
	}
}

// Learn adds the secrets in v: values of secret-shaped keys and URL credentials.
func (s *Set) Learn(v lang.Value) {
	switch v := v.(type) {
	case string:
		s.learnURLs(v)
	case []lang.Value:
		for _, item := range v {
			s.Learn(item)
		}
	case *lang.Dict:
		for key, item := range v.All() {
			s.LearnNamed(key, item)
		}
	}
}

// LearnNamed is Learn for a value and its key.
func (s *Set) LearnNamed(key string, v lang.Value) {
	if !Shaped(key) {
		s.Learn(v)
		return
	}
	// A label such as "token_type": "access_token" is masked where it stands,
	// but is no secret to look for elsewhere.
	if !strings.HasSuffix(strings.ToLower(key), "type") {
		s.AddValue(v)
	}
}

var (
	urlCredentials = regexp.MustCompile(`(://)([^/?#\s"']+)@`)
	urlParameter   = regexp.MustCompile(`([?&][^=&#?\s"']+=)([^&#\s"']+)`)
)

func (s *Set) learnURLs(text string) {
	maskURLs(text, func(secret string) {
		if decoded, err := url.PathUnescape(secret); err == nil && utf8.ValidString(decoded) {
			secret = decoded
		}
		s.Add(secret)
	})
}

// maskURLs masks the credentials and secret-shaped parameters of the URLs in
// text, and tells found of each.
func maskURLs(text string, found func(secret string)) string {
	if strings.Contains(text, "@") {
		text = urlCredentials.ReplaceAllStringFunc(text, func(match string) string {
			user, password, _ := strings.Cut(match[len("://"):len(match)-1], ":")
			found(cmp.Or(password, user))
			return "://" + Mask + "@"
		})
	}
	if strings.Contains(text, "?") && strings.Contains(text, "=") {
		text = urlParameter.ReplaceAllStringFunc(text, func(match string) string {
			name, value, _ := strings.Cut(match, "=")
			if !Shaped(name) {
				return match
			}
			found(value)
			return name + "=" + Mask
		})
	}
	return text
}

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
