package scenario

import (
	"regexp"
	"slices"
	"strings"

	"github.com/offstage/offstage/playbook"
)

// mockURL is the mock's address, as a scenario writes it.
const mockURL = "${" + backendURL + "}"

// env gives a playbook's variables the values that they had in the call. Each
// has one, so that what is in the environment makes no difference.
func (r recorded) env(book *playbook.Playbook) map[string]string {
	had, env := variables(r.Playbook.Env, r.Env), map[string]string{}
	for _, v := range book.Env {
		names := playbook.Variables(v.Value)
		if replaced := r.stand.text(v.Value); names == nil && replaced != v.Value {
			env[v.Name] = replaced
		}
		for _, name := range names {
			if value, known := had[name]; known {
				env[name] = r.stand.text(value)
			} else if env[name] = mockURL; strings.Contains(v.Value, "${"+name+":-") {
				env[name] = ""
			}
		}
	}
	for _, server := range book.MCPs {
		for _, name := range playbook.Variables(server.URL) {
			if _, given := env[name]; !given {
				env[name] = mockURL
			}
		}
	}
	delete(env, backendURL)
	return env
}

// variables works out each ${VAR} from a playbook's env as it is written, and as it was expanded.
func variables(written, expanded []playbook.EnvVar) map[string]string {
	const gap = "\x00"
	values := map[string]string{}
	for _, v := range written {
		i := slices.IndexFunc(expanded, func(e playbook.EnvVar) bool { return e.Name == v.Name })
		if i < 0 {
			continue
		}
		outline, _ := playbook.Expand(v.Value, func(string) (string, bool) { return gap, true })
		pattern, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(outline), gap, "(.*)") + "$")
		if err != nil {
			continue
		}
		if match, names := pattern.FindStringSubmatch(expanded[i].Value), playbook.Variables(v.Value); len(match) == len(names)+1 {
			for j, name := range names {
				values[name] = match[j+1]
			}
		}
	}
	return values
}
