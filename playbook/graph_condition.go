package playbook

import (
	"regexp"
	"strings"
)

const equals = `(?:==?|\bis\b)`

// resultTest is a condition that tests one result and says nothing else that
// could change its meaning: at most a remark about where the edge goes.
var resultTest = regexp.MustCompile(`(?is)^\s*(?:` +
	`not\s+(?P<negated>\w+)\.success|` +
	`(?P<key>\w+)\.(?:success\s*` + equals + `\s*(?P<truth>true|false)|status\s*` + equals + `\s*(?P<status>\d{3}))` +
	`)\s*(?:$| — \s*(?:routes?\s+(?:to|back)|go(?:es)?\s+to|proceed(?:s|ing)?\b|fall(?:s|ing)?\s+back|then\b|retry\b|continues?\b))`)

// predicate returns a condition as an expression, or "" if the Director must
// judge it, and the status that it tests for, if any.
func (w *lowering) predicate(condition string) (src, status string) {
	m := resultTest.FindStringSubmatch(condition)
	if m == nil {
		return "", ""
	}
	part := func(name string) string { return m[resultTest.SubexpIndex(name)] }
	key, status := part("negated")+part("key"), part("status")
	switch {
	case !w.bare.results[key]:
		return "", ""
	case status != "":
		return "results." + key + ".status == " + status, status
	case strings.EqualFold(part("truth"), "true"):
		return "results." + key + ".ok", ""
	}
	return "not results." + key + ".ok", ""
}

var aboutFailure = regexp.MustCompile(`(?i)\.success\s*` + equals + `\s*false|\bnot\s+\w+\.success\b|\berror\b|\bfail`)
