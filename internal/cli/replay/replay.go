// Package replay runs a session's recorded history through this build, and
// gives back the call. It needs no playbook file, and calls no tool or model.
package replay

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/skip"
	"github.com/offstage/offstage/internal/engine/snapshot"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/workflows"
)

// ErrDiverged means that this build does not do what the history records.
var ErrDiverged = errors.New("this build does not reproduce the history")

// Call is what a session's history holds. Secrets in it read "***".
type Call struct {
	Playbook string `json:"playbook"`
	Runs     int    `json:"runs"`
	// Partial means that the call began in a run earlier than those given.
	Partial bool   `json:"partial"`
	Turns   []Turn `json:"turns"`
	// Status is the last run's, such as "Running", "Completed" or "Failed".
	Status string `json:"status"`
	// Failure is the message that a failed session closed with.
	Failure string `json:"failure,omitempty"`
}

// Turn is one step of a Call.
type Turn struct {
	// Input is zero where time alone moved the session.
	Input  wire.Input   `json:"input,omitzero"`
	Turn   wire.Turn    `json:"turn"`
	Events []wire.Event `json:"events"`
	// Reset marks the first turn to finish after the session was reset.
	Reset bool `json:"reset,omitempty"`

	// given is set only for a Recording.
	given Given
}

// Run replays the runs of one session, oldest first. Without the key that they
// were sealed under, the error is seal.ErrWrongKey. With any error, the Call
// holds the turns that came before it.
func Run(keys *seal.Keys, runs ...*historypb.History) (Call, error) { return run(keys, nil, runs) }

// run is Run with a witness, unless that is nil.
func run(keys *seal.Keys, w *witness, runs []*historypb.History) (Call, error) {
	call := Call{Runs: len(runs), Turns: []Turn{}}
	snapshots := snapshot.NewCache(keys)
	for i, history := range runs {
		if i == 0 {
			call.Partial = started(history).GetContinuedExecutionRunId() != ""
		}
		if err := call.replay(keys, snapshots, w, history); err != nil {
			return call, err
		}
	}
	return call, nil
}

func (c *Call) replay(keys *seal.Keys, snapshots *snapshot.Cache, w *witness, history *historypb.History) error {
	start := started(history)
	if name := start.GetWorkflowType().GetName(); name != wire.WorkflowType {
		return fmt.Errorf("the history is of a %.80q workflow, not of a session", name)
	}
	events := history.GetEvents()
	c.Status, c.Failure = closing(events[len(events)-1])
	if !slices.ContainsFunc(events, func(e *historypb.HistoryEvent) bool { return e.GetWorkflowTaskCompletedEventAttributes() != nil }) {
		return nil // no worker has taken this run up
	}

	var maskErr error
	resets := resetEvents(history)
	// A run that goes back to its start tells the turns from first to cut again.
	first, cut := len(c.Turns), -1
	flows := &workflows.Workflows{Keys: keys, Snapshots: snapshots, OnTurn: func(s workflows.Finished) {
		turn := Turn{Turn: s.Turn, Events: append([]wire.Event{}, s.Events...)}
		if w != nil {
			turn.given = w.took(s)
		}
		for len(resets) > 0 && resets[0] < int64(s.Info.GetCurrentHistoryLength()) {
			turn.Reset, resets = true, resets[1:]
		}
		if s.Restarted {
			c.Turns, cut, turn.Reset = c.Turns[:first], len(c.Turns), false
		}
		if turn.Reset = turn.Reset || len(c.Turns) == cut; s.Concludes && len(c.Turns) > first {
			last := &c.Turns[len(c.Turns)-1]
			last.Events, last.Reset, cut = append(last.Events, turn.Events...), last.Reset || len(c.Turns) <= cut, -1
			return
		}
		var err error
		turn.Input = s.Input
		c.Turns, err = AppendMasked(c.Turns, turn, s.Secrets())
		c.Playbook, maskErr = s.Playbook, errors.Join(maskErr, err)
	}}
	if w != nil {
		w.nextRun()
		flows.Witness = w
	}
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{
		DisableDeadlockDetection: true, Interceptors: []interceptor.WorkerInterceptor{&skip.Interceptor{Keys: keys}},
	})
	if err != nil {
		return err
	}
	flows.Register(replayer)
	err = replayer.ReplayWorkflowHistoryWithOptions(slog.New(slog.DiscardHandler), history, worker.ReplayWorkflowHistoryOptions{
		OriginalExecution: workflow.Execution{ID: start.GetWorkflowId()},
	})
	if err != nil {
		return explain(err)
	}
	return maskErr
}

// explain restores the cause of a failed replay, which the SDK gives only as text.
func explain(err error) error {
	if _, detail, ok := strings.Cut(err.Error(), seal.ErrWrongKey.Error()+": "); ok {
		return fmt.Errorf("%w: %s", seal.ErrWrongKey, detail)
	}
	return fmt.Errorf("%w: %.400s", ErrDiverged, err.Error())
}

// resetEvents lists the ids of the events at which a reset cut the history.
func resetEvents(history *historypb.History) []int64 {
	var ids []int64
	for _, event := range history.GetEvents() {
		if event.GetWorkflowTaskFailedEventAttributes().GetCause() == enumspb.WORKFLOW_TASK_FAILED_CAUSE_RESET_WORKFLOW {
			ids = append(ids, event.GetEventId())
		}
	}
	return ids
}

// closing reads a run's status from its last event.
func closing(last *historypb.HistoryEvent) (status, failure string) {
	status = enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING.String()
	if last.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED {
		failure = last.GetWorkflowExecutionFailedEventAttributes().GetFailure().GetMessage()
	}
	// A closing event is named for the status that it leaves.
	if name, ok := strings.CutPrefix(last.GetEventType().String(), "WorkflowExecution"); ok {
		if _, err := enumspb.WorkflowExecutionStatusFromString(name); err == nil {
			status = name
		}
	}
	return status, failure
}
