package claim

import (
	"context"
	"errors"
	"fmt"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
)

// noQueue is the task queue of a workflow that never runs and belongs to no session.
const noQueue = "offstage-none"

const publicKeys = "public-key"

func publicKeyAt(taskQueue string) string { return ID{FirstRun: publicKeys, Name: taskQueue}.String() }

// DiscardPublished is Discard for a task queue's public key.
func (s Store) DiscardPublished(ctx context.Context, taskQueue string) error {
	return s.discard(ctx, publicKeys, taskQueue)
}

// Publish leaves the public key of a task queue's workers for the clients that lack their key.
func (s Store) Publish(ctx context.Context, taskQueue string, key []byte) error {
	if err := s.replace(ctx, publicKeyAt(taskQueue), key, noQueue); err != nil {
		return fmt.Errorf("store the workers' public key: %w", err)
	}
	return nil
}

// Published returns the latest key that Publish left, or nil. Unlike a Store, it needs no namespace.
func Published(ctx context.Context, c client.Client, taskQueue string) (key []byte, _ error) {
	history := c.GetWorkflowHistory(ctx, publicKeyAt(taskQueue), "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	if !history.HasNext() {
		return nil, nil
	}
	first, err := history.Next()
	if _, none := errors.AsType[*serviceerror.NotFound](err); none {
		return nil, nil
	}
	if err == nil {
		err = converter.GetDefaultDataConverter().FromPayloads(first.GetWorkflowExecutionStartedEventAttributes().GetInput(), &key)
	}
	if err != nil {
		return nil, fmt.Errorf("read the workers' public key: %w", err)
	}
	return key, nil
}
