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

// Describe sets c.Fingerprint, c.Shown and c.ShortSecrets. masked is c.Scope
// with each secret replaced, so the fingerprint survives a new token, and
// nothing computed from a secret is shown. known are the session's secrets.
func (c *Call) Describe(masked *lang.Dict, known *secret.Set) {
	var read secret.Set
	read.AddHidden(c.Scope, masked)
	c.ShortSecrets = read.Short()
	masked, variables := c.hideVariables(masked)
	req, err := c.render(masked, lang.Field[*lang.Dict](masked, "args"), (*lang.Template).PreviewJSON)
	if err != nil {
		// The real request may still build, so what it reads has to stand for it.
		c.Fingerprint = Digest(string(lang.AppendJSON(nil, variables.Value(masked))))
		c.Shown = Request{Method: c.Tool.Method}
		return
	}
	// Like any Set, variables also masks what the request itself names as a secret.
	req.URL = variables.Text(strings.ReplaceAll(req.URL, url.QueryEscape(secret.Mask), secret.Mask))
	req.Body.Value = variables.Value(req.Body.Value)
	body := lang.AppendJSON(nil, req.Body.Value)
	c.Fingerprint = Digest(req.Method, req.URL, string(body))
	c.Shown = Request{Method: req.Method, URL: Clip(known.Text(req.URL), maxShownBytes)}
	if len(body) <= maxShownBytes {
		c.Shown.Body.Value = known.Value(req.Body.Value)
	} else {
		c.Shown.Body.Value = fmt.Sprintf("(%d bytes)", len(body))
	}
}

// hideVariables returns a scope to render, and a Set that puts back in the
// rendered request each ${VAR} as the playbook wrote it.
//
// A value that is only printed is swapped for a marker, which nothing else in
// the request can be mistaken for. Any other must stay, since it may decide what
// else is sent, and is found in the request only if it is long enough to tell.
func (c Call) hideVariables(masked *lang.Dict) (*lang.Dict, *secret.Set) {
	variables := secret.NewSet()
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
