package claim

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/visibility"
)

// noSession is the Session of an erased claim's Holder. No workflow has that id.
const noSession = wire.ClaimIDPrefix + "erased"

// Remains is what a claim on a once_per value keeps of a session that has been erased.
type Remains struct {
	// Outcome has the call's status, and none of its answer.
	Outcome json.RawMessage `json:"outcome,omitempty"`
	Lifted  bool            `json:"lifted,omitempty"`
	// Replaces is the run of the claim that had more.
	Replaces string `json:"replaces"`
}

// Empty replaces a session's claims on a once_per value with ones that hold no answer, and
// that stand for as long as keep. There is no moment at which the value is free. It returns
// the runs that it has replaced, for deleting. name is the tool's.
func (s Store) Empty(ctx context.Context, firstRun, name, per string, keep time.Duration) (replaced []*commonpb.WorkflowExecution, _ error) {
	claims, err := s.chain(ctx, Shared(per))
	if err != nil {
		return nil, err
	}
	undone, err := s.undone(ctx, firstRun, name, per)
	if err != nil {
		return nil, err
	}
	for _, c := range claims {
		h := c.Holder
		if h.FirstRun != firstRun {
			continue
		}
		if h.Remains == nil {
			h.Session, h.Remains = noSession, &Remains{Outcome: c.status(undone), Lifted: c.Lifted, Replaces: c.run}
			req, err := s.request(c.ID, h, c.taskQueue, uuid.NewString(), keep)
			if err != nil {
				return nil, err
			}
			req.WorkflowIdConflictPolicy = enumspb.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING
			if err := visibility.StartUnlisted(ctx, s.Service, req); err != nil {
				return nil, err
			}
		}
		replaced = append(replaced, &commonpb.WorkflowExecution{WorkflowId: c.ID.String(), RunId: h.Remains.Replaces})
	}
	return replaced, nil
}

// status is the part of an Outcome that is in the clear.
func (c *Claim) status(undone bool) json.RawMessage {
	var outcome struct {
		Result json.RawMessage `json:"result"`
	}
	if json.Unmarshal(c.Outcome, &outcome) != nil {
		return nil
	}
	if undone && c.ending().OK {
		outcome.Result = json.RawMessage(`{"error": "it was undone, and a run_once tool is not sent again"}`)
	}
	status, _ := json.Marshal(outcome) // it came from JSON
	return status
}
