package playbook

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Load reads a playbook in any format, as YAML or JSON, and reports every
// mistake in it. The Playbook is nil if any diagnostic is an error.
func Load(path string) (*Playbook, Diagnostics) { return load(path, false, (*document).open) }

// Parse is Load for a file that has been read. The path appears in
// diagnostics, and files that this one names are found relative to it.
func Parse(path string, data []byte) (*Playbook, Diagnostics) {
	return load(path, false, func(d *document) *node { return d.read(data) })
}

func load(path string, draft bool, read func(*document) *node) (*Playbook, Diagnostics) {
	l := &loader{spaces: map[namespace]*nameSet{}, origin: map[any]*node{}, draft: draft}
	l.file = path
	root := read(&l.document)
	if root == nil {
		return nil, l.sorted()
	}
	f := formatOf(root)
	l.catalog = f.catalog()
	p, _ := f.read(l, root)
	l.resolve()
	if !l.failed && p.Agents == nil { // a partial model would raise false alarms
		l.check(p)
	}
	if l.failed {
		p = nil
	}
	return p, l.sorted()
}

// Name returns the name that sessions know a file by: its stem, or the name
// of its folder if it is agents.yaml or agents.yml.
func Name(path string) string {
	base := filepath.Base(path)
	if base != "agents.yaml" && base != "agents.yml" {
		return strings.TrimSuffix(base, filepath.Ext(base))
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return filepath.Base(filepath.Dir(path))
}

// readFile stops one byte past the limit, which is enough to refuse the file.
// Its errors leave out the path.
func readFile(path string) (data []byte, err error) {
	f, err := os.Open(path)
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(f, maxFileSize+1))
		err = errors.Join(err, f.Close())
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return data, err
}

// loader is the state of reading one file.
type loader struct {
	document
	catalog *catalog
	// origin maps a pointer into the model to the node that it was read from.
	origin map[any]*node

	spaces   map[namespace]*nameSet
	mentions []mention
	compared int

	// snippets are the templates and expressions compiled so far.
	snippets []*snippet
	// bare is set while reading a flow graph, whose templates use bare names.
	bare *bareNames
	// draft lets an agent file's prompts be missing.
	draft bool
}

// format is one way to write a playbook.
type format struct {
	shape[*Playbook]
	// matches tells a file of this format from the rest, and marks says the same in JSON Schema.
	matches func(root *node) bool
	marks   schema
	catalog func() *catalog
}

// formats are tried in order. A file that matches none is in the full format.
var formats = []*format{&agentsFormat, &simpleFormat, &graphFormat}

func formatOf(root *node) *format {
	for _, f := range formats {
		if f.matches(root) {
			return f
		}
	}
	return &fullFormat
}
