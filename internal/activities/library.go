package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/offstage/offstage/internal/engine/snapshot"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/pause"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/playbook"
)

// Library holds the playbooks that new sessions may name.
type Library struct {
	Snapshots *snapshot.Cache
	LookupEnv tool.LookupEnv

	mu         sync.RWMutex
	books      map[string]loadable
	attributes []string
}

type loadable struct {
	snapshot snapshot.Snapshot
	env      []playbook.EnvVar
	tools    []*playbook.Tool
	// awaits, if set, says why there is no playbook yet.
	awaits string
}

// Add makes p the playbook that new sessions get for name.
func (l *Library) Add(name string, p *playbook.Playbook) error {
	if _, err := ExpandEnv(p.Env, l.LookupEnv); err != nil {
		return err
	}
	if err := checkPublicURL(p, l.LookupEnv); err != nil {
		return err
	}
	s, err := l.Snapshots.Take(p)
	if err != nil {
		return err
	}
	if _, err := l.Snapshots.Open(s); err != nil { // so that no caller waits for this
		return err
	}
	l.put(name, loadable{snapshot: s, env: p.Env, tools: p.Tools})
	return nil
}

// Expect tells new sessions why name has no playbook yet.
func (l *Library) Expect(name, why string) { l.put(name, loadable{awaits: why}) }

func (l *Library) put(name string, book loadable) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.books == nil {
		l.books = map[string]loadable{}
	}
	l.books[name] = book
}

// Names lists the playbooks in order.
func (l *Library) Names() []string {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return slices.Sorted(maps.Keys(l.books))
}

// SetAttributes tells new sessions which search attributes they may set.
func (l *Library) SetAttributes(names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.attributes = names
}

// ExpandEnv expands ${VAR} in a playbook's env, and reports every unset one.
func ExpandEnv(declared []playbook.EnvVar, lookup tool.LookupEnv) ([]playbook.EnvVar, error) {
	var errs []error
	env := slices.Clone(declared)
	for i, v := range env {
		var err error
		if env[i].Value, err = playbook.Expand(v.Value, lookup); err != nil {
			errs = append(errs, fmt.Errorf("env %s: %w", v.Name, err))
		}
	}
	return env, errors.Join(errs...)
}

// absentPause paces a session that is asking each worker in turn for its playbook.
const absentPause = 100 * time.Millisecond

// load is NameLoad.
func (a *Activities) load(ctx context.Context, name string) (Loaded, error) {
	l := a.Library
	l.mu.RLock()
	book, ok := l.books[name]
	attributes := l.attributes
	l.mu.RUnlock()
	if !ok || book.awaits != "" {
		if !activity.GetInfo(ctx).IsLocalActivity {
			pause.For(ctx, absentPause)
		}
		unknown := fmt.Sprintf("unknown playbook %.80q; the worker has: %s", name, strings.Join(l.Names(), ", "))
		return Loaded{Absent: true, Error: cmp.Or(book.awaits, unknown)}, nil
	}
	env, err := ExpandEnv(book.env, l.LookupEnv)
	if err != nil {
		return Loaded{Error: fmt.Sprintf("playbook %s: %v", name, err)}, nil
	}
	return Loaded{
		Snapshot: book.snapshot, Env: seal.Seal(a.Keys, env), Attributes: attributes,
		Plain: a.Plain, Quick: a.Dispatch.Quick(book.tools...),
	}, nil
}
