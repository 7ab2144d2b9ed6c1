package playbook

import (
	"regexp"
	"slices"
	"strings"
)

var (
	secretSetting = regexp.MustCompile(`(?i)(?:api[_-]?key|secret|token|password|private[_-]key)\s*([=:])\s*(\S{6,})`)
	secretLiteral = regexp.MustCompile(`\b(?:sk-[\w-]{16,}|AKIA[0-9A-Z]{16}|ghp_\w{20,}|xox[a-z]-[\w-]{10,})|-----BEGIN [A-Z ]*PRIVATE KEY-----|://[^/?#\s:@]+:[^/?#\s@$]+@`)
	plainWord     = regexp.MustCompile(`^[\pL'-]+[.,;!?)]*$`)
)

// refuseSecrets reports each value that looks like a credential. Names are
// never judged: a tool may be called reset_password.
func (l *loader) refuseSecrets(n *node) {
	if n.kind == textNode && holdsSecret(n.text) {
		l.errorf(n.position, "secret", "%s seems to hold a secret; keep it in the worker's environment, and give it to a server from a before_mcp_request hook", n.label())
	}
	for _, child := range n.children {
		l.refuseSecrets(child)
	}
}

func holdsSecret(text string) bool {
	return secretLiteral.MatchString(text) || slices.ContainsFunc(secretSetting.FindAllStringSubmatch(text, -1), func(m []string) bool {
		prose := m[1] == ":" && plainWord.MatchString(m[2]) // "Resets a password: requires the email"
		return !prose && !strings.HasPrefix(m[2], "${")
	})
}
