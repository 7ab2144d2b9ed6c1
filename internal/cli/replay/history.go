package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
)

// maxFileBytes is Temporal's limit on a history, 50 MiB, with room for its JSON form.
const maxFileBytes = 256 << 20

// Read decodes one run's history, as the Temporal UI downloads it and as
// `temporal workflow show --output json` prints it.
func Read(r io.Reader) (*historypb.History, error) {
	limited := &io.LimitedReader{R: r, N: maxFileBytes}
	history, err := client.HistoryFromJSON(limited, client.HistoryJSONOptions{})
	switch {
	case limited.N == 0:
		return nil, fmt.Errorf("the history is over the limit of %d MiB", maxFileBytes>>20)
	case err != nil:
		return nil, fmt.Errorf(`not a Temporal history in JSON (in the UI, download it as "Encoded"): %w`, err)
	case started(history) == nil:
		return nil, errors.New(`not a Temporal history: it needs "events" that begin with WorkflowExecutionStarted`)
	}
	return history, nil
}

// Fetch downloads the runs that lead to a session's latest one, oldest first.
// What a reset discarded is not among them, nor is a run that retention has removed.
func Fetch(ctx context.Context, c client.Client, id string) ([]*historypb.History, error) {
	var runs []*historypb.History
	for runID := ""; runID != "" || runs == nil; {
		history, err := fetchRun(ctx, c, id, runID)
		if _, gone := errors.AsType[*serviceerror.NotFound](err); gone && runs != nil {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("download the history of %s: %w", id, err)
		}
		runs = append(runs, history)
		runID = started(history).GetContinuedExecutionRunId()
	}
	slices.Reverse(runs)
	return runs, nil
}

func fetchRun(ctx context.Context, c client.Client, id, runID string) (*historypb.History, error) {
	history := new(historypb.History)
	for events := c.GetWorkflowHistory(ctx, id, runID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if err != nil {
			return nil, err
		}
		history.Events = append(history.Events, event)
	}
	return history, nil
}

// started returns the first event's attributes, or nil if h is not a whole history.
func started(h *historypb.History) *historypb.WorkflowExecutionStartedEventAttributes {
	if len(h.GetEvents()) == 0 {
		return nil
	}
	return h.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
}
