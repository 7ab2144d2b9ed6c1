package tool

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
)

// maxShownBytes bounds each part of a request that is shown in events and histories.
const maxShownBytes = 8 << 10

// Describe sets c.Fingerprint, c.Shown and c.ShortSecrets. masked is c.Scope with each
// secret replaced, so nothing computed from a secret is shown. identifying has only credentials replaced,
// so the fingerprint survives a new token, but not another card. known are the session's secrets.
func (c *Call) Describe(masked, identifying *lang.Dict, known *secret.Set) {
	read := secret.NewSet()
	read.AddHidden(c.Scope, masked)
	c.ShortSecrets = read.Short()

	req, variables, ok := c.preview(masked)
	// Like any Set, variables also masks what the request itself names as a secret.
	body := variables.Value(req.Body.Value)
	parts := []string{string(lang.AppendJSON(nil, body))}
	c.Shown = Request{Method: c.Tool.Method}
	if ok {
		address := variables.Text(req.URL)
		parts = []string{req.Method, address, parts[0]}
		c.Shown = Request{Method: req.Method, URL: Clip(known.Text(address), maxShownBytes)}
		if size := len(parts[2]); size <= maxShownBytes {
			written := secret.NewSet().Under(c.Masking)
			written.Learn(c.textFields(req.Body.Value))
			if c.Shown.Body.Value = known.Value(body); len(written.Values()) > 0 {
				c.Shown.Body.Value = written.Value(c.Shown.Body.Value)
			}
		} else {
			c.Shown.Body.Value = fmt.Sprintf("(%d bytes)", size)
		}
	}
	if c.Masking.KnowsCallers() {
		if !lang.Equal(identifying, masked) {
			req, variables, _ = c.preview(identifying)
		}
		parts = c.identity(req, variables, identifying, masked)
	}
	if c.Once != nil && c.Once.Per != "" {
		c.Once.Request = Digest(parts...)
	}
	// A session that began on the first release must know its requests again after a reset.
	if c.Masking.KnowsCallers() && c.Salt != "" {
		parts = append(parts, c.Salt)
	}
	c.Fingerprint = Digest(parts...)
}

// preview renders c from scope, with hideVariables' Set. If it cannot, the real request
// may still build, so what it reads stands for it as the body.
func (c Call) preview(scope *lang.Dict) (_ Request, variables *secret.Set, ok bool) {
	scope, variables = c.hideVariables(scope)
	req, err := c.render(scope, lang.Field[*lang.Dict](scope, "args"), (*lang.Template).PreviewJSON)
	if err != nil {
		return Request{Body: lang.JSON{Value: scope}}, variables, false
	}
	req.URL = strings.ReplaceAll(req.URL, url.QueryEscape(secret.Mask), secret.Mask)
	return req, variables, true
}

// identity lists what tells req from other requests. A caller's secret that
// does not show in it, as one sent in a header or as a password, is added.
func (c Call) identity(req Request, variables *secret.Set, identifying, masked *lang.Dict) []string {
	plain := func(v lang.Value) lang.Value { return c.Masking.WithoutCredentials(variables.Substitute(v)) }
	parts := []string{req.Method, lang.Text(plain(req.URL)), string(lang.AppendJSON(nil, plain(req.Body.Value)))}
	callers := secret.NewSet()
	callers.AddHidden(identifying, masked)
	for _, value := range slices.Concat(callers.Values(), callers.Short()) {
		if !strings.Contains(parts[1], value) && !strings.Contains(parts[2], value) {
			parts = append(parts, value)
		}
	}
	return parts
}

// hideVariables returns a scope to render, and a Set that puts back in the
// rendered request each ${VAR} as the playbook wrote it.
//
// A value that is only printed is swapped for a marker, which nothing else in
// the request can be mistaken for. Any other must stay, since it may decide what
// else is sent, and is found in the request only if it is long enough to tell.
func (c Call) hideVariables(masked *lang.Dict) (*lang.Dict, *secret.Set) {
	variables := secret.NewSet().Under(c.Masking)
	if len(c.Declared) == 0 {
		return masked, variables
	}
	env, sent := lang.Field[*lang.Dict](masked, "env").Clone(), c.Tool.Templates()
	for _, v := range c.Declared {
		value, _ := env.Get(v.Name)
		if value == v.Value || value == secret.Mask {
			continue
		}
		if !slices.ContainsFunc(sent, func(t *lang.Template) bool { return t.ComputesWith("env", v.Name) }) {
			value = "${" + Digest(v.Name) + "}"
			env.Set(v.Name, value)
		}
		variables.AddAs(lang.Text(value), v.Value)
	}
	return masked.Clone().Set("env", env), variables
}
