package tool

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/lang/media"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// Request is a rendered call. For a function or an MCP tool, Body holds the
// arguments. Its JSON form is for display and leaves out the headers.
type Request struct {
	Method  string    `json:"method,omitempty"`
	URL     string    `json:"url,omitempty"`
	Headers []Header  `json:"-"`
	Body    lang.JSON `json:"body,omitzero"`
	// HasBody tells a body of null from none.
	HasBody bool `json:"-"`

	address lang.URL
}

// Header is one rendered header.
type Header struct{ Name, Value string }

// Build renders the real request. It adds the secrets that the request holds
// to secrets, whether or not it succeeds.
func (c Call) Build(lookup LookupEnv, secrets *secret.Set) (Request, error) {
	scope, err := c.expand(lookup, secrets.Under(c.Masking))
	if err == nil {
		scope, err = c.fillWebhookURL(scope, lookup, secrets)
	}
	if err != nil {
		return Request{}, err
	}
	req, err := c.render(scope, c.Args, (*lang.Template).RenderJSON)
	if err != nil {
		return Request{}, err
	}
	for _, h := range headers(c.Tool, c.Server) {
		value, err := h.Value.RenderHeader(scope)
		if err != nil {
			return Request{}, fmt.Errorf("header %s: %w", h.Name, err)
		}
		if secret.ShapedHeader(h.Name) {
			secrets.AddHeader(value)
		}
		req.Headers = append(req.Headers, Header{h.Name, value})
	}
	if auth := c.Tool.BasicAuth; auth != nil {
		value, err := basicAuth(auth, scope, secrets)
		if err != nil {
			return Request{}, fmt.Errorf("basic_auth: %w", err)
		}
		req.Headers = append(req.Headers, Header{"Authorization", value})
	}
	secrets.Learn(req.URL)
	secrets.Learn(req.Body.Value)
	secrets.Learn(c.textFields(req.Body.Value))
	if req.address.Blank != "" {
		return req, fmt.Errorf("url: %s is blank, which leaves a segment of the path empty", req.address.Blank)
	}
	if req.address.HostFromResult {
		return req, c.checkOrigin(req, lookup, secrets)
	}
	return req, nil
}

// textFields reads a body_text that is a form or XML, whose names say what in it is secret.
func (c Call) textFields(body lang.Value) (fields *lang.Dict) {
	if text, ok := body.(string); ok && c.Tool.BodyText != nil {
		fields, _ = media.Type{Name: media.Parse(c.Tool.BodyType).Name, Charset: "utf-8"}.Fields([]byte(text))
	}
	return fields
}

// basicAuth renders an Authorization header. With no password, the user's name is the secret.
func basicAuth(auth *playbook.BasicAuth, scope *lang.Dict, secrets *secret.Set) (string, error) {
	user, userErr := auth.User.RenderHeader(scope)
	password, err := auth.Password.RenderHeader(scope)
	if err = cmp.Or(userErr, err); err != nil {
		return "", err
	}
	secrets.Add(cmp.Or(password, user))
	if strings.Contains(user, ":") {
		return "", errors.New("a user's name cannot hold a colon")
	}
	value := "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
	secrets.AddHeader(value)
	return value, nil
}

// render builds all but the headers.
func (c Call) render(scope, args *lang.Dict, renderJSON func(*lang.Template, *lang.Dict) (lang.Value, error)) (Request, error) {
	t := c.Tool
	var req Request
	var err error
	if t.Type == playbook.HTTP {
		u, err := t.URL.RenderURL(scope, c.declared)
		if err != nil {
			return Request{}, fmt.Errorf("url: %w", err)
		}
		req = Request{Method: t.Method, URL: u.Text, address: u}
	}
	req.HasBody = true
	switch {
	case t.BodyText != nil:
		req.Body.Value, err = t.BodyText.RenderBody(scope, media.Parse(t.BodyType).Syntax())
	case t.BodyTemplate != nil:
		req.Body.Value, err = renderJSON(t.BodyTemplate, scope)
	case t.Body != nil:
		req.Body.Value, err = renderBody(t.Body, scope)
	case t.Type != playbook.HTTP || t.FromGraph:
		req.Body.Value = args.Clone()
	default:
		req.HasBody = false
	}
	if err != nil {
		return Request{}, fmt.Errorf("body: %w", err)
	}
	return req, nil
}

func renderBody(b *playbook.Body, scope *lang.Dict) (lang.Value, error) {
	switch {
	case b.Fields != nil:
		object := lang.NewDict()
		for i := range b.Fields {
			v, err := renderBody(&b.Fields[i].Value, scope)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", b.Fields[i].Key, err)
			}
			object.Set(b.Fields[i].Key, v)
		}
		return object, nil
	case b.Items != nil:
		list := make([]lang.Value, len(b.Items))
		for i := range b.Items {
			v, err := renderBody(&b.Items[i], scope)
			if err != nil {
				return nil, fmt.Errorf("item %d: %w", i, err)
			}
			list[i] = v
		}
		return list, nil
	case b.Text != nil:
		return b.Text.Render(scope)
	}
	return b.Literal.Value, nil
}
