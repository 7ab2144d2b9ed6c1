package tool

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// Origins lists the addresses that p names in its env and its tools' URLs.
func Origins(p *playbook.Playbook) []string {
	var origins []string
	for _, v := range p.Env {
		if strings.ContainsAny(v.Value, ".:$") && !strings.ContainsAny(v.Value, " \n") && !secret.Shaped(v.Name) {
			origins = append(origins, v.Value)
		}
	}
	for _, t := range p.Tools {
		if t.URL == nil {
			continue
		}
		literal, _, _ := strings.Cut(t.URL.Source(), "{")
		if u, err := url.Parse(literal); err == nil && u.Host != "" {
			origins = append(origins, u.Scheme+"://"+u.Host)
		}
	}
	slices.Sort(origins)
	return slices.Compact(origins)
}

// checkOrigin refuses to take credentials to a host that only a result names.
func (c Call) checkOrigin(req Request, lookup LookupEnv, secrets *secret.Set) error {
	if !c.hasCredentials(req, secrets) {
		return nil
	}
	target, err := url.Parse(req.URL)
	if err != nil {
		return errors.New("url: a result gave an address that is not a URL")
	}
	for _, origin := range c.Origins {
		origin, _ = playbook.Expand(origin, lookup) // what is unset names no host
		if strings.EqualFold(origin, target.Host) {
			return nil
		}
		if u, err := url.Parse(origin); err == nil && sameOrigin(u, target) {
			return nil
		}
	}
	return fmt.Errorf("a result named %s://%s, and the playbook does not, so credentials are not sent there; add it to env if you trust it",
		target.Scheme, target.Host)
}

func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

// hasCredentials reports whether the playbook put a secret in the request. A
// token inside a link that a result gave is the link's own.
func (c Call) hasCredentials(req Request, secrets *secret.Set) bool {
	if slices.ContainsFunc(req.Headers, func(h Header) bool { return secret.ShapedHeader(h.Name) }) {
		return true
	}
	for _, path := range Reads(c.Tool, c.Server) {
		if slices.ContainsFunc(path, secret.Shaped) || len(path) > 1 && path[0] == "env" && c.secretEnv(path[1]) {
			return true
		}
	}
	_, written, _ := strings.Cut(c.Tool.URL.Source(), "}}")
	return secrets.Text(written) != written || !lang.Equal(secrets.Value(req.Body.Value), req.Body.Value)
}
