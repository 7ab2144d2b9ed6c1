package playbook

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/offstage/offstage/internal/lang"
)

const (
	maxFileSize = 4 << 20
	maxDepth    = 100
)

type nodeKind uint8

const (
	nullNode nodeKind = iota
	boolNode
	numberNode
	textNode
	listNode
	mapNode
)

func (k nodeKind) String() string {
	return [...]string{"empty", "true or false", "a number", "text", "a list", "a mapping"}[k]
}

// node is a value of a YAML or JSON document. Aliases and merges are already
// applied, and the keys of a mapping are unique.
type node struct {
	position
	kind  nodeKind
	style scalarStyle
	// item marks a member of a list.
	item bool
	// broken marks a value whose mistake the reader has reported.
	broken bool
	// afterComma marks a key with no value that follows unquoted text inside
	// {...}, and so is probably the rest of that text.
	afterComma bool
	// key is the nearest key that the node is written under, at keyAt.
	key   string
	keyAt position
	// text is a scalar as written, so 1.10, 0123 and 2030-01-08 stay as they are.
	text string
	// children are a list's items or a mapping's values, in written order.
	children []*node
	// index is built when a large mapping is first searched.
	index map[string]*node
}

// get returns the value under a key of a mapping, or nil. A nil node has no keys.
func (n *node) get(key string) *node {
	if n == nil || n.kind != mapNode {
		return nil
	}
	if len(n.children) > 32 {
		if n.index == nil {
			n.index = byKey(n.children, func(child *node) string { return child.key })
		}
		return n.index[key]
	}
	for _, child := range n.children {
		if child.key == key {
			return child
		}
	}
	return nil
}

// find returns the position of the value at a path of keys, or of as much of the path as exists.
func (n *node) find(path ...string) position {
	for _, key := range path {
		child := n.get(key)
		if child == nil {
			break
		}
		n = child
	}
	return n.position
}

// label names n in a message.
func (n *node) label() string {
	switch {
	case n.keyAt == position{}:
		return "the file"
	case n.item:
		return "each item of " + quote(n.key)
	}
	return quote(n.key)
}

// value returns n as JSON data.
func (n *node) value() lang.Value {
	switch n.kind {
	case nullNode:
		return nil
	case boolNode:
		return strings.EqualFold(n.text, "true")
	case numberNode:
		// What JSON would not call a number, such as 0123 or +4477, is more
		// likely a code or a phone number than octal or a sum.
		if v, err := lang.ParseJSON([]byte(n.text)); err == nil {
			return v
		}
	case listNode:
		list := make([]lang.Value, len(n.children))
		for i, child := range n.children {
			list[i] = child.value()
		}
		return list
	case mapNode:
		dict := lang.NewDict()
		for _, child := range n.children {
			dict.Set(child.key, child.value())
		}
		return dict
	}
	return n.text
}

// document is a file being read, in any format.
type document struct {
	report
	source source
}

// startsLikeJSON also matches a comment, so that one is explained as bad JSON rather than bad YAML.
var startsLikeJSON = regexp.MustCompile(`^\s*[{/]`)

// open is read for the file on disk.
func (d *document) open() *node {
	data, err := readFile(d.file)
	if err != nil {
		d.errorf(fileStart, "unreadable", "cannot read the file: %v", err)
		return nil
	}
	return d.read(data)
}

// read parses a file. It returns nil if nothing can be made of it.
func (d *document) read(data []byte) *node {
	if len(data) > maxFileSize {
		d.errorf(fileStart, "too-large", "the file is larger than %d MiB", maxFileSize>>20)
		return nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		d.errorf(fileStart, "encoding", "the file cannot be read as text (%v); save it as UTF-8", err)
		return nil
	}
	d.source = source{text: text}
	if bad := firstNonText(text); bad >= 0 {
		d.errorf(fileStart.after(text[:bad]), "encoding", "this is not UTF-8 text; save the file as UTF-8")
		return nil
	}

	var root *node
	if startsLikeJSON.Match(text) && (strings.EqualFold(filepath.Ext(d.file), ".json") || json.Valid(text)) {
		root = d.readJSON(text)
	} else {
		root = d.readYAML(text)
	}
	if root != nil && root.kind == nullNode && !root.broken {
		d.errorf(fileStart, "empty", "the file is empty")
		return nil
	}
	return root
}

// firstNonText returns the offset of the first NUL or invalid byte, or -1.
func firstNonText(text []byte) int {
	for i := 0; i < len(text); {
		c, size := utf8.DecodeRune(text[i:])
		if c == 0 || c == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
	return -1
}

// uniqueKeys reports the repeated keys of a mapping and keeps the first of each.
func (d *document) uniqueKeys(children []*node) []*node {
	first := make(map[string]*node, len(children))
	kept := children[:0]
	for _, child := range children {
		if earlier, ok := first[child.key]; ok {
			d.errorf(child.keyAt, "duplicate-key", "key %s is already set on line %d; keep one", quote(child.key), earlier.keyAt.line)
			continue
		}
		first[child.key] = child
		kept = append(kept, child)
	}
	return kept
}

func (d *document) tooDeep(at position) {
	d.errorf(at, "too-deep", "the file is nested more than %d levels deep", maxDepth)
}

// place records the key that n is written under. A list's items take it too.
func (n *node) place(key string, at position) {
	n.key, n.keyAt = key, at
	if n.kind != listNode {
		return
	}
	for _, child := range n.children {
		if !child.item { // else they are an alias's, and keep the anchor's key
			child.item = true
			child.place(key, at)
		}
	}
}

// scalar returns n's text. It is empty for a list, a mapping or a nil node.
func (n *node) scalar() string {
	if n == nil {
		return ""
	}
	return n.text
}

// filled reports whether n holds any text or has any children.
func (n *node) filled() bool { return n != nil && (n.text != "" || len(n.children) > 0) }
