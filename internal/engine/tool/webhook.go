package tool

import (
	"slices"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// ReadsWebhookURL reports whether t's request names session.webhook_url. The server is t's, or nil.
func ReadsWebhookURL(t *playbook.Tool, server *playbook.MCPServer) bool {
	return slices.ContainsFunc(Reads(t, server), playbook.IsWebhookURL)
}

// ExpectWebhookURL leaves session.webhook_url for a worker to fill in, if c reads it.
// Until then it is masked, so a session never holds it and no fingerprint depends on it.
func (c *Call) ExpectWebhookURL() {
	if c.Webhook = ReadsWebhookURL(c.Tool, c.Server); c.Webhook {
		c.Scope = withWebhookURL(c.Scope, secret.Mask)
	}
}

// fillWebhookURL returns scope with the real URL.
func (c Call) fillWebhookURL(scope *lang.Dict, lookup LookupEnv, secrets *secret.Set) (*lang.Dict, error) {
	if !c.Webhook {
		return scope, nil
	}
	base, _ := lookup(wire.PublicURLEnv)
	url, err := wire.WebhookURL(base, c.Session, c.WebhookToken)
	secrets.Add(url)
	secrets.Add(c.WebhookToken)
	return withWebhookURL(scope, url), err
}

func withWebhookURL(scope *lang.Dict, url string) *lang.Dict {
	return scope.Clone().Set("session", lang.Field[*lang.Dict](scope, "session").Clone().Set(playbook.WebhookURL, url))
}
