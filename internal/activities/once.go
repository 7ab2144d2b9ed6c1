package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"
	"go.temporal.io/sdk/activity"

	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret/seal"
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
	id, err := a.firstClaim(ctx, call)
	if err != nil {
		return tool.Result{}, err
	}
	// keyed makes the Idempotency-Key differ after an operator has lifted a claim.
	keyed := firstRun
	// refusal is an earlier attempt's 401, which only the replay may get past.
	// refused is the backend's, of this same request, in a history that a reset has lost.
	var refusal, refused *tool.Result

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
		if held != nil && held.Holder.Per != "" && r.Fingerprint == once.Request {
			r.Fingerprint = call.Fingerprint
		}
		r.Elsewhere = held != nil && cmp.Or(held.Holder.FirstRun, firstRun) != firstRun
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
		case r.Refused && held.Holder.Dispatch == dispatch:
			return r, nil // an earlier attempt got it, and whether to retry is the playbook's to say
		case r.Refused, r.Elsewhere && once.Expired(r):
			if refusal = nil; !r.Elsewhere && r.Fingerprint == call.Fingerprint {
				refused = &r
			}
		case once.Expired(r) && !held.Holder.Replay:
			refusal = &r
		case refused != nil && !r.Elsewhere && r.Fingerprint != call.Fingerprint:
			// That history went on to another request, and the same refusal leads this one there.
			refused.Final = true
			return *refused, nil
		default:
			if r.OK && !once.Undo {
				undone, err := a.undone(ctx, store, once.Tool, held)
				if err != nil {
					return tool.Result{}, err
				}
				if elsewhere := r.Elsewhere; undone {
					r = tool.Undone(once.Tool)
					r.Elsewhere = elsewhere
				}
			}
			if r.Final = true; held.Outcome == nil && !r.Elsewhere && r.Fingerprint == call.Fingerprint {
				r.Sent = call.Sent(keyed, time.Time{})
			}
			return r, nil
		}
	}
}

// salted returns a call's once_per digests as its claims hold them.
func (a *Activities) salted(ctx context.Context, once *tool.Once) (*tool.Once, error) {
	var salt string
	var lasting error
	err := attempt.Persist(ctx, claimPatience, func(ctx context.Context) (err error) {
		salt, err = a.claims(ctx).Salt(ctx, once.Playbook, a.Keys)
		if errors.Is(err, seal.ErrWrongKey) || errors.Is(err, claim.ErrNotAClaim) {
			lasting, err = err, nil
		}
		return err
	})
	return once.Salted(salt), cmp.Or(err, lasting)
}

// firstClaim returns where a call's claims begin: with its session, or with its once_per value.
func (a *Activities) firstClaim(ctx context.Context, call tool.Call) (_ claim.ID, err error) {
	once, per := call.Once, call.Once.Per
	if per != "" {
		noted := false
		err = attempt.Persist(ctx, claimPatience, func(ctx context.Context) (err error) {
			noted, err = a.claims(ctx).Note(ctx, call.FirstRun, once.Tool, claim.Holder{Session: call.Session, Per: per}, activity.GetInfo(ctx).TaskQueue)
			return err
		})
		if !noted {
			per = ""
		}
	}
	switch {
	case once.Undo:
		return claim.ID{FirstRun: call.FirstRun, Name: claim.UndoOf(once.Tool, per)}, err
	case per != "":
		return claim.Shared(per), err
	}
	return claim.ID{FirstRun: call.FirstRun, Name: once.Tool}, err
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
	if id.FirstRun != call.FirstRun {
		holder.Per, holder.Fingerprint, holder.FirstRun = call.Once.Per, call.Once.Request, call.FirstRun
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
	outcome, err := json.Marshal(call.Output(a.Keys, kept))
	if err == nil {
		err = attempt.Persist(ctx, claimPatience, func(ctx context.Context) error { return a.claims(ctx).Record(ctx, id, outcome) })
	}
	if err != nil {
		activity.GetLogger(ctx).Error("The outcome of a run_once request was not recorded; after a reset it will read as unknown", "Error", err)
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
		if held.Holder.Per != "" && errors.Is(err, seal.ErrWrongKey) {
			r, err = out.Result, nil // the claim has outlasted its session's key, and still says how the call ended
		}
		if err != nil {
			return tool.Result{}, fmt.Errorf("open a claim's outcome: %w", err)
		}
	}
	r.Recorded, r.Fingerprint, r.MS = true, held.Holder.Fingerprint, 0
	return r, nil
}

// standing returns the answer of a claim, unless there is none or it was lifted.
func (a *Activities) standing(held *claim.Claim) (tool.Result, error) {
	if held == nil || held.Lifted {
		return tool.Result{}, nil
	}
	return a.recorded(held)
}

// undone reports whether a claimed call of a tool has been, or may have been, taken back.
func (a *Activities) undone(ctx context.Context, store claim.Store, id string, held *claim.Claim) (bool, error) {
	undo, err := store.Last(ctx, cmp.Or(held.Holder.FirstRun, held.ID.FirstRun), claim.UndoOf(id, held.Holder.Per))
	if err != nil {
		return false, err
	}
	r, err := a.standing(undo)
	return r.OK || r.Unknown, err
}
