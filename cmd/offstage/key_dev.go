package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
)

// keyHolder is the worker that runs on dev's kept key. It names the cluster by
// the id in its database, since an address can pass to another server.
type keyHolder struct {
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace"`
	TaskQueue string `json:"task_queue"`
}

func holderPath(dir string) string { return filepath.Join(dir, "worker.json") }

func addDataFlag(set *pflag.FlagSet, into *string) {
	set.StringVar(into, "data", defaultDataDir, "`DIR` in which dev keeps its key")
}

// recordHolder notes in dir that c's worker has the key that is kept there.
func recordHolder(ctx context.Context, c *cluster, dir string) error {
	id, err := c.id(ctx)
	if err != nil {
		return err
	}
	data, _ := json.Marshal(keyHolder{id, c.namespace, c.taskQueue}) // text
	return os.WriteFile(holderPath(dir), data, 0o600)
}

// id is empty for a cluster that does not tell it, which dev's always does.
func (c *cluster) id(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	info, err := c.temporal.WorkflowService().GetClusterInfo(ctx, &workflowservice.GetClusterInfoRequest{})
	if err != nil && !is[*serviceerror.PermissionDenied](err) && !is[*serviceerror.Unimplemented](err) {
		return "", fmt.Errorf("ask the Temporal at %s for its id: %w", c.address, err)
	}
	return info.GetClusterId(), nil
}

// keyFor returns the key that the workers of a task queue have, or "" if that is
// not known: OFFSTAGE_KEY, else the key kept in dir if the worker is that dev's.
func (a *app) keyFor(ctx context.Context, c *cluster, taskQueue, dir string) (string, error) {
	if a.key() != "" {
		return a.key(), nil
	}
	data, err := os.ReadFile(holderPath(dir))
	if dir == "" || errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	var holder keyHolder
	if err == nil {
		err = json.Unmarshal(data, &holder)
	}
	if err != nil {
		return "", fmt.Errorf("read %s: %w", holderPath(dir), err)
	}
	id, err := c.id(ctx)
	if id == "" || holder != (keyHolder{id, c.namespace, taskQueue}) {
		return "", err
	}
	return keptKey(dir)
}
