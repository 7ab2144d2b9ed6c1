package worker

import (
	"context"
	"strings"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/offstage/offstage/client/wire"
)

// searchAttributes returns those of ours that the namespace has. Setting one
// that it lacks would stall a session. A query finds out with no more rights
// than a worker has anyway.
func (w *Worker) searchAttributes(ctx context.Context) []string {
	var have, lack []string
	for _, name := range wire.Attributes() {
		query := &workflowservice.ListWorkflowExecutionsRequest{PageSize: 1, Query: "WorkflowId = 'offstage' AND " + name + " = 'offstage'"}
		if _, err := w.client.ListWorkflow(ctx, query); err == nil {
			have = append(have, name)
		} else {
			lack = append(lack, name)
		}
	}
	if len(lack) > 0 {
		w.options.Logger.Info("Sessions will run without these search attributes; to filter on them, create each with "+
			"`temporal operator search-attribute create --type Keyword --name NAME` and restart the worker",
			"missing", strings.Join(lack, ", "))
	}
	return have
}
