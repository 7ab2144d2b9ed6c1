package wire

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
)

// PublicURLEnv is the variable that holds the gateway's address, as third parties reach it.
const PublicURLEnv = "OFFSTAGE_PUBLIC_URL"

// WebhookPath is followed, in a session's webhook URL, by its encoded id and its token.
const WebhookPath = "/v1/hooks/"

// WebhookURL returns the address to which "/NAME" is added to send a session that webhook.
func WebhookURL(publicURL, session, token string) (string, error) {
	u, err := url.Parse(publicURL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsAny(publicURL, "?#") {
		return "", fmt.Errorf("session.webhook_url needs %s: set it to the gateway's address as third parties reach it, such as https://calls.example.com", PublicURLEnv)
	}
	base := strings.TrimSuffix(strings.TrimRight(publicURL, "/"), "/v1")
	return base + WebhookPath + base64.RawURLEncoding.EncodeToString([]byte(session)) + "/" + token, nil
}
