// Package client is what a voice loop imports: it starts sessions, sends them
// inputs, and reads their turns, state and speech view.
//
// Calls ride out a restart of Temporal or of the workers, retrying until their
// context ends, so give that context a deadline.
package client

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/google/uuid"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret/seal"
)

// Options configures a Client. The zero value is ready for use.
type Options struct {
	// TaskQueue is the workers'; "offstage" by default.
	TaskQueue string
	// Namespace must be that of the Temporal client; "default" by default. Only
	// Reset and CheckWebhookToken need it.
	Namespace string
	// Key is the workers' list of keys; empty means the value of OFFSTAGE_KEY. Inputs
	// are sealed without one too, but each then costs three more requests.
	Key string
}

// Client reaches the sessions of one task queue. It is safe for concurrent use.
type Client struct {
	temporal client.Client
	options  Options
	keys     *seal.Keys // nil without a key
}

// New returns a Client. Closing c remains the caller's job.
func New(c client.Client, o Options) (*Client, error) {
	keys, err := seal.ParseKeys(cmp.Or(o.Key, os.Getenv(seal.EnvVar)))
	if err != nil && !errors.Is(err, seal.ErrNoKey) {
		return nil, err
	}
	o.TaskQueue = cmp.Or(o.TaskQueue, wire.DefaultTaskQueue)
	o.Namespace = cmp.Or(o.Namespace, client.DefaultNamespace)
	return &Client{temporal: c, options: o, keys: keys}, nil
}

// Session returns a handle on a session. It does not check that there is one.
func (c *Client) Session(id string) *Session { return &Session{c: c, id: id} }

// Start starts a session of the named playbook, or joins the running one with
// that id, and returns its opening Turn. The id of an ended session gives ErrEnded.
func (c *Client) Start(ctx context.Context, id, playbook string, slots wire.Values) (wire.Turn, error) {
	return c.StartWith(ctx, id, wire.Start{Playbook: playbook, Slots: slots})
}

// StartWith is Start with what the host knows of the call, such as the caller's number.
// A session that is joined takes what it lacks, and lists the rest in the Turn's Ignored.
func (c *Client) StartWith(ctx context.Context, id string, start wire.Start) (wire.Turn, error) {
	arg, join, err := c.Session(id).startArguments(ctx, start)
	if err != nil {
		return wire.Turn{}, err
	}
	// A new update id, since Temporal answers an old one even for a closed session.
	updateID := uuid.NewString()
	var turn wire.Turn
	err = retry(ctx, func() error {
		handle, err := c.temporal.UpdateWithStartWorkflow(ctx, client.UpdateWithStartWorkflowOptions{
			StartWorkflowOperation: c.temporal.NewWithStartWorkflowOperation(client.StartWorkflowOptions{
				ID: id, TaskQueue: c.options.TaskQueue, WorkflowTaskTimeout: wire.TaskTimeout,
				WorkflowIDConflictPolicy: enumspb.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
				WorkflowIDReusePolicy:    enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
			}, wire.WorkflowType, arg),
			UpdateOptions: client.UpdateWorkflowOptions{
				UpdateID: updateID, UpdateName: wire.InputName, WaitForStage: client.WorkflowUpdateStageCompleted,
				Args: []any{join},
			},
		})
		if err != nil {
			return err
		}
		return handle.Get(ctx, &turn)
	})
	if err != nil {
		return turn, c.Session(id).explain(err)
	}
	return c.Session(id).openTurn(ctx, wire.OpeningID, turn)
}
