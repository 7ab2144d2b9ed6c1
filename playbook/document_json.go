package playbook

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
)

// jsonReader builds nodes from valid JSON. YAML parsers refuse some JSON, such
// as "\/", surrogate pairs and leading tabs.
type jsonReader struct {
	*document
	text   []byte
	tokens *json.Decoder
	// at is the position of offset. Both only move forward.
	offset int
	at     position
}

func (d *document) readJSON(text []byte) *node {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		at := fileStart.after(text[:max(syntax.Offset-1, 0)])
		switch problem := syntax.Error(); {
		case strings.Contains(problem, "exceeded max depth"):
			d.tooDeep(at)
		case strings.HasPrefix(problem, "invalid character '/'"):
			d.errorf(at, "syntax", `invalid JSON: JSON has no comments; use a key that starts with "x-", or write the file as YAML`)
		case strings.Contains(problem, "'}' looking for beginning of object key"), strings.Contains(problem, "']' looking for beginning"):
			d.errorf(at, "syntax", "invalid JSON: remove the comma before this bracket")
		default:
			d.errorf(at, "syntax", "invalid JSON: %s", problem)
		}
		return nil
	}
	r := jsonReader{document: d, text: text, tokens: json.NewDecoder(bytes.NewReader(text)), at: fileStart}
	r.tokens.UseNumber()
	return r.value(1)
}

// next returns a token and where it starts.
func (r *jsonReader) next() (json.Token, position) {
	rest := bytes.TrimLeft(r.text[r.tokens.InputOffset():], " \t\r\n,:")
	start := len(r.text) - len(rest)
	r.at, r.offset = r.at.after(r.text[r.offset:start]), start
	token, _ := r.tokens.Token() // the text is valid
	return token, r.at
}

func (r *jsonReader) value(depth int) *node {
	token, at := r.next()
	n := &node{position: at}
	switch token := token.(type) {
	case bool:
		n.kind, n.text = boolNode, strconv.FormatBool(token)
	case json.Number:
		n.kind, n.text = numberNode, token.String()
	case string:
		n.kind, n.text, n.style = textNode, token, doubleQuoted
	case json.Delim:
		if depth > maxDepth {
			r.tooDeep(at)
			return nil
		}
		n.kind = listNode
		if token == '{' {
			n.kind = mapNode
		}
		return r.members(n, depth)
	}
	return n
}

func (r *jsonReader) members(n *node, depth int) *node {
	for r.tokens.More() {
		var key json.Token
		var keyAt position
		if n.kind == mapNode {
			key, keyAt = r.next()
		}
		child := r.value(depth + 1)
		if child == nil {
			return nil
		}
		if key, ok := key.(string); ok {
			child.place(key, keyAt)
		}
		n.children = append(n.children, child)
	}
	r.next()
	if n.kind == mapNode {
		n.children = r.uniqueKeys(n.children)
	}
	return n
}
