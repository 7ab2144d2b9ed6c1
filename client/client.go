// Package client is what a voice loop imports: it starts sessions, sends them
// inputs, and reads their turns, state and speech view.
//
// Calls ride out a restart of Temporal or of the workers, retrying until their
// context ends, so give that context a deadline.
package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/google/uuid"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/internal/secret/seal"
)

// Options configures a Client. The zero value is ready for use.
type Options struct {
	// TaskQueue is the workers'; "offstage" by default.
	TaskQueue string
	// Namespace must be that of the Temporal client; "default" by default. Only
	// Reset and CheckWebhookToken need it.
	Namespace string
	// Key is the workers' list of keys; empty means the value of OFFSTAGE_KEY. With
	// one, the secret-shaped fields of an input are sealed before Temporal stores it.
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
	arg, err := c.startArgument(id, start)
	if err != nil {
		return wire.Turn{}, err
	}
	join, err := c.prepare(start.Input())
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
	return turn, c.Session(id).explain(err)
}

func (c *Client) startArgument(id string, arg wire.Start) (wire.Start, error) {
	if err := wire.CheckSessionID(id); err != nil {
		return wire.Start{}, fmt.Errorf("%w: %w", ErrBadInput, err)
	}
	data, err := json.Marshal(arg)
	if err == nil {
		_, err = wire.ParseStart(data)
	}
	if err == nil {
		arg.Slots, arg.Sealed, err = sealed(c.keys, arg.Slots)
	}
	if err == nil {
		var box []byte
		arg.Session, box, err = sealed(c.keys, arg.Session)
		arg.Session.Sealed = box
	}
	if err != nil {
		return arg, fmt.Errorf("%w: %w", ErrBadInput, err)
	}
	return arg, nil
}

// prepare checks an input, gives it an id if it has none, and seals its secrets.
func (c *Client) prepare(in wire.Input) (wire.Input, error) {
	if in.ID == "" {
		in.ID = uuid.NewString()
	}
	data, err := json.Marshal(in)
	if err == nil {
		_, err = wire.ParseInput(data)
	}
	out := in
	if err == nil && len(in.Sealed) == 0 {
		var box []byte
		out, box, err = sealed(c.keys, in)
		out.ID, out.Kind, out.Sealed = in.ID, in.Kind, box
	}
	if err != nil {
		return in, fmt.Errorf("%w: %w", ErrBadInput, err)
	}
	return out, nil
}

// sealed returns v masked and the real v sealed, if there is a key and v holds secrets.
func sealed[T any](keys *seal.Keys, v T) (T, []byte, error) {
	if keys == nil {
		return v, nil, nil
	}
	masked, changed, err := secret.MaskJSON(v)
	if err != nil || !changed {
		return v, nil, err
	}
	return masked, seal.Seal(keys, v), nil
}
