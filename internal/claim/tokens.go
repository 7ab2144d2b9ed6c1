package claim

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/visibility"
)

const (
	// refreshes takes the place of a first run id in the claims on a shared middleware's refresh.
	refreshes = "refresh"
	// forEver is the delay of a workflow that only holds its input, and so must never run or close.
	forEver = 100 * 365 * Rest
)

// Refresh names the claim on a credential's nth refresh.
func Refresh(credential string, n int) ID { return ID{FirstRun: refreshes, Name: credential, N: n} }

// Kept is what a credential's refreshes have come to. It is the input of a workflow
// that never runs, and which each refresh replaces in one write.
type Kept struct {
	// Next is the number of the claim that the next refresh must take.
	Next   int    `json:"next_claim"`
	Sealed []byte `json:"sealed"`
}

// TokensPrefix and a credential are the id of the workflow that holds its Kept.
const TokensPrefix = wire.ClaimIDPrefix + "tokens:"

func keptAt(credential string) *commonpb.WorkflowExecution {
	return &commonpb.WorkflowExecution{WorkflowId: TokensPrefix + credential}
}

// Kept returns the zero value before the first refresh.
func (s Store) Kept(ctx context.Context, credential string) (k Kept, _ error) {
	page, err := s.Service.GetWorkflowExecutionHistory(ctx, &workflowservice.GetWorkflowExecutionHistoryRequest{
		Namespace: s.Namespace, Execution: keptAt(credential), SkipArchival: true,
	})
	if _, none := errors.AsType[*serviceerror.NotFound](err); none {
		return k, nil
	}
	for _, event := range page.GetHistory().GetEvents() {
		if started := event.GetWorkflowExecutionStartedEventAttributes(); started != nil {
			err = converter.GetDefaultDataConverter().FromPayloads(started.GetInput(), &k)
		}
	}
	if err != nil {
		return k, fmt.Errorf("read the shared tokens: %w", err)
	}
	return k, nil
}

// Keep replaces what is kept. A server may take only one such write a second.
func (s Store) Keep(ctx context.Context, credential string, k Kept, taskQueue string) error {
	if err := s.replace(ctx, keptAt(credential).GetWorkflowId(), k, taskQueue); err != nil {
		return fmt.Errorf("store the shared tokens: %w", err)
	}
	return nil
}

// replace makes value the input of a workflow that never runs.
func (s Store) replace(ctx context.Context, workflowID string, value any, taskQueue string) error {
	req, err := s.delayedStart(workflowID, value, taskQueue, uuid.NewString(), forEver)
	if err != nil {
		return err
	}
	req.WorkflowIdConflictPolicy = enumspb.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING
	return visibility.StartUnlisted(ctx, s.Service, req)
}

// DiscardTokens is Discard for a credential.
func (s Store) DiscardTokens(ctx context.Context, credential string) error {
	_, err := s.Service.TerminateWorkflowExecution(ctx, &workflowservice.TerminateWorkflowExecutionRequest{
		Namespace: s.Namespace, WorkflowExecution: keptAt(credential), Reason: "its session was a test",
	})
	if _, none := errors.AsType[*serviceerror.NotFound](err); none {
		err = nil
	}
	return errors.Join(err, s.discard(ctx, refreshes, credential))
}
