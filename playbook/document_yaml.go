package playbook

import (
	"bytes"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"
)

const (
	// maxAliased bounds what aliases may add to a file, counting each value as
	// its text plus nodeWeight.
	maxAliased = maxFileSize
	nodeWeight = 16
)

const quoteTemplate = `a value that starts with "{" is read as a mapping; put quotes around the whole template`

// yamlReader builds nodes from yaml.Node, which leaves aliases, merges and
// repeated keys to its caller. Decoding to any would handle them, but takes
// time quadratic in a mapping's keys.
type yamlReader struct {
	*document
	anchors map[*yaml.Node]measured
	aliased int
	refused bool
}

// measured is a node with the weight and height it has once aliases are expanded.
type measured struct {
	*node
	weight, height int
}

func (d *document) readYAML(text []byte) *node {
	first, second, err := parseYAML(text)
	switch {
	case err != nil:
		d.yamlError(text, err)
		return nil
	case first == nil:
		return &node{position: fileStart}
	case second != nil:
		d.errorf(positionOf(second), "syntax", `a second YAML document starts here; a file holds one, so remove the "---" above`)
	}
	r := yamlReader{document: d, anchors: map[*yaml.Node]measured{}}
	root := r.value(first, 1)
	if r.refused {
		return nil
	}
	return root.node
}

// parseYAML returns the first two documents that hold anything.
func parseYAML(text []byte) (first, second *yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for second == nil {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, err
		}
		switch root := doc.Content[0]; {
		case root.Tag == "!!null":
		case first == nil:
			first = root
		default:
			second = root
		}
	}
	return first, second, nil
}

func positionOf(y *yaml.Node) position { return position{y.Line, y.Column} }

var scalarKinds = map[string]nodeKind{
	"!!null": nullNode, "!!bool": boolNode, "!!int": numberNode, "!!float": numberNode,
	"!!str": textNode, "!!timestamp": textNode, "!!merge": textNode,
}

func (r *yamlReader) value(y *yaml.Node, depth int) measured {
	m := measured{node: &node{position: positionOf(y)}, weight: nodeWeight + len(y.Value)}
	switch {
	case r.refused:
	case y.Kind == yaml.AliasNode:
		return r.alias(y, depth)
	case y.Kind == yaml.ScalarNode:
		r.scalar(y, m.node)
	case depth > maxDepth:
		r.tooDeep(m.position)
		r.refused = true
	case y.Kind == yaml.SequenceNode:
		m.kind, m.height = listNode, 1
		for _, item := range y.Content {
			m.children = append(m.children, m.hold(r.value(item, depth+1)))
		}
	default:
		m.kind, m.height = mapNode, 1
		r.mapping(y, &m, depth)
	}
	if y.Anchor != "" {
		r.anchors[y] = m
	}
	return m
}

func (m *measured) hold(child measured) *node {
	m.weight += child.weight
	m.height = max(m.height, child.height+1)
	return child.node
}

func (r *yamlReader) scalar(y *yaml.Node, n *node) {
	kind, known := scalarKinds[y.Tag]
	if !known {
		r.errorf(n.position, "syntax", `YAML reads a value that starts with "!" as a tag; put quotes around it`)
		n.broken = true
	}
	if n.kind = kind; kind != nullNode {
		n.text = y.Value
	}
	switch {
	case y.Style&yaml.DoubleQuotedStyle != 0:
		n.style = doubleQuoted
	case y.Style&yaml.SingleQuotedStyle != 0:
		n.style = singleQuoted
	case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		n.style = block
	}
}

// alias shares the anchor's children, so a bomb is weighed without being built.
func (r *yamlReader) alias(y *yaml.Node, depth int) measured {
	m, complete := r.anchors[y.Alias]
	r.aliased += m.weight
	switch at := positionOf(y); {
	case !complete:
		r.errorf(at, "syntax", "this alias is inside the value that it refers to")
	case r.aliased > maxAliased:
		r.errorf(at, "too-large", "aliases expand the file by more than %d MiB", maxAliased>>20)
	case depth+m.height-1 > maxDepth:
		r.tooDeep(at)
	default:
		shared := *m.node
		shared.item = false
		return measured{&shared, m.weight, m.height}
	}
	r.refused = true
	return measured{node: &node{}}
}

func (r *yamlReader) mapping(y *yaml.Node, m *measured, depth int) {
	var merged []*node
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, value := m.hold(r.value(y.Content[i], depth+1)), m.hold(r.value(y.Content[i+1], depth+1))
		switch {
		case r.refused:
			return
		case key.kind >= listNode && y.Style&yaml.FlowStyle != 0:
			r.errorf(m.position, "syntax", quoteTemplate)
			*m.node = node{position: m.position, broken: true}
			return
		case key.kind >= listNode:
			r.errorf(key.position, "syntax", "a key must be text, not %v", key.kind)
		case y.Content[i].Tag == "!!merge":
			merged = append(merged, r.merged(value)...)
		default:
			name := key.text
			if key.kind == nullNode {
				name = y.Content[i].Value
			}
			value.afterComma = i > 0 && y.Style&yaml.FlowStyle != 0 && isPlain(y.Content[i-1]) && isPlain(y.Content[i+1]) && y.Content[i+1].Value == ""
			value.place(name, positionOf(y.Content[i]))
			m.children = append(m.children, value)
		}
	}
	m.children = r.uniqueKeys(m.children)
	if merged != nil {
		// The mapping's own keys win, and then the earliest merged one.
		own := len(m.children)
		all := distinct(append(m.children, merged...), func(n *node) string { return n.key })
		m.children = append(all[own:], all[:own]...)
	}
}

func isPlain(y *yaml.Node) bool { return y.Kind == yaml.ScalarNode && y.Style == 0 }

// merged returns the entries that a "<<" key brings in.
func (r *yamlReader) merged(value *node) (entries []*node) {
	sources := []*node{value}
	if value.kind == listNode {
		sources = value.children
	}
	for _, source := range sources {
		if source.kind != mapNode {
			r.errorf(source.position, "syntax", `"<<" merges mappings, not %v`, source.kind)
			continue
		}
		entries = append(entries, source.children...)
	}
	return entries
}
