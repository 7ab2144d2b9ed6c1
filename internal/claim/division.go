package claim

import (
	"context"
	"sync"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc/codes"
)

// division keeps a claim out of every list and count whose query does not name
// this attribute, as Temporal does with its own schedules.
func division() *commonpb.SearchAttributes {
	return &commonpb.SearchAttributes{IndexedFields: map[string]*commonpb.Payload{"TemporalNamespaceDivision": {
		Metadata: map[string][]byte{"encoding": []byte("json/plain"), "type": []byte("Keyword")},
		Data:     []byte(`"` + WorkflowType + `"`),
	}}}
}

// undivided holds the namespaces that have refused this process the attribute.
var undivided sync.Map

// start starts a claim's workflow, out of the default list if the server allows.
// A refusal comes before anything is written, and is met once.
func (s Store) start(ctx context.Context, req *workflowservice.StartWorkflowExecutionRequest) error {
	if _, refused := undivided.Load(s.Namespace); !refused {
		req.SearchAttributes = division()
	}
	_, err := s.Service.StartWorkflowExecution(ctx, req)
	if req.SearchAttributes == nil || !isRefusal(err) {
		return err
	}
	req.SearchAttributes = nil
	_, err = s.Service.StartWorkflowExecution(ctx, req)
	if code := serviceerror.ToStatus(err).Code(); code == codes.OK || code == codes.AlreadyExists {
		undivided.Store(s.Namespace, true)
	}
	return err
}

func isRefusal(err error) bool {
	code := serviceerror.ToStatus(err).Code()
	return code == codes.InvalidArgument || code == codes.PermissionDenied
}
