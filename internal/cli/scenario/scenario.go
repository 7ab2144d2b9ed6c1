// Package scenario tests a playbook with no real backend, and no model unless one is given. A
// scenario runs in memory or through a Temporal server, on the same engine and
// the same tool code either way.
package scenario

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/internal/engine/snapshot"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// Scenario is one scripted call.
type Scenario struct {
	Path string
	// Source is the file that the playbook came from, which is Path for an inline one.
	Source   string
	Playbook *playbook.Playbook
	// Rough carries the state to a new run between any two inputs, and on a server
	// restarts the worker too. It tests offstage rather than the playbook.
	Rough bool
	// Director, if set, judges each utterance of a Run too. Where it disagrees is a difference.
	Director model.Model

	file file
}

// Load reads a scenario, as YAML or JSON, and its playbook.
func Load(path string) (*Scenario, error) {
	data, diagnostics := playbook.ReadData(path)
	return load(path, data, diagnostics)
}

func load(path string, data playbook.Data, diagnostics playbook.Diagnostics) (*Scenario, error) {
	if err := diagnostics.Err(); err != nil {
		return nil, err
	}
	var r reader
	s := &Scenario{Path: path, Source: path, file: r.file(data)}
	if err := r.found.Err(); err != nil {
		return nil, err
	}
	switch {
	case s.file.Snapshot != nil:
		s.Playbook = s.file.Snapshot
	case s.file.File != "":
		if s.Source = s.file.File; !filepath.IsAbs(s.Source) {
			s.Source = filepath.Join(filepath.Dir(path), s.Source)
		}
		s.Playbook, diagnostics = playbook.Load(s.Source)
	default:
		s.Playbook, diagnostics = playbook.Parse(path+"#playbook", []byte(s.file.Playbook))
	}
	if err := diagnostics.Err(); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.file.check(s.Playbook), snapshot.Check(s.Playbook)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s.replaceEnv()
	return s, nil
}

// replaceEnv gives the playbook's fixed env values the scenario's. That reaches the others through their ${VAR}.
func (s *Scenario) replaceEnv() {
	for i, v := range s.Playbook.Env {
		if value, given := s.file.Env[v.Name]; given && playbook.Variables(v.Value) == nil {
			s.Playbook.Env[i].Value = value
		}
	}
}

// Find returns the files among paths, and the scenarios in the folders among
// them. In a folder, a file with neither "inputs" nor "expect" is not one.
func Find(paths ...string) ([]string, error) {
	var found []string
	for _, root := range paths {
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			root += string(filepath.Separator) // so that the walk follows a link to a folder
		}
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && filepath.Clean(path) != filepath.Clean(root) && (entry.Name() == "node_modules" || entry.Name()[0] == '.') {
				return filepath.SkipDir
			}
			if err == nil && !entry.IsDir() && (path == root || looksLikeScenario(path)) {
				found = append(found, path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

func looksLikeScenario(path string) bool {
	if !slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))) {
		return false
	}
	data, diagnostics := playbook.ReadData(path)
	value := data.Value()
	_, hasInputs := lang.Lookup(value, "inputs")
	_, hasExpect := lang.Lookup(value, "expect")
	return hasInputs || hasExpect || diagnostics.Err() != nil // a broken file must not pass unseen
}
