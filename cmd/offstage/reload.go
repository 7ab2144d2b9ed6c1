package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/offstage/offstage/internal/cli/console"
	"github.com/offstage/offstage/internal/pause"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

// watchInterval is how often files are looked at. Looking by path sees a save
// however it is made: in place, by rename, through a link or from outside a container.
const watchInterval = 150 * time.Millisecond

// stamp tells one version of a playbook's files from another. A missing file is nil.
type stamp []os.FileInfo

func stampOf(paths []string) stamp {
	s := make(stamp, len(paths))
	for i, path := range paths {
		s[i], _ = os.Stat(path) // loading reports a missing file
	}
	return s
}

func (s stamp) equal(other stamp) bool {
	return slices.EqualFunc(s, other, func(a, b os.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
	})
}

// promptFiles lists the files that an agent file names. p is nil if it did not
// load, perhaps for want of one of them.
func promptFiles(path string, p *playbook.Playbook) []string {
	if p == nil {
		p, _ = playbook.LoadDraft(path)
	}
	if p == nil || p.Agents == nil {
		return nil
	}
	var paths []string
	for _, place := range p.Summary().Agents.Places {
		for _, file := range place.Prompts {
			paths = append(paths, playbook.PromptPath(path, file))
		}
	}
	return paths
}

// reloadOnSave gives w each new version of the files, and the console their mistakes, until ctx ends.
func (a *app) reloadOnSave(ctx context.Context, w *worker.Worker, files []file, shown *console.Files) {
	last := make([]stamp, len(files))
	for watching := true; watching; watching = pause.For(ctx, watchInterval) {
		for i := range files {
			f := &files[i]
			// A file must hold still for one interval, so that half a save is not loaded.
			now := stampOf(f.sources)
			if !now.equal(f.stamp) && now.equal(last[i]) {
				a.reload(w, f, shown)
			}
			last[i] = now
		}
	}
}

func (a *app) reload(w *worker.Worker, f *file, shown *console.Files) {
	err := a.loadToRun(f)
	if err == nil {
		err = w.Load(f.name, f.playbook)
	}
	if err != nil {
		shown.Refuse(f.name, f.diagnostics, err)
		a.complain(err)
		a.complain(fmt.Errorf("%s was not reloaded; new sessions get its last good version", f.name))
		return
	}
	shown.Put(f.forConsole(w))
	a.warnOfModel(w, f.name)
	a.printf("reloaded %s\n", f.name)
}
