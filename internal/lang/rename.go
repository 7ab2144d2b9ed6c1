package lang

import (
	"cmp"
	"slices"
	"strings"
)

// RenameRoots rewrites a template that uses bare names. Each name that is not
// bound by set or for becomes rename(name), and the key directly after it
// becomes attr(name, key); attr may be nil. The rest is kept byte for byte,
// with two exceptions that keep the meaning. A bound name that would hide a new
// root gains a suffix. A bare name that an if may also set is first set from
// its root.
func RenameRoots(src string, rename func(name string) string, attr func(root, attr string) string) (_ string, err error) {
	defer catchRejection(&err)
	p, _ := parseTemplate(src)
	return rewrite(src, p.references, rename, attr), nil
}

// RenameExprRoots is RenameRoots for an expression. It also turns none into None.
func RenameExprRoots(src string, rename func(name string) string, attr func(root, attr string) string) (_ string, err error) {
	defer catchRejection(&err)
	p, _ := parseExpr(src, true)
	return rewrite(src, p.references, func(name string) string {
		if name == "none" {
			return "None"
		}
		return rename(name)
	}, attr), nil
}

type edit struct {
	old token
	new string
}

func rewrite(src string, references []*reference, rename func(string) string, attr func(string, string) string) string {
	var edits []edit
	renamed, newRoots := map[string]string{}, map[string]bool{}
	for _, ref := range references {
		if ref.binding != free {
			continue
		}
		target := rename(ref.text)
		root, _, _ := strings.Cut(target, ".")
		renamed[ref.text], newRoots[root] = target, newRoots[root] || target != ref.text
		edits = append(edits, edit{ref.token, target})
		if attr == nil || len(ref.path) == 1 {
			continue
		}
		if key := attr(ref.text, ref.path[1]); key != ref.path[1] {
			if ref.firstKey.text != ref.path[1] {
				key = string(appendQuoted(nil, key))
			}
			edits = append(edits, edit{ref.firstKey, key})
		}
	}

	var out strings.Builder
	for _, ref := range references {
		if ref.binding == free {
			continue
		}
		local := ref.text
		if newRoots[local] {
			local += "_local"
			edits = append(edits, edit{ref.token, local})
		}
		if target, ok := renamed[ref.text]; ok && ref.binding == maybeBound && target != local {
			out.WriteString("{% set " + local + " = " + target + " %}")
			delete(renamed, ref.text)
		}
	}

	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.old.start, b.old.start) })
	copied := 0
	for _, e := range edits {
		out.WriteString(src[copied:e.old.start])
		out.WriteString(e.new)
		copied = e.old.end()
	}
	out.WriteString(src[copied:])
	return out.String()
}
