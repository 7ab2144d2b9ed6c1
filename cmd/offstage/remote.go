package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/codec"
	"github.com/offstage/offstage/internal/pause"
	"github.com/offstage/offstage/internal/secret/seal"
)

const (
	// A session answers queries at once, even during a slow tool. One that does
	// not within probeTimeout, which covers a failover, has no worker that can run it.
	probeInterval = time.Second
	probeTimeout  = 7 * time.Second
)

// sessionFlags are those of a command that asks a worker about a session.
type sessionFlags struct {
	*connectFlags
	timeout time.Duration
}

func addSessionFlags(set *pflag.FlagSet) *sessionFlags {
	f := &sessionFlags{connectFlags: addConnectFlags(set)}
	set.DurationVar(&f.timeout, "timeout", 5*time.Minute, "how long to wait for an answer")
	return f
}

// remote is the sessions of a cluster. Its client waits patiently for a worker,
// as a voice loop should; a person at a terminal would rather be told.
type remote struct {
	*cluster
	client *client.Client
	// keys are those of the task queue's workers, or nil if they are not known.
	keys *seal.Keys
}

// withSessions runs use while connected.
func (a *app) withSessions(ctx context.Context, f *connectFlags, use func(remote) error) error {
	c, err := a.connect(ctx, f)
	if err != nil {
		return err
	}
	defer a.disconnect(c)
	r, err := a.remote(ctx, c, c.taskQueue, f.dataDir)
	if err != nil {
		return err
	}
	return use(r)
}

// remote seals for the workers of a task queue, if their key is known.
func (a *app) remote(ctx context.Context, c *cluster, taskQueue, dataDir string) (remote, error) {
	key, err := a.keyFor(ctx, c, taskQueue, dataDir)
	if err != nil {
		return remote{}, err
	}
	return c.withKey(key)
}

func (c *cluster) withKey(key string) (remote, error) {
	sessions, err := c.sessions(key)
	keys, _ := seal.ParseKeys(key) // err reports a bad one
	return remote{c, sessions, keys}, err
}

func (r remote) viewer() codec.Viewer {
	return codec.Viewer{Keys: r.keys, Temporal: r.temporal, Own: r.codec}
}

// withSession runs use on a session that exists, for as long as a worker answers for it.
func (a *app) withSession(ctx context.Context, f *sessionFlags, id string, use func(context.Context, *client.Session, client.Info) error) error {
	return a.withRemoteSession(ctx, f, id, func(ctx context.Context, r remote, info client.Info) error {
		return use(ctx, r.client.Session(id), info)
	})
}

func (a *app) withRemoteSession(ctx context.Context, f *sessionFlags, id string, use func(context.Context, remote, client.Info) error) error {
	return a.withSessions(ctx, f.connectFlags, func(r remote) error {
		info, err := r.attend(ctx, id)
		if err == nil && info.TaskQueue != r.taskQueue {
			r, err = a.remote(ctx, r.cluster, info.TaskQueue, f.dataDir)
		}
		if err != nil {
			return err
		}
		return r.watch(ctx, id, f.timeout, func(ctx context.Context) error { return use(ctx, r, info) })
	})
}

// describe needs no worker.
func (r remote) describe(ctx context.Context, id string) (client.Info, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	info, err := r.client.Session(id).Describe(ctx)
	if errors.Is(err, client.ErrNotFound) {
		err = r.noSession(id)
	}
	return info, err
}

func (r remote) noSession(id string) error {
	return fmt.Errorf("no session %q in namespace %q; `offstage session list` shows those there are", id, r.namespace)
}

// attend describes a session, and checks that its task queue has a worker.
func (r remote) attend(ctx context.Context, id string) (client.Info, error) {
	info, err := r.describe(ctx, id)
	if err != nil {
		return info, err
	}
	return info, r.calls().RequireWorker(ctx, info.TaskQueue)
}

// watch runs work, and cuts it short at the timeout or when the session stops answering.
func (r remote) watch(ctx context.Context, id string, timeout time.Duration, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("session %s: no answer within --timeout %v", id, timeout)) })
	defer timer.Stop()
	go func() {
		for pause.For(ctx, probeInterval) {
			if err := r.probe(ctx, id); err != nil {
				cancel(err)
			}
		}
	}()
	err := work(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// probe returns nil as soon as some worker answers for the session.
func (r remote) probe(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	why := fmt.Errorf("session %s: no worker answers for it; check that one is running, and its log for a wrong OFFSTAGE_KEY", id)
	for ; ctx.Err() == nil; pause.For(ctx, probeInterval) {
		_, err := r.client.Session(id).Turn(ctx, wire.OpeningID)
		if err == nil {
			return nil
		}
		if !errors.Is(err, context.DeadlineExceeded) {
			why = err
		}
	}
	return why
}
