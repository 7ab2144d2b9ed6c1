package stored

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/pause"
	"github.com/offstage/offstage/internal/visibility"
)

// ErrNothingStored means that there is no run of a session with that id.
var ErrNothingStored = errors.New("no such session")

// Erased counts what Erase has removed.
type Erased struct {
	Runs   int `json:"runs"`
	Claims int `json:"claims"`
	// Kept counts the claims on once_per values, which stand without their answers.
	Kept int `json:"once_per_kept"`
}

// Erase deletes a session's runs, claims and tasks, and waits until Temporal no longer
// has them. The runs go last, so an Erase that is cut short can be repeated.
func (n Namespace) Erase(ctx context.Context, id string) (e Erased, _ error) {
	s, err := n.read(ctx, id, nil)
	if err == nil && len(s.runs) == 0 {
		return e, ErrNothingStored
	}
	if err == nil {
		// It must make no more runs or claims.
		if err = n.Client.TerminateWorkflow(ctx, id, s.runs[0], "the session is being erased"); err == nil {
			s, err = n.read(ctx, id, nil)
		} else if attempt.NotFound(err) {
			err = nil
		}
	}
	if err != nil {
		return e, err
	}
	claims, err := n.claims(ctx, s, &e)
	if err != nil {
		return e, err
	}
	runs, err := n.runsOf(ctx, append(s.tasks, wire.FailedCallIDPrefix+id))
	if err != nil {
		return e, err
	}
	for _, run := range slices.Backward(s.runs) {
		runs = append(runs, &commonpb.WorkflowExecution{WorkflowId: id, RunId: run})
	}
	if e.Runs, err = len(s.runs), n.delete(ctx, append(claims, runs...)); err != nil {
		return e, err
	}
	if claims, err = n.claims(ctx, s, &e); err != nil { // the list has had time to catch up
		return e, err
	}
	return e, n.delete(ctx, claims)
}

// claims returns the runs of a session's claims, once those on once_per values have been replaced.
func (n Namespace) claims(ctx context.Context, s session, e *Erased) ([]*commonpb.WorkflowExecution, error) {
	store := claim.Store{Service: n.Client.WorkflowService(), Namespace: n.Name}
	var own, replaced []*commonpb.WorkflowExecution
	for _, firstRun := range s.firstRuns {
		found, err := n.find(ctx, "WorkflowId STARTS_WITH "+visibility.Quote(claim.Prefix(firstRun)))
		if err != nil {
			return nil, err
		}
		own = append(own, found...)
		for _, run := range found {
			id := claim.ParseID(run.GetWorkflowId())
			c, err := store.Read(ctx, id)
			if err != nil {
				return nil, err
			}
			if c == nil || c.Holder.Per == "" {
				continue
			}
			namespace, err := store.Service.DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: n.Name})
			if err != nil {
				return nil, fmt.Errorf("read the namespace's retention: %w", err)
			}
			emptied, err := store.Empty(ctx, firstRun, id.Name, c.Holder.Per, namespace.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration())
			if err != nil {
				return nil, fmt.Errorf("empty the claim on a once_per value of %s: %w", id.Name, err)
			}
			replaced = append(replaced, emptied...)
		}
	}
	e.Claims, e.Kept = e.Claims+len(own), e.Kept+len(replaced)
	return append(replaced, own...), nil
}

// runsOf returns every run of the workflows with these ids.
func (n Namespace) runsOf(ctx context.Context, ids []string) (runs []*commonpb.WorkflowExecution, _ error) {
	for _, id := range ids {
		latest, err := n.Client.DescribeWorkflowExecution(ctx, id, "")
		if attempt.NotFound(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("describe %s: %w", id, err)
		}
		earlier, err := n.find(ctx, "WorkflowId = "+visibility.Quote(id))
		if err != nil {
			return nil, err
		}
		runs = append(append(runs, earlier...), latest.GetWorkflowExecutionInfo().GetExecution())
	}
	return runs, nil
}

// find lists the runs that a filter picks and that still exist, whether or not they are unlisted.
func (n Namespace) find(ctx context.Context, filter string) (runs []*commonpb.WorkflowExecution, _ error) {
	for _, filter := range []string{filter, filter + " AND " + visibility.Division + " IS NOT NULL"} {
		for run, err := range visibility.List(ctx, n.Client, filter) {
			if _, refused := errors.AsType[*serviceerror.InvalidArgument](err); refused && strings.Contains(filter, visibility.Division) {
				break // such a server has no unlisted workflows of ours
			}
			if err != nil {
				return nil, fmt.Errorf("list %s: %w", filter, err)
			}
			if exists, err := n.exists(ctx, run.GetExecution()); err != nil {
				return nil, err
			} else if exists {
				runs = append(runs, run.GetExecution())
			}
		}
	}
	return runs, nil
}

func (n Namespace) exists(ctx context.Context, run *commonpb.WorkflowExecution) (bool, error) {
	_, err := n.Client.DescribeWorkflowExecution(ctx, run.GetWorkflowId(), run.GetRunId())
	if attempt.NotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// delete asks for each deletion, which Temporal carries out later, and waits for them all.
func (n Namespace) delete(ctx context.Context, runs []*commonpb.WorkflowExecution) error {
	for _, run := range runs {
		_, err := n.Client.WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{Namespace: n.Name, WorkflowExecution: run})
		if err != nil && !attempt.NotFound(err) {
			return fmt.Errorf("delete %s: %w", run.GetWorkflowId(), err)
		}
	}
	for _, run := range runs {
		for wait := 10 * time.Millisecond; ; wait = min(2*wait, time.Second) {
			exists, err := n.exists(ctx, run)
			if err != nil {
				return fmt.Errorf("wait for Temporal to delete %s: %w", run.GetWorkflowId(), err)
			}
			if !exists {
				break
			}
			pause.For(ctx, wait) // if ctx has ended, the next look says so
		}
	}
	return nil
}
