// Package visibility reads Temporal's lists of workflows, and keeps those that are not calls out of them.
package visibility

import (
	"context"
	"iter"
	"strings"

	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

var escapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// Quote makes text a value in a list filter.
func Quote(text string) string { return "'" + escapes.Replace(text) + "'" }

// List yields the runs that a filter picks. An error is the last thing that it yields.
func List(ctx context.Context, c client.Client, filter string) iter.Seq2[*workflowpb.WorkflowExecutionInfo, error] {
	return func(yield func(*workflowpb.WorkflowExecutionInfo, error) bool) {
		for req := (&workflowservice.ListWorkflowExecutionsRequest{Query: filter}); ; {
			page, err := c.ListWorkflow(ctx, req)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, run := range page.GetExecutions() {
				if !yield(run, nil) {
					return
				}
			}
			if req.NextPageToken = page.GetNextPageToken(); len(req.NextPageToken) == 0 {
				return
			}
		}
	}
}
