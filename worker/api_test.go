package worker_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// An outsider cannot import an internal type, so one may show only under a public alias.
func TestPublicSignaturesNeedNoInternalType(t *testing.T) {
	for _, folder := range strings.Fields("client client/wire client/talker client/model client/model/provider playbook worker") {
		names, err := filepath.Glob("../" + folder + "/*.go")
		require.NoError(t, err)
		require.NotEmpty(t, names)
		for _, name := range names {
			if !strings.HasSuffix(name, "_test.go") {
				require.Empty(t, internalTypes(t, name), name)
			}
		}
	}
}

func internalTypes(t *testing.T, name string) (found []string) {
	file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
	require.NoError(t, err)
	internal := map[string]bool{}
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, `"`)
		internal[path.Base(imported)] = strings.Contains(imported, "/internal/")
	}
	ast.FileExports(file)
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			node.Body = nil
			return node.Recv == nil || ast.IsExported(receiver(node.Recv.List[0].Type))
		case *ast.ValueSpec:
			node.Values = nil
		case *ast.TypeSpec:
			return !node.Assign.IsValid()
		case *ast.SelectorExpr:
			if from, ok := node.X.(*ast.Ident); ok && internal[from.Name] {
				found = append(found, from.Name+"."+node.Sel.Name)
			}
		}
		return true
	})
	return found
}

func receiver(expr ast.Expr) (name string) {
	ast.Inspect(expr, func(node ast.Node) bool {
		if id, ok := node.(*ast.Ident); ok && name == "" {
			name = id.Name
		}
		return name == ""
	})
	return name
}
