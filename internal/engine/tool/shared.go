package tool

import (
	"errors"
	"fmt"
	"slices"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// Shared is set on a call that reads or renews the tokens of a shared middleware.
type Shared struct {
	// Refresh is the middleware's tool, and Env what it reads, as declared.
	Refresh *playbook.Tool    `json:"refresh"`
	Env     []playbook.EnvVar `json:"env,omitempty"`
	// Generation is that of the tokens which a call is sent with. For a refresh, it is that of those refused.
	Generation int `json:"generation,omitempty"`
}

// Tokens are what a shared middleware keeps between sessions. They are stored
// sealed, so their JSON names are permanent.
type Tokens struct {
	// Generation counts the refreshes that have succeeded, and Answered also those that were turned down.
	Generation int `json:"generation"`
	Answered   int `json:"answered"`
	// Values are by their path in the answer, so that renaming an env value loses none.
	Values *lang.Dict `json:"values,omitempty"`
	// Last is how the latest refresh ended, masked.
	Last Result `json:"last"`
}

// Share returns what a call of t needs of p's shared middleware, or nil. refused is Shared.Generation.
func Share(p *playbook.Playbook, t *playbook.Tool, refused int) *Shared {
	if p.Middleware == nil || !p.Middleware.Shared {
		return nil
	}
	refresh := p.Tool(p.Middleware.RefreshWith)
	if t.ID != refresh.ID && !slices.ContainsFunc(refresh.EnvUpdates, func(u playbook.Update) bool { return readsEnv(t, p.MCPServer(t.Server), u.Name) }) {
		return nil
	}
	env := slices.DeleteFunc(slices.Clone(p.Env), func(v playbook.EnvVar) bool { return !readsEnv(refresh, nil, v.Name) })
	return &Shared{Refresh: refresh, Env: env, Generation: refused}
}

func readsEnv(t *playbook.Tool, server *playbook.MCPServer, name string) bool {
	return slices.ContainsFunc(Reads(t, server), func(path []string) bool { return path[0] == "env" && (len(path) == 1 || path[1] == name) })
}

// Renews reports whether c is a shared middleware's refresh.
func (c Call) Renews() bool { return c.Shared != nil && c.Shared.Refresh.ID == c.Tool.ID }

// Credential sums up whose tokens these are, so that playbooks share them just when they
// sign in alike. A refresh that spends a token is known by its address and the token
// that it began with, and is seeded. Any other is known by its whole request, which may hold a password.
func (s *Shared) Credential(lookup LookupEnv) (digest string, seeded bool, _ error) {
	first := Call{Tool: s.Refresh, Declared: s.Env}
	scope, err := first.expand(lookup, secret.NewSet())
	if err != nil {
		return "", false, err
	}
	req, err := first.Build(lookup, secret.NewSet())
	if err != nil {
		return "", false, fmt.Errorf("%s: %w", s.Refresh.ID, err)
	}
	var seeds []string
	for _, u := range s.Refresh.EnvUpdates {
		if seed := envText(scope, u.Name); !lang.Blank(seed) {
			seeds = append(seeds, seed)
		}
	}
	parts := []string{req.URL}
	if s.Refresh.Type != playbook.HTTP {
		parts = []string{s.Refresh.Name, s.Refresh.TaskQueue, s.Refresh.Server}
	}
	if seeds != nil {
		slices.Sort(seeds)
		return Digest(append(parts, seeds...)...), true, nil
	}
	for _, h := range req.Headers {
		parts = append(parts, h.Value)
	}
	return stretch(Digest(append(parts, string(lang.AppendJSON(nil, req.Body.Value)))...)), false, nil
}

func envText(scope *lang.Dict, name string) string {
	return lang.Field[string](lang.Field[*lang.Dict](scope, "env"), name)
}

// With returns c as it is sent with t in place of the session's own tokens.
func (c Call) With(t Tokens) Call {
	shared := *c.Shared
	shared.Generation, c.Shared = t.Generation, &shared
	env := lang.Field[*lang.Dict](c.Scope, "env").Clone()
	for _, u := range shared.Refresh.EnvUpdates {
		if value, ok := t.Values.Get(u.Path); ok {
			env.Set(u.Name, lang.Text(value))
			c.Declared = slices.DeleteFunc(slices.Clone(c.Declared), func(v playbook.EnvVar) bool { return v.Name == u.Name })
			if c.isToken(u) {
				c.Secrets = append(slices.Clip(c.Secrets), lang.Text(value))
			}
		}
	}
	c.Scope = c.Scope.Clone().Set("env", env)
	return c
}

func (c Call) isToken(u playbook.Update) bool { return c.secretEnv(u.Name) || secret.Shaped(u.Path) }

// Tokenless returns the answer of a call that must wait for the first refresh, if c is one. c comes from With.
func (c Call) Tokenless(lookup LookupEnv) (Result, bool) {
	if c.Shared.Generation > 0 {
		return Result{}, false
	}
	scope, err := c.expand(lookup, secret.NewSet())
	r := Unsent(errors.New("there is no token yet"))
	r.Tokenless = true
	return r, err == nil && slices.ContainsFunc(c.Shared.Refresh.EnvUpdates, func(u playbook.Update) bool {
		return readsEnv(c.Tool, c.Server, u.Name) && lang.Blank(envText(scope, u.Name))
	})
}

// Newer returns the answer of a refresh that need not be sent, if another has replaced the tokens that were refused.
func (t Tokens) Newer(refresh Call) (Result, bool) {
	r := Result{OK: true, Private: Private{Env: lang.NewDict()}}
	if t.Last.OK {
		r.Status, r.Data = t.Last.Status, t.Last.Data
	}
	for _, u := range refresh.Tool.EnvUpdates {
		if value, ok := t.Values.Get(u.Path); ok {
			if r.Private.Env.Set(u.Name, value); refresh.isToken(u) {
				r.Private.Masked = append(r.Private.Masked, "env."+u.Name)
			}
		}
	}
	return r, t.Generation > refresh.Shared.Generation
}

// After returns t as a refresh with the result r leaves it. A value that the answer lacks is kept.
func (t Tokens) After(refresh Call, r Result) Tokens {
	if !r.Unknown && !r.Unsent {
		t.Answered++
	}
	if r.OK {
		t.Generation, t.Values = t.Generation+1, t.Values.Clone()
		for _, u := range refresh.Tool.EnvUpdates {
			if value, ok := r.Private.Env.Get(u.Name); ok {
				t.Values.Set(u.Path, value)
			}
		}
	}
	r.Private = Private{}
	t.Last = r
	return t
}
