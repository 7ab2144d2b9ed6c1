package lang

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"unicode"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Template is a compiled template, safe for concurrent use. How it treats
// missing values and how it escapes are chosen by the method that renders it.
// A nil or zero Template is the empty template.
type Template struct {
	source string
	*compiled
}

type compiled struct {
	once     sync.Once
	skeleton *skeleton
	reads    [][]string
	computed [][]string // the reads that are more than printed
	err      error
}

// CompileTemplate parses a template. A mistake is an *Error.
func CompileTemplate(src string) (*Template, error) {
	t := &Template{src, new(compiled)}
	if err := t.compile(); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Template) zero() bool { return t == nil || t.compiled == nil }

func (t *Template) compile() error {
	t.once.Do(func() {
		defer catchRejection(&t.err)
		p, body := parseTemplate(t.source)
		t.skeleton, t.reads = newSkeleton(body), readPaths(p.references)
		if p.readsLocale {
			t.reads = slices.CompactFunc(slices.SortedFunc(slices.Values(slices.Concat(t.reads, localeReads)), slices.Compare), slices.Equal)
		}
		t.computed = readPaths(slices.DeleteFunc(p.references, func(ref *reference) bool { return ref.printed }))
	})
	return t.err
}

// Render renders for a tool, without escaping. Looking inside an undefined value is an error.
func (t *Template) Render(scope *Dict) (string, error) {
	return t.render(newMachine(toolMode, scope), nil)
}

// RenderSpeech renders words for a caller or a model. Env is undefined, and so
// is anything inside an undefined value. An output that fails prints nothing
// and a condition that fails is false: the text is what remains, and the error
// is the first of those failures.
func (t *Template) RenderSpeech(scope *Dict) (string, error) {
	m := newMachine(speechMode, scope)
	m.hideEnv, m.numerals = true, Field[[]string](scope, NumeralsKey)
	return t.render(m, nil)
}

// RenderLenient is RenderSpeech over the scope exactly as given, env included.
// It is for trying a template on a context written by hand (offstage eval
// --mode speech), and never for words that a caller or a model will get.
func (t *Template) RenderLenient(scope *Dict) (string, error) {
	return t.render(newMachine(speechMode, scope), nil)
}

// RenderHeader renders the value of an HTTP header. It trims outer spaces and refuses control characters.
func (t *Template) RenderHeader(scope *Dict) (string, error) {
	text, err := t.Render(scope)
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", errors.New("a header cannot hold a line break or another control character")
	}
	return strings.Trim(text, " "), err
}

func (t *Template) render(m *machine, dest destination) (string, error) {
	if t.zero() {
		return "", nil
	}
	if err := t.compile(); err != nil {
		return "", err
	}
	if text, ok := t.skeleton.constant(); ok && dest == nil {
		return text, nil
	}
	r := renderer{machine: m, skeleton: t.skeleton, dest: dest, out: printer{meter: &m.meter}}
	r.execute()
	if r.err != nil && m.mode != speechMode {
		return "", r.err
	}
	return string(r.out.buf), r.err
}

// Source returns the template as it was written.
func (t *Template) Source() string {
	if t == nil {
		return ""
	}
	return t.source
}

// Reads returns the paths into a scope that rendering may read, sorted and
// without repeats. Each starts at a root, known or not, and goes as deep as
// constant keys take it: results.hold.data['id'] and results.get('hold') are
// followed, while a list index, a computed key or a method ends the path.
// Names bound by set and for are not roots. Callers must not change it. See Prune.
func (t *Template) Reads() [][]string {
	if t.zero() || t.compile() != nil {
		return nil
	}
	return t.reads
}

// ComputesWith reports whether rendering may do more with the value at path than
// print it. If not, that value cannot affect the rest of the output.
func (t *Template) ComputesWith(path ...string) bool {
	return !t.zero() && t.compile() == nil && slices.ContainsFunc(t.computed, func(read []string) bool {
		shared := min(len(read), len(path))
		return slices.Equal(read[:shared], path[:shared])
	})
}

// MarshalText returns the source.
func (t *Template) MarshalText() ([]byte, error) { return []byte(t.Source()), nil }

// A tool's templates travel with each of its calls, so short ones are compiled once for all of them.
const maxSharedBytes = 1 << 10

var sharedTemplates, _ = lru.New[string, *compiled](4096) // fails only for a size below 1

// UnmarshalText keeps the source, to be compiled on first use.
func (t *Template) UnmarshalText(text []byte) error {
	*t = Template{string(text), new(compiled)}
	if len(text) <= maxSharedBytes {
		if earlier, ok, _ := sharedTemplates.PeekOrAdd(t.source, t.compiled); ok {
			t.compiled = earlier
		}
	}
	return nil
}
