package secret

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/offstage/offstage/internal/lang"
)

// MinLength is how long a secret must be to be masked inside other text.
const MinLength = 8

// tokenLength is how long text under a plain key within a secret must be to count as one itself.
const tokenLength = 16

// Set knows the values of secrets, and masks them wherever they turn up. The
// zero Set is empty, and follows the Default rules. It is not safe for concurrent use.
type Set struct {
	values   []string
	labels   map[string]string // what each value reads as
	replacer *strings.Replacer // nil until it is needed
	short    []string
	rules    *Rules
	kinds    map[string]Kind // what rules have said of each name so far
	said     []said
	allowed  map[string]bool
}

// NewSet returns a Set of secrets, or of another Set's Values.
func NewSet(values ...string) *Set {
	s := &Set{}
	for _, v := range values {
		if value, ok := strings.CutPrefix(v, saidMark); ok {
			s.addSaid(value)
		} else if value, ok := strings.CutPrefix(v, allowedMark); ok {
			s.Allow(value)
		} else {
			s.Add(v)
		}
	}
	return s
}

// Under makes s follow rules, and returns it.
func (s *Set) Under(rules Rules) *Set {
	s.rules, s.kinds = &rules, nil
	return s
}

// Rules returns those that s follows.
func (s *Set) Rules() Rules { return *cmp.Or(s.rules, &Default) }

// field is Rules.Field, which a list of objects would ask the same many times.
func (s *Set) field(name string) Kind {
	const most = 256
	kind, known := s.kinds[name]
	if !known {
		if kind = s.Rules().Field(name); s.kinds == nil {
			s.kinds = map[string]Kind{}
		}
		if len(s.kinds) < most {
			s.kinds[name] = kind
		}
	}
	return kind
}

func (s *Set) member(of Kind, name string) Kind { return s.Rules().member(of, name, s.field(name)) }

// Values lists what s knows in the order it was added, for NewSet.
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
	// A backend's text must not pass for one of the marks among Values.
	if _, known := s.labels[value]; known || len(value) < MinLength || value[0] == 0 || HasHandle(value) {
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

// Learn adds the secrets in v: values with a secret's name, and URL credentials.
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
func (s *Set) LearnNamed(key string, v lang.Value) { s.LearnAs(s.field(key), key, v) }

// LearnAs is LearnNamed for a key whose Kind is known.
func (s *Set) LearnAs(kind Kind, key string, v lang.Value) {
	object, isObject := v.(*lang.Dict)
	switch {
	case kind == Public:
		s.allowCards(v)
		s.Learn(v)
	case kind == Plain:
		s.Learn(v)
	case kind == Personal && isObject:
		for name, item := range object.All() {
			// Its owner's name or town is masked where it stands, but is no secret to look for elsewhere.
			if text, ok := item.(string); s.member(kind, name).Secret() && (!ok || strings.ContainsAny(text, "0123456789")) {
				s.AddValue(item)
			} else {
				s.LearnNamed(name, item)
			}
		}
	case !strings.HasSuffix(strings.ToLower(key), "type"): // nor is a label, as in "token_type": "access_token"
		s.AddValue(v)
	}
}
