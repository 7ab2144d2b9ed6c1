package playbook

import (
	"errors"
	"fmt"
	"regexp"
)

// EnvVar is a starting env value as written, with ${VAR} unexpanded.
type EnvVar struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

var variable = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)(:-([^}]*))?\}`)

// Expand replaces ${VAR} and ${VAR:-default} in text. As in a shell, the
// default also stands in for an empty value. An unset variable with no default
// is an error.
func Expand(text string, lookup func(name string) (string, bool)) (string, error) {
	var errs []error
	out := variable.ReplaceAllStringFunc(text, func(match string) string {
		m := variable.FindStringSubmatch(match)
		value, set := lookup(m[1])
		switch {
		case value == "" && m[2] != "":
			return m[3]
		case !set:
			errs = append(errs, fmt.Errorf("${%[1]s} is not set; export %[1]s, or write ${%[1]s:-default}", m[1]))
		}
		return value
	})
	return out, errors.Join(errs...)
}

// Variables lists the names that Expand would look up in text.
func Variables(text string) []string {
	var names []string
	for _, m := range variable.FindAllStringSubmatch(text, -1) {
		names = append(names, m[1])
	}
	return names
}
