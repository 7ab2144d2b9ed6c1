package visibility

import (
	"context"
	"sync"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc/codes"
)

// Division is the search attribute that keeps a workflow out of every list and count whose
// query does not name it, as Temporal does with its own schedules. It holds the workflow's type.
const Division = "TemporalNamespaceDivision"

// refused holds the namespaces that have refused this process the attribute.
var refused sync.Map

// TryUnlisted has start make a workflow with Division, or without it if the server
// does not allow that. A refusal comes before anything is written, and is met once.
func TryUnlisted(namespace string, start func(unlisted bool) error) error {
	_, known := refused.Load(namespace)
	err := start(!known)
	if code := serviceerror.ToStatus(err).Code(); known || code != codes.InvalidArgument && code != codes.PermissionDenied {
		return err
	}
	err = start(false)
	if code := serviceerror.ToStatus(err).Code(); code == codes.OK || code == codes.AlreadyExists {
		refused.Store(namespace, true)
	}
	return err
}

// StartUnlisted is TryUnlisted for a request.
func StartUnlisted(ctx context.Context, service workflowservice.WorkflowServiceClient, req *workflowservice.StartWorkflowExecutionRequest) error {
	return TryUnlisted(req.GetNamespace(), func(unlisted bool) error {
		if req.SearchAttributes = nil; unlisted {
			req.SearchAttributes = &commonpb.SearchAttributes{IndexedFields: map[string]*commonpb.Payload{Division: {
				Metadata: map[string][]byte{"encoding": []byte("json/plain"), "type": []byte("Keyword")},
				Data:     []byte(`"` + req.GetWorkflowType().GetName() + `"`),
			}}}
		}
		_, err := service.StartWorkflowExecution(ctx, req)
		return err
	})
}
