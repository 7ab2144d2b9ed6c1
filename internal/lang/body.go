package lang

import (
	"encoding/json"
	"fmt"
)

// RenderJSON renders a body written as JSON text, and parses it. Data inside a
// string is escaped. Data outside one must be exactly one JSON value, so it
// can never add a field.
func (t *Template) RenderJSON(scope *Dict) (Value, error) {
	return t.renderJSON(scope, &jsonDestination{})
}

// PreviewJSON is RenderJSON for a scope whose secrets are masked. Data outside
// a string that is not a JSON value, such as ***, becomes a string.
func (t *Template) PreviewJSON(scope *Dict) (Value, error) {
	return t.renderJSON(scope, &jsonDestination{preview: true})
}

func (t *Template) renderJSON(scope *Dict, dest *jsonDestination) (Value, error) {
	text, err := t.render(newMachine(toolMode, scope), dest)
	if err != nil {
		return nil, err
	}
	body, err := ParseJSON([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("the rendered body: %w", err)
	}
	return body, nil
}

type jsonDestination struct {
	preview bool

	// Where the author's text has left off.
	inString, afterBackslash bool
}

func (d *jsonDestination) write(r *renderer, fragments []fragment) {
	// An output that starts between quotes is text, its literals included.
	quoted := d.inString
	for _, f := range fragments {
		r.site = f.site
		text := r.text(f.value)
		switch {
		case f.literal && (!quoted || f.site == nil):
			r.out.write(text)
			d.follow(text)
		case d.afterBackslash:
			panic(fault("a value cannot follow a backslash in a JSON string"))
		case d.inString:
			r.out.writeEscaped(text, appendJSONText)
		default:
			d.writeValue(r, f.value, text)
		}
	}
}

func (d *jsonDestination) writeValue(r *renderer, v Value, text string) {
	r.scan(len(text))
	switch {
	case json.Valid([]byte(text)):
		r.out.write(text)
	case d.preview:
		r.out.write(`"`)
		r.out.writeEscaped(text, appendJSONText)
		r.out.write(`"`)
	default:
		panic(faultf("outside a string the output must be one JSON value, and this is %s; use the tojson filter", kind(v)))
	}
}

func (d *jsonDestination) follow(text string) {
	for _, c := range []byte(text) {
		switch {
		case d.afterBackslash:
			d.afterBackslash = false
		case c == '\\':
			d.afterBackslash = d.inString
		case c == '"':
			d.inString = !d.inString
		}
	}
}
