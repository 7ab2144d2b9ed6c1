package generate

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/offstage/offstage/playbook"
)

// WritePython is Write for `offstage-tools`. An agent file gets a plugins folder, and a playbook the package tools.
func WritePython(p *playbook.Playbook, source, dir string) ([]Item, error) {
	files := pythonFunctions(p)
	if p.Agents != nil {
		plugins, err := hookPlugins(source)
		if err != nil {
			return nil, err
		}
		files = slices.Concat(files, pythonResolvers(p.Agents), pythonHooks(p.Agents, plugins), pythonGuards(p))
	}
	return writeAll(files, p, source, dir)
}

// pythonFile is a file that may have to be written. Its exported fields are its template's data.
type pythonFile struct {
	what, note string
	// path is empty if it cannot be written, or need not be.
	path, template string
	// wants is text that a file which exists should have.
	wants []string

	ID, Name, Description string
	Fields                []field
	Members               []member
	// Variant is the template's own to read.
	Variant bool
}

// member is a function or a method.
type member struct {
	Name, Class string
	// Alone means that a hook is given only its payload.
	Alone bool
}

func (f *pythonFile) write(dir string) (Item, error) {
	if f.path == "" {
		return Item{Action: Ignore, What: f.what, Note: f.note}, nil
	}
	item := Item{What: f.what, Path: filepath.Join(dir, f.path), Note: f.note}
	var text bytes.Buffer
	err := templates.ExecuteTemplate(&text, "python_"+f.template+".tmpl", f)
	if err == nil {
		item.Action, err = createNew(item.Path, text.Bytes())
	}
	if item.Action == Skip {
		has, _ := os.ReadFile(item.Path) // one that cannot be read lacks them all
		if lacks := slices.DeleteFunc(f.wants, func(want string) bool { return bytes.Contains(has, []byte(want)) }); len(lacks) > 0 {
			item.Note = "the file exists, but does not seem to have " + strings.Join(lacks, ", ")
		}
	}
	return item, err
}

func (f *pythonFile) add(m member) {
	if !slices.ContainsFunc(f.Members, func(old member) bool { return old.Name == m.Name }) {
		f.Members, f.wants = append(f.Members, m), append(f.wants, m.Name)
	}
}

var (
	pythonWord     = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	pythonKeywords = strings.Fields(`False None True and as assert async await break class continue def del elif else except
		finally for from global if import in is lambda nonlocal not or pass raise return try while with yield`)
	fileStem = regexp.MustCompile(`^\w[\w.-]*$`)
)

func arePythonNames(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !pythonWord.MatchString(name) || slices.Contains(pythonKeywords, name) })
}

func unnameable(what string) *pythonFile {
	return &pythonFile{what: what, note: "Python cannot find it by that name; rename it, or write it in Go"}
}

var pythonTypes = map[string]string{"string": "str", "int64": "int", "float64": "float", "bool": "bool", "[]any": "list", "map[string]any": "dict"}

func pythonFunctions(p *playbook.Playbook) (files []*pythonFile) {
	stubs := functions(emptyFolder(), p)
	if p.Agents == nil && slices.ContainsFunc(stubs, func(s stub) bool { return s.file != "" }) {
		files = append(files, &pythonFile{what: "registry", note: "serve it with `offstage-tools tools:TOOLS`", path: "tools/__init__.py", template: "registry", wants: []string{"TOOLS"}})
	}
	for _, s := range stubs {
		fn, needed := s.data.(*function)
		if !needed {
			files = append(files, &pythonFile{what: s.what, note: s.note})
			continue
		}
		f := &pythonFile{what: s.what, ID: fn.ID, Name: fn.ID, Description: fn.Description, Fields: fn.Fields, wants: []string{fn.ID}}
		stem := strings.TrimSuffix(fn.File, ".go")
		if !arePythonNames(f.Name) {
			f.Name = stem
		}
		for i, arg := range f.Fields {
			f.Fields[i].Type = cmp.Or(pythonTypes[arg.Type], "object")
		}
		switch {
		case p.Agents == nil:
			f.path, f.template = "tools/"+stem+".py", "function"
			f.Variant = slices.ContainsFunc(p.Tools, func(t *playbook.Tool) bool { return t.Name == fn.ID && t.FromGraph })
		case fileStem.MatchString(fn.ID):
			f.path, f.template = "plugins/tools/"+fn.ID+".py", "tool"
		default:
			f = unnameable(s.what)
		}
		files = append(files, f)
	}
	return files
}

func pythonResolvers(a *playbook.Agents) (files []*pythonFile) {
	shared := &pythonFile{what: "shared resolvers", path: "plugins/resolvers/shared.py", template: "resolvers", Name: "SharedResolver"}
	for _, n := range a.Nodes {
		own := &pythonFile{what: "resolvers of " + n.ID, path: "plugins/resolvers/" + n.ID + ".py", template: "resolvers", Name: "Resolver"}
		for _, r := range n.Resolvers {
			switch {
			case !arePythonNames(r.ID) || r.Node != "" && (!fileStem.MatchString(n.ID) || n.ID == "shared"):
				files = append(files, unnameable("resolver "+r.ID))
			case r.Node == "":
				shared.add(member{Name: r.ID})
				own.Variant = true
			default:
				own.add(member{Name: r.ID})
			}
		}
		if own.Members != nil {
			files = append(files, own)
		}
	}
	if shared.Members != nil {
		files = slices.Insert(files, 0, shared)
	}
	return files
}

// hookPlugins maps each PLUGIN.METHOD in an agent file to its PLUGIN. Once loaded, such a name looks like a ref.
func hookPlugins(source string) (map[string]string, error) {
	var file struct {
		Hooks map[string][]struct{ Plugin, Method string }
	}
	text, err := os.ReadFile(source)
	if err == nil {
		err = yaml.Unmarshal(text, &file)
	}
	plugins := map[string]string{}
	for _, entries := range file.Hooks {
		for _, entry := range entries {
			plugins[entry.Plugin+"."+entry.Method] = entry.Plugin
		}
	}
	return plugins, err
}

func pythonHooks(a *playbook.Agents, plugins map[string]string) (files []*pythonFile) {
	manifest := &pythonFile{what: "list of hook plugins", path: "plugins/plugins.toml", template: "manifest"}
	for _, h := range a.Hooks {
		plugin := plugins[h.Name]
		// A ref is MODULE:NAME or MODULE.NAME, and its NAME may be CLASS.METHOD.
		module, name, found := strings.Cut(h.Name, ":")
		if dot := strings.LastIndex(h.Name, "."); !found && dot >= 0 {
			module, name = h.Name[:dot], h.Name[dot+1:]
		}
		m := member{Name: name, Alone: plugin != "" || slices.Contains([]playbook.HookPoint{playbook.OnEngineStart, playbook.OnEngineStop, playbook.OnRunStart}, h.Point)}
		if plugin != "" {
			m.Name, m.Class = strings.TrimPrefix(h.Name, plugin+"."), camel(splitWords(plugin))+"Hook"
			module = "plugins.hooks." + strings.ReplaceAll(plugin, "-", "_")
		} else if class, method, ok := strings.Cut(name, "."); ok {
			m.Name, m.Class = method, class
		}
		if !arePythonNames(append(strings.Split(module, "."), m.Name, cmp.Or(m.Class, m.Name))...) {
			files = append(files, unnameable("hook "+h.Name))
			continue
		}
		if plugin != "" {
			manifest.add(member{Name: plugin, Class: module + ":" + m.Class})
		}
		path := strings.ReplaceAll(module, ".", "/") + ".py"
		i := slices.IndexFunc(files, func(f *pythonFile) bool { return f.path == path })
		if i < 0 {
			i, files = len(files), append(files, &pythonFile{what: "hooks in " + module, path: path, template: "hooks", Variant: plugin != ""})
		}
		files[i].add(m)
	}
	if manifest.Members != nil {
		files = append(files, manifest)
	}
	return files
}

// Classes groups the members by their class, which is empty for functions.
func (f *pythonFile) Classes() map[string][]member {
	classes := map[string][]member{}
	for _, m := range f.Members {
		classes[m.Class] = append(classes[m.Class], m)
	}
	return classes
}

// Doc is the description as a Python string. Go's escapes are Python's too.
func (f *pythonFile) Doc() string { return `""` + strconv.Quote(comment(f.Description)) + `""` }

// pythonGuards gives the access check, and the header providers that no hook stands for.
func pythonGuards(p *playbook.Playbook) (files []*pythonFile) {
	if slices.ContainsFunc(p.Agents.Nodes, func(n *playbook.Node) bool { return n.Protected }) {
		files = append(files, &pythonFile{what: "access check", path: "plugins/access.py", template: "access", wants: []string{"can_access"}})
	}
	for _, s := range headerProviders(emptyFolder(), p) {
		f := &pythonFile{what: s.what, note: s.note, template: "headers", wants: []string{"get_headers"}}
		if server, needed := s.data.(names); needed && fileStem.MatchString(server.ID) {
			f.path = "plugins/mcp_auth/" + server.ID + ".py"
		} else if needed {
			f = unnameable(s.what)
		}
		files = append(files, f)
	}
	return files
}
