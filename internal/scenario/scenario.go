// Package scenario tests a playbook with no model and no real backend. A
// scenario runs in memory or through a Temporal server, on the same engine and
// the same tool code either way.
package scenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// Scenario is one scripted call.
type Scenario struct {
	Path string
	// Source is the file that the playbook came from, which is Path for an inline one.
	Source   string
	Playbook *playbook.Playbook

	file  file
	steps []step
}

// file is a scenario as written.
type file struct {
	// These are for people.
	Name, About, Source, Differs string

	Playbook string
	File     string
	// Env gives ${VAR} its values, which may use ${BACKEND_URL}.
	Env     map[string]string
	Slots   wire.Values
	Backend map[string][]answer
	// Tools answers function and MCP tools, by id or as "SERVER/TOOL".
	Tools map[string][]answer
	script
	Inputs []json.RawMessage
	Expect *lang.Dict
}

// step is an input, or a time to let pass.
type step struct {
	input wire.Input
	wait  time.Duration
}

// Load reads a scenario, as YAML or JSON, and its playbook.
func Load(path string) (*Scenario, error) {
	data, diagnostics := playbook.ReadData(path)
	if err := diagnostics.Err(); err != nil {
		return nil, err
	}
	s := &Scenario{Path: path, Source: path}
	if err := s.decode(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if s.file.File != "" {
		if s.Source = s.file.File; !filepath.IsAbs(s.Source) {
			s.Source = filepath.Join(filepath.Dir(path), s.Source)
		}
		s.Playbook, diagnostics = playbook.Load(s.Source)
	} else {
		s.Playbook, diagnostics = playbook.Parse(path+"#playbook", []byte(s.file.Playbook))
	}
	if err := diagnostics.Err(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Scenario) decode(data lang.Value) error {
	dec := json.NewDecoder(bytes.NewReader(lang.AppendJSON(nil, data)))
	dec.DisallowUnknownFields()
	err := dec.Decode(&s.file)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q cannot be of type %s", strings.ToLower(wrong.Field), wrong.Value)
	}
	if err != nil {
		return fmt.Errorf("%s; a scenario has playbook or file, and env, slots, backend, tools, model, resolvers, access, inputs and expect", strings.TrimPrefix(err.Error(), "json: "))
	}
	if (s.file.Playbook == "") == (s.file.File == "") {
		return errors.New(`give either "playbook", the playbook's text, or "file", its path`)
	}
	for name := range s.file.Expect.All() {
		if !slices.Contains(expectations, name) {
			return fmt.Errorf("expect: unknown field %q; use %s", name, strings.Join(expectations, ", "))
		}
	}
	for i, raw := range s.file.Inputs {
		next, err := parseStep(raw)
		if err != nil {
			return fmt.Errorf("input %d: %w", i+1, err)
		}
		if next.input.ID == "" {
			next.input.ID = fmt.Sprintf("input-%d", i+1)
		}
		s.steps = append(s.steps, next)
	}
	return nil
}

func parseStep(raw json.RawMessage) (step, error) {
	var wait struct {
		Kind    string
		Seconds playbook.Seconds
	}
	if json.Unmarshal(raw, &wait) == nil && wait.Kind == "wait" {
		if wait.Seconds <= 0 || wait.Seconds > 1e9 {
			return step{}, errors.New(`a wait needs "seconds", above 0`)
		}
		return step{wait: wait.Seconds.Duration()}, nil
	}
	var fields *lang.Dict
	if wait.Kind == string(wire.KindApproval) && json.Unmarshal(raw, &fields) == nil {
		if _, named := fields.Get("name"); !named {
			raw = lang.AppendJSON(nil, fields.Set("name", waitingApproval))
		}
	}
	in, err := wire.ParseInput(raw)
	return step{input: in}, err
}

// Find returns the files among paths, and the scenarios in the folders among
// them. In a folder, a file with neither "inputs" nor "expect" is not one.
func Find(paths ...string) ([]string, error) {
	var found []string
	for _, root := range paths {
		err := filepath.WalkDir(root+trailingSlashIfFolder(root), func(path string, entry fs.DirEntry, err error) error {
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

// trailingSlashIfFolder makes a walk follow a link to a folder.
func trailingSlashIfFolder(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return string(filepath.Separator)
	}
	return ""
}

func looksLikeScenario(path string) bool {
	if !slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))) {
		return false
	}
	data, diagnostics := playbook.ReadData(path)
	_, hasInputs := lang.Lookup(data, "inputs")
	_, hasExpect := lang.Lookup(data, "expect")
	return hasInputs || hasExpect || diagnostics.Err() != nil // a broken file must not pass unseen
}
