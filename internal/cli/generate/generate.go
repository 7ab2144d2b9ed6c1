// Package generate writes the Go program that a playbook needs: a worker, and a
// stub for each function that the folder does not register yet, or else stubs in
// Python. It never changes a file that exists.
package generate

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"go/format"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/offstage/offstage/playbook"
)

// Action is what became of an Item.
type Action string

// The actions.
const (
	Create Action = "create"
	// Skip means that the folder has it already.
	Skip Action = "skip"
	// Ignore means that it needs no code.
	Ignore Action = "ignore"
)

// Item is one thing that a playbook needs, or might have needed.
type Item struct {
	Action Action `json:"action"`
	// What is such as "function quote".
	What string `json:"what"`
	// Path is the file that has it, and is empty for Ignore.
	Path string `json:"path,omitempty"`
	Note string `json:"note,omitempty"`
}

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{"comment": comment}).ParseFS(templateFiles, "templates/*"))

// comment makes anyone's text fit on one line of a Go comment.
func comment(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || r == '\ufeff' }), " ")
}

// Write adds to dir what p, which was loaded from source, needs. With an error,
// it still returns what it has done.
func Write(p *playbook.Playbook, source, dir string) ([]Item, error) {
	f, err := readFolder(dir)
	if err != nil {
		return nil, err
	}
	fromDir, err := relative(dir, source)
	if err != nil {
		return nil, err
	}
	stubs := program(f, fromDir)
	stubs = append(stubs, functions(f, p)...)
	stubs = append(stubs, headerProviders(f, p)...)
	if p.Agents != nil {
		stubs = append(stubs, plugins(f, p.Agents)...)
	}
	return writeAll(stubs, p, source, dir)
}

// writeAll writes files, and then the prompts that an agent file lacks.
func writeAll[File interface {
	write(dir string) (Item, error)
}](files []File, p *playbook.Playbook, source, dir string) (items []Item, _ error) {
	for _, f := range files {
		item, err := f.write(dir)
		if err != nil {
			return items, fmt.Errorf("%s: %w", item.What, err)
		}
		items = append(items, item)
	}
	if p.Agents == nil {
		return items, nil
	}
	prompts, err := writePrompts(p.Agents, source)
	return append(items, prompts...), err
}

func relative(dir, path string) (string, error) {
	from, err1 := filepath.Abs(dir)
	to, err2 := filepath.Abs(path)
	rel, err3 := filepath.Rel(from, to)
	return filepath.ToSlash(rel), errors.Join(err1, err2, err3)
}

// stub is a file that may have to be written.
type stub struct {
	what, note string
	// file is where it goes, and is empty if it needs no code.
	file string
	// existing is the file that has it already, if one does.
	existing string
	// template, filled with data, gives its text.
	template string
	data     any
}

func (s stub) write(dir string) (Item, error) {
	item := Item{Action: Skip, What: s.what, Path: filepath.Join(dir, s.file), Note: s.note}
	switch {
	case s.file == "":
		item.Action, item.Path = Ignore, ""
		return item, nil
	case s.existing != "":
		item.Path = filepath.Join(dir, s.existing)
		return item, nil
	}
	var text bytes.Buffer
	if err := templates.ExecuteTemplate(&text, s.template+".tmpl", s.data); err != nil {
		return item, err
	}
	formatted, err := format.Source(text.Bytes())
	if err != nil {
		return item, err
	}
	if item.Action, err = createNew(item.Path, formatted); item.Action == Skip {
		item.Note = "the file exists, but does not seem to have it"
	}
	return item, err
}

// createNew skips the file if anything is at path, even a dangling link.
func createNew(path string, data []byte) (Action, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return Skip, nil
	}
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	return Create, errors.Join(err, file.Close())
}

// program is the worker, and the list to which each stub adds itself so that a
// later one needs no change to main.
func program(f *folder, source string) []stub {
	main := stub{what: "worker", file: "main.go", existing: f.declared["main"], template: "main", data: source}
	list := stub{what: "registry", file: "registry.go", existing: f.declared["register"], template: "registry"}
	if main.existing != "" && list.existing == "" {
		main.note = "call registerAll(w) before the worker starts"
	}
	return []stub{main, list}
}

func headerProviders(f *folder, p *playbook.Playbook) (stubs []stub) {
	hooked := p.Agents != nil && len(p.Agents.HooksAt(playbook.BeforeMCPRequest)) > 0
	for _, server := range p.MCPs {
		if !server.Auth || server.Command != nil {
			continue
		}
		s := stub{what: "headers for MCP server " + server.ID, template: "headers"}
		if hooked {
			s.note = "the file's before_mcp_request hook gives them"
		} else {
			n := f.name(server.ID, "Headers")
			s.file, s.existing, s.data = n.File, f.registers("MCPHeaders", server.ID), n
		}
		stubs = append(stubs, s)
	}
	return stubs
}
