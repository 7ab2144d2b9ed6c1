package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/cli/printer"
	"github.com/offstage/offstage/playbook"
)

// file is a playbook or an agent file that the command line names.
type file struct {
	name, path string
	// playbook is set once the file has been loaded.
	playbook *playbook.Playbook
	// sources are the files that loading last read, and stamp their versions then.
	sources []string
	stamp   stamp
	// diagnostics are what loading last found.
	diagnostics playbook.Diagnostics
}

// diagnosticsError holds mistakes that each begin with their own position.
type diagnosticsError struct{ error }

// parseFile reads FILE, NAME=FILE, or in place of FILE a folder that holds agents.yaml.
func parseFile(arg string) (file, error) {
	f := file{path: arg}
	if name, path, ok := strings.Cut(arg, "="); ok && !exists(arg) && !strings.ContainsAny(name, `/\`) {
		if name == "" || path == "" {
			return file{}, usagef("%q is not FILE or NAME=FILE", arg)
		}
		f = file{name: name, path: path}
	}
	if info, err := os.Stat(f.path); err == nil && info.IsDir() {
		folder := f.path
		if f.path = filepath.Join(folder, "agents.yml"); !exists(f.path) {
			f.path = filepath.Join(folder, "agents.yaml")
		}
		if !exists(f.path) {
			return file{}, fmt.Errorf("%s is a folder with no agents.yaml; name the playbook files in it", folder)
		}
	}
	if f.name == "" {
		f.name = playbook.Name(f.path)
	}
	return f, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// reader is playbook.Load or playbook.LoadDraft.
type reader func(path string) (*playbook.Playbook, playbook.Diagnostics)

// load reads f's playbook, and prints its warnings.
func (a *app) load(f *file, read reader) error {
	f.sources, f.stamp = []string{f.path}, stampOf([]string{f.path})
	p, diagnostics := read(f.path)
	f.diagnostics = diagnostics
	f.sources = append(f.sources, promptFiles(f.path, p)...)
	f.stamp = append(f.stamp, stampOf(f.sources[1:])...)
	if err := diagnostics.Err(); err != nil {
		return diagnosticsError{err}
	}
	for _, d := range diagnostics {
		fmt.Fprintln(a.stderr, printer.Escape(d.String()))
	}
	f.playbook = p
	return nil
}

// loadFile parses and loads one argument.
func (a *app) loadFile(arg string, read reader) (file, error) {
	f, err := parseFile(arg)
	if err == nil {
		err = a.load(&f, read)
	}
	return f, err
}

// loadToRun is load for a file that this process will run, and so must have the variables for.
func (a *app) loadToRun(f *file) error {
	if err := a.load(f, playbook.Load); err != nil {
		return err
	}
	if _, err := activities.ExpandEnv(f.playbook.Env, a.env.LookupEnv); err != nil {
		return diagnosticsError{fmt.Errorf("%s: %s", f.path, strings.ReplaceAll(err.Error(), "\n", "\n"+f.path+": "))}
	}
	return nil
}

// loadFiles loads the files for a worker, and reports the mistakes in all of them.
func (a *app) loadFiles(args []string) ([]file, error) {
	var files []file
	paths := map[string]string{}
	for _, arg := range args {
		f, err := parseFile(arg)
		if err != nil {
			return nil, err
		}
		if other, taken := paths[f.name]; taken {
			return nil, usagef("%s and %s are both named %q; give one as NAME=FILE", other, f.path, f.name)
		}
		files, paths[f.name] = append(files, f), f.path
	}
	var errs []error
	for i := range files {
		errs = append(errs, a.loadToRun(&files[i]))
	}
	return files, errors.Join(errs...)
}
