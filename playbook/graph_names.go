package playbook

import (
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

// bareNames says what the bare names in a flow's templates mean. Any other is a slot.
type bareNames struct {
	env, results map[string]bool
}

func bareNamesOf(g *flow, env []EnvVar) *bareNames {
	b := &bareNames{env: map[string]bool{}, results: map[string]bool{}}
	for _, v := range env {
		b.env[v.Name] = true
	}
	for _, a := range g.actions {
		b.results[a.StoreAs] = true
		for _, u := range a.EnvUpdates {
			b.env[u.Name] = true
		}
	}
	return b
}

func (b *bareNames) root(name string) string {
	switch {
	case b.env[name]:
		return "env." + name
	case b.results[name]:
		return "results." + name
	}
	return "slots." + name
}

func (b *bareNames) attribute(name, attribute string) string {
	if attribute == "success" && b.results[name] && !b.env[name] {
		return "ok"
	}
	return attribute
}

// qualify compiles a flow's template with each bare name under its root.
func (l *loader) qualify(n *node, in *scope, src string) (*lang.Template, error) {
	s := &snippet{node: n, scope: in}
	warned := map[string]bool{}
	qualified, err := lang.RenameRoots(src, func(name string) string {
		if in.strict || !l.bare.env[name] {
			return l.bare.root(name)
		}
		if !warned[name] {
			warned[name] = true
			l.warnf(l.locate(s, name), "env-in-speech", "env is hidden from speech, so %s reads the slot of that name; have the host or an edge fill it", quote(name))
		}
		return "slots." + name
	}, l.bare.attribute)
	if err != nil {
		return nil, err
	}
	return lang.CompileTemplate(qualified)
}

// bareCondition compiles an action's condition, an expression that may be wrapped in {{ }}.
func (l *loader) bareCondition(n *node) *lang.Expr {
	src := n.text
	if inner := strings.TrimSpace(src); strings.HasPrefix(inner, "{{") && strings.HasSuffix(inner, "}}") {
		src = inner[len("{{") : len(inner)-len("}}")]
	}
	whole := *n
	whole.style = embedded // offsets will be into the rewritten text
	qualified, err := lang.RenameExprRoots(strings.TrimSpace(src), l.bare.root, l.bare.attribute)
	if err != nil {
		l.compileError(&whole, whenScope, "expression", err)
		return nil
	}
	e, _ := l.compileExpr(&whole, whenScope, qualified)
	return e
}
