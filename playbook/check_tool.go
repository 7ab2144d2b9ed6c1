package playbook

import (
	"slices"
	"strings"
)

// checkRequest warns of an HTTP tool that cannot do what it seems to.
func (l *loader) checkRequest(t *Tool) {
	n := l.origin[t]
	l.checkBody(t)
	if t.URL != nil && !mayHaveScheme(t.URL.Source()) {
		l.warnf(n.find("url"), "url", `this URL does not start with http:// or https://, so every call fails; put its base first, as in "{{ env.API }}/path"`)
	}
	if (t.Method == "GET" || t.Method == "HEAD") && (t.Body != nil || t.BodyTemplate != nil || t.BodyText != nil) {
		l.warnf(n.find("method"), "body-on-get", `tool %s has a body, but its method is %s, which may be sent more than once and whose body most servers ignore; set "method", or move the values to the URL`,
			quote(t.ID), t.Method)
	}
}

// mayHaveScheme judges a URL's template by the text before its first tag.
func mayHaveScheme(source string) bool {
	start, _, tagged := strings.Cut(strings.ToLower(strings.TrimSpace(source)), "{")
	if tagged && start == "$" {
		return true // a ${VAR}, which has a warning of its own
	}
	return slices.ContainsFunc([]string{"http://", "https://"}, func(scheme string) bool {
		return strings.HasPrefix(start, scheme) || tagged && strings.HasPrefix(scheme, start)
	})
}

// checkShared refuses a shared refresh that has nothing to share, or that could give one caller another's tokens.
func (l *loader) checkShared(p *Playbook, refresh *Tool) {
	at := l.origin[p.Middleware].find("shared")
	if len(refresh.EnvUpdates) == 0 {
		l.errorf(at, "refresh", `what is shared is the "env_updates" of %s, and it has none`, quote(refresh.ID))
	}
	ofSession := func(path []string) bool {
		return path[0] != "env" || slices.ContainsFunc(p.Tools, func(t *Tool) bool {
			return t != refresh && slices.ContainsFunc(t.EnvUpdates, func(u Update) bool { return len(path) == 1 || u.Name == path[1] })
		})
	}
	if refresh.Args != nil || slices.ContainsFunc(refresh.Reads(), ofSession) {
		l.errorf(at, "refresh", `%s serves every session, so it may read only env values that no other tool updates; for a caller's own tokens, remove "shared"`, quote(refresh.ID))
	}
}

// checkRefresh warns of a refresh that would leave the credentials stale.
func (l *loader) checkRefresh(p *Playbook) {
	if p.Middleware == nil {
		return
	}
	t := p.Tool(p.Middleware.RefreshWith)
	if p.Middleware.Shared {
		l.checkShared(p, t)
	}
	if t.RunOnce {
		l.warnf(l.origin[t].find("run_once"), "refresh", `tool %s renews the credentials, and "run_once" stops it from doing so a second time; remove that`, quote(t.ID))
	}
	written := byKey(t.EnvUpdates, func(u Update) string { return u.Name })
	carriesRenewal := func(path []string) bool {
		if len(path) == 1 {
			return path[0] == "env"
		}
		_, renewed := written[path[1]]
		return path[0] == "env" && renewed || path[0] == "results" && path[1] == t.StoreAs
	}
	if len(written) > 0 && !slices.ContainsFunc(l.snippets, func(s *snippet) bool { return slices.ContainsFunc(s.reads, carriesRenewal) }) {
		l.warnf(l.origin[t].find("env_updates"), "refresh",
			"nothing reads the env names that %s renews, so a refused call is replayed with the same credentials; use the name that the other tools read", quote(t.ID))
	}
}

// checkWebhookURL refuses session.webhook_url where it would be empty.
func (l *loader) checkWebhookURL(s *snippet) {
	if s.scope != toolScope && s.scope != headerScope || s.key == "once_per" {
		l.errorf(l.locate(s, "session."+WebhookURL), "unknown-name", "session.%s is a secret that only a tool's request can read", WebhookURL)
	}
}
