package tool

import (
	"fmt"
	"slices"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// SecretEnv reports which of p's env names hold secrets: those that are
// secret-shaped, come from a secret-shaped ${VAR}, or go into a header.
func SecretEnv(p *playbook.Playbook) func(name string) bool {
	names, all := map[string]bool{}, false
	for _, v := range p.Env {
		names[v.Name] = slices.ContainsFunc(playbook.Variables(v.Value), secret.Shaped)
	}
	mark := func(headers []*lang.Template) {
		for _, h := range headers {
			for _, path := range h.Reads() {
				switch {
				case path[0] != "env":
				case len(path) == 1:
					all = true
				default:
					names[path[1]] = true
				}
			}
		}
	}
	for _, t := range p.Tools {
		mark(t.HeaderTemplates())
	}
	for _, s := range p.MCPs {
		mark((&playbook.Tool{Headers: s.Headers}).HeaderTemplates())
	}
	return func(name string) bool {
		return all || names[name] || secret.Shaped(name) || p.Masking.Field(name).Secret()
	}
}

func (c Call) secretEnv(name string) bool { return slices.Contains(c.SecretEnv, name) }

// LookupEnv reads the worker's environment.
type LookupEnv func(name string) (string, bool)

func (c Call) declared(name string) bool {
	return slices.ContainsFunc(c.Declared, func(v playbook.EnvVar) bool { return v.Name == name })
}

// expand returns the scope with declared env values as they are now.
func (c Call) expand(lookup LookupEnv, secrets *secret.Set) (*lang.Dict, error) {
	if len(c.Declared) == 0 {
		return c.Scope, nil
	}
	env := lang.Field[*lang.Dict](c.Scope, "env").Clone()
	for _, v := range c.Declared {
		value, err := playbook.Expand(v.Value, lookup)
		if err != nil {
			return nil, fmt.Errorf("env %s on this worker: %w", v.Name, err)
		}
		env.Set(v.Name, value)
		secrets.Learn(value)
		if c.secretEnv(v.Name) {
			secrets.AddHeader(value)
		}
	}
	return c.Scope.Clone().Set("env", env), nil
}
