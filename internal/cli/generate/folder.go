package generate

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
)

// folder is what the Go files in the output folder have already.
type folder struct {
	// declared maps each top-level name to its file.
	declared map[string]string
	// calls maps a function's name and its literal text arguments to a file that calls it so.
	calls map[string]string
	// files holds the names that this run has given out.
	files map[string]bool
}

func emptyFolder() *folder {
	return &folder{declared: map[string]string{}, calls: map[string]string{}, files: map[string]bool{}}
}

func readFolder(dir string) (*folder, error) {
	f := emptyFolder()
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.ContainsAny(name[:1], "._") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, fmt.Errorf("cannot tell what the folder has already: %w", err)
		}
		if file.Name.Name != "main" {
			return nil, fmt.Errorf("%s is in package %s, and a worker is a package main; choose another folder", filepath.Join(dir, name), file.Name.Name)
		}
		f.read(name, file)
	}
	return f, nil
}

func (f *folder) read(name string, file *ast.File) {
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				f.declared[decl.Name.Name] = name
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					f.declared[spec.Name.Name] = name
				case *ast.ValueSpec:
					for _, ident := range spec.Names {
						f.declared[ident.Name] = name
					}
				}
			}
		}
	}
	for node := range ast.Preorder(file) {
		call, ok := node.(*ast.CallExpr)
		if !ok {
			continue
		}
		if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
			var texts []string
			for _, arg := range call.Args {
				if literal, ok := arg.(*ast.BasicLit); ok {
					text, _ := strconv.Unquote(literal.Value) // a number gives ""
					texts = append(texts, text)
				}
			}
			f.calls[callKey(selector.Sel.Name, texts)] = name
		}
	}
}

func callKey(function string, texts []string) string { return fmt.Sprintf("%s%q", function, texts) }

// registers returns the file with a call such as worker.Func(w, "quote", ...), or "".
func (f *folder) registers(function string, texts ...string) string {
	return f.calls[callKey(function, texts)]
}

// names are the Go names for one thing in a playbook.
type names struct {
	ID string
	// Func is the function, and Args the type of its arguments.
	Func, Args string
	File       string
}

// name finds unused names for id. They end in kind, such as "Tool", which keeps
// them clear of Go's keywords and of endings such as _test.go and _linux.go.
func (f *folder) name(id, kind string) names {
	words := splitWords(id)
	for n := 1; ; n++ {
		suffix := ""
		if n > 1 {
			suffix = strconv.Itoa(n)
		}
		file := strings.ToLower(strings.Join(words, "_")+suffix+"_"+kind) + ".go"
		base := strings.ToLower(words[0]) + camel(words[1:]) + suffix
		free := func(name string) bool { return f.declared[name] == "" || f.declared[name] == file }
		if found := (names{ID: id, Func: base + kind, Args: base + "Args", File: file}); !f.files[file] && free(found.Func) && free(found.Args) {
			f.files[file], f.declared[found.Func] = true, file
			return found
		}
	}
}

// splitWords gives the ASCII words of a name, the first of which starts with a letter.
func splitWords(name string) []string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(words) == 0 || unicode.IsDigit(rune(words[0][0])) {
		words = append([]string{"x"}, words...)
	}
	return words
}

func camel(words []string) string {
	var b strings.Builder
	for _, word := range words {
		switch upper := strings.ToUpper(word); upper {
		case "ID", "URL", "API", "SKU":
			b.WriteString(upper)
		default:
			b.WriteString(upper[:1] + word[1:])
		}
	}
	return b.String()
}
