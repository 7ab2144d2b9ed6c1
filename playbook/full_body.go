package playbook

import (
	"regexp"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/lang/media"
)

// requestBody has at most one of its fields set.
type requestBody struct {
	fields   *Body
	template *lang.Template
}

var bodyShape = shape[requestBody]{
	describe: fixed(schema{"type": "object"}),
	read: func(l *loader, n *node) (b requestBody, ok bool) {
		if !l.expect(n.kind == mapNode, n, `a mapping (for JSON written as text, use the key "_template"; for XML, "body_text")`) {
			return b, false
		}
		switch whole := n.get("_template"); {
		case len(n.children) == 0:
			return b, true
		case whole != nil && len(n.children) == 1:
			b.template, ok = toolTemplate.read(l, whole)
			return b, ok
		case whole != nil:
			l.warnf(whole.keyAt, "no-effect", `"_template" is sent as an ordinary field unless it is the body's only key`)
		}
		b.fields = new(l.body(n))
		return b, true
	},
}

func (l *loader) body(n *node) (b Body) {
	switch n.kind {
	case mapNode:
		b.Fields = make([]BodyField, len(n.children))
		for i, child := range n.children {
			b.Fields[i] = BodyField{child.key, l.body(child)}
		}
	case listNode:
		b.Items = make([]Body, len(n.children))
		for i, child := range n.children {
			b.Items[i] = l.body(child)
		}
	case textNode:
		b.Text, _ = toolTemplate.read(l, n)
	default:
		b.Literal.Value = n.value()
	}
	return b
}

var basicAuthShape = object(`"basic_auth"`, func(f *fields, a *BasicAuth) {
	required(f, "user", &a.User, headerTemplate, "The user's name, or a client's id, as a template.")
	optional(f, "password", &a.Password, headerTemplate, "The password, as a template.")
})

// markup is the start of XML or JSON, and notJSON that of XML or a form.
var markup, notJSON = regexp.MustCompile(`^\s*(<|\[?\s*\{\s*")`), regexp.MustCompile(`^\s*(<|[\w.\[\]-]+=)`)

// fitBody settles the type of an HTTP tool's body, and checks it against the headers.
func (f *fields) fitBody(t *Tool) {
	given := slices.DeleteFunc([]string{"body", "form", "body_text"}, func(key string) bool { return f.given(key) == nil })
	if len(given) > 1 {
		f.errorf(f.node.find(given[1]), "value", "a request has one body; keep either %q or %q", given[0], given[1])
		return
	}
	if t.BasicAuth != nil && t.Header("Authorization") != nil {
		f.errorf(f.node.find("basic_auth"), "value", `"basic_auth" writes the Authorization header; keep one of them`)
	}
	header := t.Header("Content-Type")
	as, varies := media.Parse(header.Source()), strings.Contains(header.Source(), "{")
	switch {
	case t.BodyText != nil && varies:
		f.errorf(f.node.find("headers"), "value", `the Content-Type says how the values in "body_text" are escaped, so write it out, with no template`)
	case t.BodyText != nil && header != nil:
		t.BodyType = header.Source()
	case t.BodyText != nil && markup.MatchString(t.BodyText.Source()):
		f.errorf(f.node.find("body_text"), "missing-key", `this is not plain text; add a Content-Type header, such as application/xml, so that its values are escaped`)
	case t.BodyText != nil:
		t.BodyType = media.Plain + "; charset=utf-8"
	case f.given("form") != nil && header != nil && !varies && as.Name != media.Form && as.Name != media.Multipart:
		f.errorf(f.node.find("form"), "value", `a form's Content-Type is %s or %s; remove the header, or use "body"`, media.Form, media.Multipart)
	case f.given("form") != nil:
		t.BodyType = media.Form
	}
}

// checkBody warns of JSON that was meant to be something else.
func (l *loader) checkBody(t *Tool) {
	switch at := l.origin[t].find("body"); {
	case notJSON.MatchString(t.BodyTemplate.Source()):
		l.warnf(at, "body", `"_template" must give JSON, so every call fails; use "form" for a form, and "body_text" for XML`)
	case t.Body != nil && media.Parse(t.Header("Content-Type").Source()).IsXML():
		l.warnf(at, "body", `"body" is sent as JSON, though the Content-Type says XML; use "body_text"`)
	}
}
