package claim_test

import (
	"context"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"

	"github.com/offstage/offstage/internal/claim"
)

// strictServer refuses any search attribute.
type strictServer struct {
	workflowservice.WorkflowServiceClient
	taken   map[string]bool
	refused int
}

func (s *strictServer) StartWorkflowExecution(
	_ context.Context, req *workflowservice.StartWorkflowExecutionRequest, _ ...grpc.CallOption,
) (*workflowservice.StartWorkflowExecutionResponse, error) {
	switch {
	case req.SearchAttributes != nil:
		s.refused++
		return nil, serviceerror.NewInvalidArgument("this attribute can't be set")
	case s.taken[req.WorkflowId]:
		return nil, serviceerror.NewWorkflowExecutionAlreadyStarted("taken", "", "")
	}
	s.taken[req.WorkflowId] = true
	return &workflowservice.StartWorkflowExecutionResponse{}, nil
}

func TestAClaimIsTakenOnAServerThatRefusesItsDivision(t *testing.T) {
	server := &strictServer{taken: map[string]bool{}}
	store := claim.Store{Service: server, Namespace: uuid.NewString()}
	for i, name := range []string{"charge", "charge", "refund"} {
		won, err := store.Take(t.Context(), claim.ID{FirstRun: "run", Name: name}, claim.Holder{}, "queue", uuid.NewString())
		require.NoError(t, err)
		require.Equal(t, i != 1, won)
	}
	require.Equal(t, 1, server.refused, "the refusal is remembered")
}
