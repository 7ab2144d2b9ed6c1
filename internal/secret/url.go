package secret

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	urlCredentials = regexp.MustCompile(`(://)([^/?#\s"']+)@`)
	urlParameter   = regexp.MustCompile(`([?&][^=&#?\s"']+=)([^&#\s"']+)`)
)

func (s *Set) learnURLs(text string) {
	maskURLs(text, s.secretName, func(secret string) {
		if decoded, err := url.PathUnescape(secret); err == nil && utf8.ValidString(decoded) {
			secret = decoded
		}
		s.Add(secret)
	})
}

// maskURLs masks the credentials and secret parameters of the URLs in
// text, and tells found of each.
func maskURLs(text string, isSecret func(name string) bool, found func(secret string)) string {
	if strings.Contains(text, "@") {
		text = urlCredentials.ReplaceAllStringFunc(text, func(match string) string {
			if HasHandle(match) {
				return match
			}
			user, password, _ := strings.Cut(match[len("://"):len(match)-1], ":")
			found(cmp.Or(password, user))
			return "://" + Mask + "@"
		})
	}
	if strings.Contains(text, "?") && strings.Contains(text, "=") {
		text = urlParameter.ReplaceAllStringFunc(text, func(match string) string {
			name, value, _ := strings.Cut(match, "=")
			if !isSecret(name[1:]) || HasHandle(value) {
				return match
			}
			found(value)
			return name + "=" + Mask
		})
	}
	return text
}
