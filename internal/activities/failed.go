package activities

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/google/uuid"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	sdkpb "go.temporal.io/api/sdk/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/visibility"
)

// Temporal goes on listing a Failed run that a reset has replaced, so no filter on sessions
// gives those that need attention. Each has an open workflow of type wire.FailedCallType instead.
const (
	NameListFailed  = "offstage.ListAsFailed"
	NameStillFailed = "offstage.StillFailed"
	// FailedCallRest is how long that workflow first waits to ask after its session.
	FailedCallRest = 5 * time.Minute
)

// listFailed is NameListFailed. why is stored in the clear.
func (a *Activities) listFailed(ctx context.Context, why string) error {
	info := activity.GetInfo(ctx)
	text := func(s string) *commonpb.Payload {
		payload, _ := converter.GetDefaultDataConverter().ToPayload(s) // text always encodes
		return payload
	}
	session := info.WorkflowExecution
	page := fmt.Sprintf("/namespaces/%s/workflows/%s/%s", url.PathEscape(info.Namespace), url.PathEscape(session.ID), session.RunID)
	return visibility.StartUnlisted(ctx, a.Client.WorkflowService(), &workflowservice.StartWorkflowExecutionRequest{
		Namespace: info.Namespace, WorkflowId: wire.FailedCallIDPrefix + session.ID, RequestId: uuid.NewString(),
		WorkflowType:             &commonpb.WorkflowType{Name: wire.FailedCallType},
		TaskQueue:                &taskqueuepb.TaskQueue{Name: info.TaskQueue, Kind: enumspb.TASK_QUEUE_KIND_NORMAL},
		Input:                    &commonpb.Payloads{Payloads: []*commonpb.Payload{text(session.ID)}},
		WorkflowIdConflictPolicy: enumspb.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING,
		WorkflowStartDelay:       durationpb.New(FailedCallRest),
		UserMetadata:             &sdkpb.UserMetadata{Details: text(fmt.Sprintf("[Open the call](<%s>): %s", page, why))},
		Links: []*commonpb.Link{{Variant: &commonpb.Link_WorkflowEvent_{WorkflowEvent: &commonpb.Link_WorkflowEvent{
			Namespace: info.Namespace, WorkflowId: session.ID, RunId: session.RunID,
			Reference: &commonpb.Link_WorkflowEvent_EventRef{EventRef: &commonpb.Link_WorkflowEvent_EventReference{
				EventId: 1, EventType: enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED,
			}},
		}}}},
	})
}

// unlistFailed takes a session off that list, if it is on it.
func (a *Activities) unlistFailed(ctx context.Context, session string) error {
	if err := a.Client.TerminateWorkflow(ctx, wire.FailedCallIDPrefix+session, "", "the call was reset"); err != nil && !attempt.NotFound(err) {
		return fmt.Errorf("take the call off the failed list: %w", err)
	}
	return nil
}

// stillFailed is NameStillFailed.
func (a *Activities) stillFailed(ctx context.Context, session string) (bool, error) {
	run, err := a.Client.DescribeWorkflowExecution(ctx, session, "")
	if attempt.NotFound(err) {
		return false, nil
	}
	return run.GetWorkflowExecutionInfo().GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_FAILED, err
}
