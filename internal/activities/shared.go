package activities

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/google/uuid"
	"go.temporal.io/sdk/activity"

	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret/seal"
)

const (
	// keepPatience is how long new tokens are offered to a Temporal that is away. They exist nowhere else.
	keepPatience = time.Hour
	// keepTime is how long past its time the holder of a refresh is given to store its tokens.
	keepTime = 3 * time.Second
)

// spentAdvice is for a refresh token that a provider no longer takes, as when a worker died with the answer that held the next.
const spentAdvice = "; if the refresh token is spent or revoked, give the workers a new one under env, and reset the calls that failed"

// credential is one worker's view of the tokens of a shared middleware.
type credential struct {
	*Activities
	store  claim.Store
	digest string
	seeded bool

	// These are as last read.
	tokens tool.Tokens
	next   int
}

// credentialOf reads the tokens that a call shares. Each call does, so none is sent with older ones than need be.
func (a *Activities) credentialOf(ctx context.Context, call tool.Call) (*credential, error) {
	digest, seeded, err := call.Shared.Credential(a.Runner.LookupEnv)
	if err != nil {
		return nil, err
	}
	c := &credential{Activities: a, store: a.claims(ctx), digest: a.TokenPrefix + digest, seeded: seeded}
	return c, c.read(ctx)
}

func (c *credential) read(ctx context.Context) error {
	var kept claim.Kept
	err := attempt.Persist(ctx, claimPatience, func(ctx context.Context) (err error) {
		kept, err = c.store.Kept(ctx, c.digest)
		return err
	})
	if err != nil {
		return err
	}
	tokens, err := seal.Box[tool.Tokens](kept.Sealed).Open(c.Keys)
	// Tokens under a key that is gone can be had again, unless that would spend a refresh token twice.
	if err != nil && (c.seeded || !errors.Is(err, seal.ErrWrongKey)) {
		return fmt.Errorf("open the shared tokens: %w", err)
	}
	c.tokens, c.next = tokens, kept.Next
	return nil
}

// renew answers a refresh. Of those that ask at once, the one that wins the claim
// sends it, and the others get its answer.
func (c *credential) renew(ctx context.Context, call tool.Call) (tool.Result, error) {
	for n := c.next; ; n = max(n+1, c.next) {
		if r, ok := c.tokens.Newer(call); ok {
			return r, nil
		}
		id, token := claim.Refresh(c.digest, n), uuid.NewString()
		var leaveBy time.Time
		won := false
		err := attempt.Persist(ctx, claimPatience, func(ctx context.Context) (err error) {
			if leaveBy.IsZero() { // a repeat may find that the first took the claim
				leaveBy = time.Now().Add(attempt.LeaseTime)
			}
			holder := claim.Holder{Session: call.Session, Dispatch: call.Dispatch, Deadline: leaveBy.Add(call.Tool.Timeout.Duration())}
			won, err = c.store.Take(ctx, id, holder, activity.GetInfo(ctx).TaskQueue, token)
			return err
		})
		switch {
		case err != nil:
			return tool.Result{}, err
		case won:
			return c.refresh(ctx, call, n, leaveBy), nil
		}
		if err := c.await(ctx, id); err != nil {
			return tool.Result{}, err
		}
		if last := c.tokens.Last; c.next > n && !last.OK && last.Error != "" && c.tokens.Generation <= call.Shared.Generation {
			return last, nil
		}
	}
}

// await waits until a claim's holder has stored its answer, or no longer can. It waits even for
// one that has fallen silent, since a token that is spent twice may take its successor with it.
func (c *credential) await(ctx context.Context, id claim.ID) error {
	held, err := c.store.Read(ctx, id)
	if err != nil || held == nil {
		return err
	}
	// Counting polls leaves out any time in which Temporal was away, for the holder too.
	for left := keepTime / claimPoll; left > 0; time.Sleep(claimPoll) {
		if err := c.read(ctx); err != nil || c.next > id.N {
			return err
		}
		if attempt.Passed(held.Holder.Deadline) {
			left--
		}
	}
	return nil
}

// refresh sends the refresh whose claim n this worker holds, and stores what came of it.
func (c *credential) refresh(ctx context.Context, call tool.Call, n int, leaveBy time.Time) tool.Result {
	from := c.tokens
	// Until one is answered, each refresh has the same Idempotency-Key, whichever session sends it.
	r, _ := c.write(ctx, call.With(from), c.digest+"/"+strconv.Itoa(from.Answered), func(context.Context) error {
		if attempt.Passed(leaveBy) {
			return attempt.ErrLapsed
		}
		return nil
	})
	if c.seeded && r.Status >= 400 && r.Status < 500 && r.Status != http.StatusTooManyRequests {
		r.Error += spentAdvice
		activity.GetLogger(ctx).Error("A shared refresh was turned down"+spentAdvice, "tool", call.Tool.ID, "status", r.Status)
	}
	c.observeTool(ctx, call, r)
	err := attempt.Persist(ctx, keepPatience, func(ctx context.Context) error {
		// If this worker was given up on, its success still outranks the failures since.
		if err := c.read(ctx); err != nil || c.tokens.Generation != from.Generation || !r.OK && c.next > n {
			return err
		}
		kept := claim.Kept{Next: max(n+1, c.next), Sealed: seal.Seal(c.Keys, c.tokens.After(call, r))}
		return c.store.Keep(ctx, c.digest, kept, activity.GetInfo(ctx).TaskQueue)
	})
	if err != nil {
		activity.GetLogger(ctx).Error("The answer of a shared refresh was not stored; a refresh token that works once may have to be replaced", "Error", err)
	}
	if newer, ok := c.tokens.Newer(call); ok && !r.OK {
		return newer
	}
	return r
}

// share gives a call the shared tokens, or else returns its answer.
func (a *Activities) share(ctx context.Context, call tool.Call) (tool.Call, *tool.Result, error) {
	c, err := a.credentialOf(ctx, call)
	if err != nil {
		return call, nil, err
	}
	if call.Renews() {
		r, err := c.renew(ctx, call)
		return call, &r, err
	}
	call = call.With(c.tokens)
	if r, tokenless := call.Tokenless(a.Runner.LookupEnv); tokenless {
		return call, &r, nil
	}
	return call, nil, nil
}
