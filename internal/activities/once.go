package activities

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"
	"go.temporal.io/sdk/activity"

	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/send"
)

const (
	// claimPatience is how long a write to a claim is retried while Temporal is away.
	claimPatience = time.Minute
	claimPoll     = 50 * time.Millisecond
	// lateOutcome is how long past its time a holder is given to record its outcome.
	lateOutcome = 500 * time.Millisecond
)

// sendOnce sends a call only if it wins the claim, and otherwise answers with
// what the winner recorded. An error means that this attempt sent nothing.
func (a *Activities) sendOnce(ctx context.Context, call tool.Call, g attempt.Grant) (tool.Result, error) {
	store, once, dispatch, firstRun := a.claims(ctx), call.Once, call.Dispatch, call.FirstRun
	id := claim.ID{FirstRun: firstRun, Name: once.Tool}
	if once.Undo {
		id.Name = claim.Undo(once.Tool)
	}
	// keyed makes the Idempotency-Key differ after an operator has lifted a claim.
	keyed := firstRun
	// refusal is an earlier attempt's 401, which only the replay may get past.
	var refusal *tool.Result

	for ; ; id.N++ {
		if refusal == nil || once.Replay {
			deadline := time.Now().Add(attempt.LeaseTime + call.Tool.Timeout.Duration())
			won, err := a.take(ctx, id, call, deadline)
			if err == nil && !won && call.Rejoins() {
				won, err = a.holds(ctx, id, dispatch)
			}
			if err != nil {
				return tool.Result{}, err
			}
			if won {
				return a.sendClaimed(ctx, id, call, keyed, claimGate(g.Lease, deadline))
			}
		}
		held, r, err := a.awaitOutcome(ctx, id, dispatch, g.InDoubt)
		switch {
		case err != nil:
			return tool.Result{}, err
		case held == nil && refusal != nil && !once.Replay:
			return *refusal, nil
		case held == nil:
			return tool.Result{}, fmt.Errorf("claim %s is taken but cannot be read", id)
		case held.Lifted:
			keyed, refusal = firstRun+"/"+strconv.Itoa(id.N), nil
		case r.Unsent, once.Again && !r.OK:
		case r.Status != 0 && r.Status == once.Refusal && !held.Holder.Replay:
			refusal = &r
		default:
			r.Final = true
			if r.OK && !once.Undo {
				if undone, err := a.undone(ctx, store, id); undone || err != nil {
					return tool.Undone(once.Tool), err
				}
			}
			return r, nil
		}
	}
}

// claimGate lets a request leave while its lease holds, and readers of its claim still wait for it.
func claimGate(lease *attempt.Lease, deadline time.Time) send.Gate {
	return func(ctx context.Context) error {
		if err := lease.Check(ctx); err != nil || !attempt.Passed(deadline) {
			return err
		}
		return attempt.ErrLapsed
	}
}

func (a *Activities) take(ctx context.Context, id claim.ID, call tool.Call, deadline time.Time) (won bool, err error) {
	info, token := activity.GetInfo(ctx), uuid.NewString()
	holder := claim.Holder{
		Session: info.WorkflowExecution.ID, Dispatch: call.Dispatch, Fingerprint: call.Fingerprint, Replay: call.Once.Replay,
		Deadline: deadline,
	}
	err = attempt.Persist(ctx, claimPatience, func(ctx context.Context) error {
		won, err = a.claims(ctx).Take(ctx, id, holder, info.TaskQueue, token)
		return err
	})
	return won, err
}

// holds reports whether an earlier attempt of this dispatch took the claim and left it open.
func (a *Activities) holds(ctx context.Context, id claim.ID, dispatch string) (bool, error) {
	held, err := a.claims(ctx).Read(ctx, id)
	return held != nil && held.Holder.Dispatch == dispatch && held.Outcome == nil && !held.Abandoned && !held.Lifted, err
}

// sendClaimed records what came of the call, even if its claim has been abandoned. One
// that lapsed is recorded as unsent, which lets the next attempt take another claim.
func (a *Activities) sendClaimed(ctx context.Context, id claim.ID, call tool.Call, keyed string, gate send.Gate) (tool.Result, error) {
	r, lapsed := a.write(ctx, call, keyed, gate)
	if lapsed != nil && call.Rejoins() {
		return r, lapsed // attempts at a task share a claim, and another may have started it
	}
	kept := r
	kept.SentAt = time.Now()
	outcome, err := json.Marshal(tool.NewOutput(a.Keys, kept))
	if err == nil {
		err = attempt.Persist(ctx, claimPatience, func(ctx context.Context) error { return a.claims(ctx).Record(ctx, id, outcome) })
	}
	if err != nil {
		activity.GetLogger(ctx).Error("The outcome of a run_once call was not recorded; after a reset it will read as unknown", "Error", err)
	}
	return r, lapsed
}

// awaitOutcome reads a claim, waiting while its holder may still be at work.
func (a *Activities) awaitOutcome(ctx context.Context, id claim.ID, dispatch string, inDoubt bool) (*claim.Claim, tool.Result, error) {
	store, began := a.claims(ctx), time.Now()
	for ; ; time.Sleep(claimPoll) {
		held, err := store.Read(ctx, id)
		if err != nil || held == nil {
			return nil, tool.Result{}, err
		}
		deadline := held.Holder.Deadline
		if held.Holder.Dispatch == dispatch && inDoubt {
			deadline = began // the holder is this activity's last attempt, which fell silent
		}
		if held.Outcome == nil && !held.Abandoned && !held.Lifted {
			if time.Since(deadline) < lateOutcome {
				continue
			}
			_ = store.Abandon(ctx, id) // only saves the next reader a wait
		}
		r, err := a.recorded(held)
		return held, r, err
	}
}

// recorded is the answer that a claim gives.
func (a *Activities) recorded(held *claim.Claim) (tool.Result, error) {
	r := tool.Unknown(attempt.ErrWorkerLost)
	if held.Outcome != nil {
		var out tool.Output
		err := json.Unmarshal(held.Outcome, &out)
		if err == nil {
			r, err = out.Open(a.Keys)
		}
		if err != nil {
			return tool.Result{}, fmt.Errorf("open a claim's outcome: %w", err)
		}
	}
	r.Recorded, r.Fingerprint, r.MS = true, held.Holder.Fingerprint, 0
	return r, nil
}

// standing returns the answer of a call's last claim, unless it has none or that was lifted.
func (a *Activities) standing(ctx context.Context, store claim.Store, firstRun, name string) (tool.Result, error) {
	last, err := store.Last(ctx, firstRun, name)
	if err != nil || last == nil || last.Lifted {
		return tool.Result{}, err
	}
	return a.recorded(last)
}

// undone reports whether the call that id claims has been, or may have been, taken back.
func (a *Activities) undone(ctx context.Context, store claim.Store, id claim.ID) (bool, error) {
	r, err := a.standing(ctx, store, id.FirstRun, claim.Undo(id.Name))
	return r.OK || r.Unknown, err
}
