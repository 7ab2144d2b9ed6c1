package console

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// File is a playbook or an agent file that this process's worker has loaded.
type File struct {
	Name, Path string
	Playbook   *playbook.Playbook
	Warnings   playbook.Diagnostics
	// NoModel says why no model can judge a caller's words, if none can.
	NoModel error
	// Text, for a playbook that is built in, is written to Path with its first scenario.
	Text string
	// Hint is shown to whoever is about to try it.
	Hint string
}

// Files holds the latest of each File. It is safe for concurrent use.
type Files struct {
	mu    sync.Mutex
	files []shownFile
}

type shownFile struct {
	Name     string    `json:"name"`
	Path     string    `json:"path"`
	Version  string    `json:"version"`
	Graph    graph     `json:"graph"`
	Mistakes []mistake `json:"mistakes,omitempty"`
	NoModel  string    `json:"no_model,omitempty"`
	Hint     string    `json:"hint,omitempty"`
	BuiltIn  bool      `json:"built_in,omitempty"`

	text string
}

type mistake struct {
	playbook.Diagnostic
	// Source is the line that it is on.
	Source string `json:"source,omitempty"`
}

// Put adds f, or replaces the file of its name.
func (fs *Files) Put(f File) {
	compiled, _ := json.Marshal(f.Playbook) // the worker has stored it so
	shown := shownFile{
		Name: f.Name, Path: f.Path, Version: fmt.Sprintf("%.6x", sha256.Sum256(compiled)),
		Graph: graphOf(f.Playbook), Mistakes: withSources(f.Warnings), Hint: f.Hint, BuiltIn: f.Text != "", text: f.Text,
	}
	if f.NoModel != nil {
		shown.NoModel = f.NoModel.Error()
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if i := indexOf(fs.files, f.Name); i >= 0 {
		fs.files[i] = shown
	} else {
		fs.files = append(fs.files, shown)
	}
}

// Refuse shows why an edit of a file was not loaded: what was found in it, or else err.
func (fs *Files) Refuse(name string, found playbook.Diagnostics, err error) {
	if found.Err() == nil {
		found = playbook.Diagnostics{{Severity: playbook.SeverityError, Message: err.Error()}}
	}
	mistakes := withSources(found)
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.files[indexOf(fs.files, name)].Mistakes = mistakes
}

func (fs *Files) list() []shownFile {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return append([]shownFile{}, fs.files...)
}

func indexOf(files []shownFile, name string) int {
	return slices.IndexFunc(files, func(f shownFile) bool { return f.Name == name })
}

// maxSourceBytes leaves out the line of a file that is all one line.
const maxSourceBytes = 400

var word = regexp.MustCompile(`[\w-]+`)

// withSources quotes each mistake's line, unless that names a secret and so may spell it out.
func withSources(found playbook.Diagnostics) (mistakes []mistake) {
	files := map[string][]string{}
	for _, d := range found {
		if files[d.File] == nil {
			text, _ := os.ReadFile(d.File) // without it, the mistake still has its position
			files[d.File] = strings.Split(string(text), "\n")
		}
		m := mistake{Diagnostic: d}
		if lines := files[d.File]; d.Line > 0 && d.Line <= len(lines) {
			if line := lines[d.Line-1]; len(line) <= maxSourceBytes && !slices.ContainsFunc(word.FindAllString(line, -1), secret.ShapedHeader) {
				m.Source = line
			}
		}
		mistakes = append(mistakes, m)
	}
	return mistakes
}
