package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/pause"
)

// keysInterval bounds how long a worker that came and went with another key can mislead clients.
const keysInterval = time.Minute

// keepKeysKnown runs makeKeysKnown now, and then at intervals until the worker is closed.
func (w *Worker) keepKeysKnown(namespace string) {
	store := claim.Store{Service: w.client.WorkflowService(), Namespace: namespace}
	ctx, cancel := context.WithCancel(context.Background())
	w.mu.Lock()
	w.leaveKeys = cancel
	w.mu.Unlock()
	once := func() {
		limited, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		if err := w.makeKeysKnown(limited, store); err != nil && ctx.Err() == nil {
			w.options.Logger.Error("What Temporal holds is not up to date with this worker's keys", "error", err)
		}
	}
	once()
	go func() {
		for pause.For(ctx, keysInterval) {
			once()
		}
	}()
}

// makeKeysKnown publishes the key for clients that have none, and lets each key open the salts of once_per values.
func (w *Worker) makeKeysKnown(ctx context.Context, store claim.Store) error {
	published, err := claim.Published(ctx, w.client, w.options.TaskQueue)
	if public := w.keys.Public(); err == nil && !bytes.Equal(published, public) {
		err = store.Publish(ctx, w.options.TaskQueue, public)
	}
	w.mu.Lock()
	books := maps.Clone(w.loaded)
	w.mu.Unlock()
	for name, p := range books {
		if !p.HasOncePer() {
			continue
		}
		if unsealed := store.ResealSalt(ctx, name, w.keys); unsealed != nil {
			err = errors.Join(err, fmt.Errorf("playbook %s: %w", name, unsealed))
		}
	}
	return err
}

// namespace is the client's, which it tells only by filling in a request.
func (w *Worker) namespace(ctx context.Context) string {
	req := &workflowservice.ListWorkflowExecutionsRequest{PageSize: 1, Query: "WorkflowId = 'offstage'"}
	_, _ = w.client.ListWorkflow(ctx, req) // it is filled in even if it is refused
	return req.GetNamespace()
}
