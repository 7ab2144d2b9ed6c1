// Package stored finds all that Temporal holds of a session. It needs no worker.
package stored

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/proxy"
	"go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/codec"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/visibility"
)

// Namespace is where sessions are stored.
type Namespace struct {
	Client client.Client
	Name   string
}

// session is what a session's histories say of it.
type session struct {
	// runs has the latest first.
	runs, firstRuns []string
	// tasks are the workflow ids that its calls would have had, had each been to a task queue.
	tasks []string
}

func addNew(list []string, items ...string) []string {
	for _, item := range items {
		if item != "" && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// read goes through every run of a session, those that a reset has replaced too. Lists lag,
// so it also follows the runs that each history names. visit may be nil.
func (n Namespace) read(ctx context.Context, id string, visit func(*historypb.HistoryEvent) error) (s session, _ error) {
	latest, err := n.Client.DescribeWorkflowExecution(ctx, id, "")
	if err != nil && !attempt.NotFound(err) {
		return s, fmt.Errorf("describe the session: %w", err)
	}
	candidates := addNew(nil, latest.GetWorkflowExecutionInfo().GetExecution().GetRunId())
	for run, err := range visibility.List(ctx, n.Client, "WorkflowId = "+visibility.Quote(id)) {
		if err != nil {
			return s, fmt.Errorf("list the session's runs: %w", err)
		}
		candidates = addNew(candidates, run.GetExecution().GetRunId())
	}
	for i := 0; i < len(candidates); i++ {
		for history := n.Client.GetWorkflowHistory(ctx, id, candidates[i], false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); history.HasNext(); {
			event, err := history.Next()
			started := event.GetWorkflowExecutionStartedEventAttributes()
			if attempt.NotFound(err) || started != nil && started.GetWorkflowType().GetName() != wire.WorkflowType {
				break
			}
			if err == nil && visit != nil {
				err = visit(event)
			}
			if err != nil {
				return s, fmt.Errorf("read run %s: %w", candidates[i], err)
			}
			s.runs, s.firstRuns = addNew(s.runs, candidates[i]), addNew(s.firstRuns, started.GetFirstExecutionRunId())
			candidates = addNew(candidates, started.GetContinuedExecutionRunId(), event.GetWorkflowTaskFailedEventAttributes().GetBaseRunId(),
				event.GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId())
			s.noteCall(event.GetActivityTaskScheduledEventAttributes().GetInput())
		}
	}
	return s, nil
}

func (s *session) noteCall(input *commonpb.Payloads) {
	for _, payload := range input.GetPayloads() {
		var in tool.Input
		if json.Unmarshal(payload.GetData(), &in) == nil && in.FirstRun != "" && in.Request.Method == "" {
			s.tasks = addNew(s.tasks, wire.TaskIDPrefix+in.Dispatch())
		}
	}
}

// NeedsOldKey reports whether any run of a session holds a value that the first of keys did not seal.
func (n Namespace) NeedsOldKey(ctx context.Context, id string, keys *seal.Keys) (needs bool, err error) {
	check := func(data []byte) {
		needs = needs || slices.ContainsFunc(codec.Sealed(data), func(box []byte) bool { return !keys.SealedByFirst(box) })
	}
	_, err = n.read(ctx, id, func(event *historypb.HistoryEvent) error {
		check([]byte(event.GetWorkflowTaskFailedEventAttributes().GetFailure().GetMessage())) // a reset's orders
		return proxy.VisitPayloads(ctx, event, proxy.VisitPayloadsOptions{
			Visitor: func(_ *proxy.VisitPayloadsContext, payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
				for _, p := range payloads {
					check(p.GetData())
				}
				return payloads, nil
			},
		})
	})
	return needs, err
}

// TokensWithOldKey lists the workflows that keep a shared middleware's tokens under a key other than the first.
func (n Namespace) TokensWithOldKey(ctx context.Context, keys *seal.Keys) (ids []string, _ error) {
	runs, err := n.find(ctx, "ExecutionStatus = 'Running' AND WorkflowId STARTS_WITH "+visibility.Quote(claim.TokensPrefix))
	store := claim.Store{Service: n.Client.WorkflowService(), Namespace: n.Name}
	for _, run := range runs {
		kept, err := store.Kept(ctx, strings.TrimPrefix(run.GetWorkflowId(), claim.TokensPrefix))
		if err != nil {
			return nil, err
		}
		if len(kept.Sealed) > 0 && !keys.SealedByFirst(kept.Sealed) {
			ids = addNew(ids, run.GetWorkflowId())
		}
	}
	return ids, err
}
