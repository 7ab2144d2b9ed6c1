// Package claim keeps the record that a run_once call has been sent. A reset
// discards a session's history, so the record lives outside it: each claim is a
// workflow of its own, and Temporal's refusal to start an id twice is the lock.
//
// A claim's workflow starts with a delay, so taking one and recording its
// outcome are one write each and involve no worker. The rare reader looks at
// its history. Everything in this package is stored, so its names are permanent.
package claim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/visibility"
)

// WorkflowType is that of a claim. Its one job is to stay open for as long as
// the session could be reset.
const WorkflowType = "OffstageClaim"

// Rest is how long a claim waits before it asks whether its session is gone.
const Rest = 24 * time.Hour

const (
	signalOutcome   = "outcome"
	signalAbandoned = "abandoned"
	signalLifted    = "lifted"
)

// ErrNotAClaim is in the error of a read that finds another workflow under a claim's id.
var ErrNotAClaim = errors.New("its id is taken by a workflow that is not a claim")

// ID names one claim. A call's claims are numbered from 0, and it takes the
// next only when the last was unsent, refused, or lifted.
type ID struct {
	// FirstRun is the session's first run id, which resets and continue-as-new keep.
	FirstRun string
	Name     string
	N        int
}

// String is the claim's workflow id. It has no "/", which Temporal's HTTP API cannot take.
func (id ID) String() string {
	return fmt.Sprintf("%s%s:%d", Prefix(id.FirstRun), strings.ReplaceAll(url.PathEscape(id.Name), "%", "="), id.N)
}

// Prefix begins the workflow id of each of a session's own claims.
func Prefix(firstRun string) string { return wire.ClaimIDPrefix + firstRun + ":" }

// ParseID reads what String wrote. Its Name is left escaped if that is the only way to get the same String.
func ParseID(workflowID string) (id ID) {
	id.FirstRun, id.Name, _ = strings.Cut(strings.TrimPrefix(workflowID, wire.ClaimIDPrefix), ":")
	if i := strings.LastIndex(id.Name, ":"); i >= 0 {
		id.N, _ = strconv.Atoi(id.Name[i+1:]) // String wrote a number
		id.Name = id.Name[:i]
	}
	if name, err := url.PathUnescape(strings.ReplaceAll(id.Name, "=", "%")); err == nil && (ID{id.FirstRun, name, id.N}).String() == workflowID {
		id.Name = name
	}
	return id
}

// Holder describes the attempt that took a claim.
type Holder struct {
	Session string `json:"session"`
	// Dispatch is the same for each attempt of one activity.
	Dispatch string `json:"dispatch"`
	// Deadline is how long readers wait for an outcome. The request never leaves after it.
	Deadline    time.Time `json:"deadline"`
	Fingerprint string    `json:"fingerprint"`
	Replay      bool      `json:"replay,omitempty"`

	// Per is the salted digest of a once_per value. A Shared claim also has the FirstRun
	// of its session, and the workflow id of the Next claim, which it must outlast.
	Per      string `json:"per,omitempty"`
	FirstRun string `json:"first_run,omitempty"`
	Next     string `json:"next,omitempty"`
	// Remains is set once that session has been erased.
	Remains *Remains `json:"remains,omitempty"`

	// Webhook is set for a claim on WebhookName, which is no call.
	Webhook *Webhook `json:"webhook,omitempty"`
	// Salts is set for a SaltID, which is no call either. Each is the same salt.
	Salts []seal.Box[string] `json:"salts,omitempty"`
}

// Claim is what is known of a call that someone set out to send.
type Claim struct {
	ID     ID
	Holder Holder
	// Outcome is what the holder recorded, if it has.
	Outcome json.RawMessage
	// Abandoned means that someone has given up waiting for the Outcome.
	Abandoned bool
	// Lifted means that an operator has allowed the call to be sent again.
	Lifted bool

	run, taskQueue string
}

// Store reads and writes claims. It uses no payload codec, since a worker
// cannot know its client's; secrets in an Outcome must be sealed already.
type Store struct {
	Service   workflowservice.WorkflowServiceClient
	Namespace string
}

// Take claims id, and reports whether it was free. Repeating it with the same
// token, after an error that left the matter open, gives the same answer.
func (s Store) Take(ctx context.Context, id ID, h Holder, taskQueue, token string) (bool, error) {
	req, err := s.request(id, h, taskQueue, token, Rest)
	if err == nil {
		err = visibility.StartUnlisted(ctx, s.Service, req)
	}
	if isTaken(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("take claim %s: %w", id, err)
	}
	return true, nil
}

func isTaken(err error) bool {
	_, taken := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err)
	return taken
}

func (s Store) request(id ID, h Holder, taskQueue, token string, rest time.Duration) (*workflowservice.StartWorkflowExecutionRequest, error) {
	reuse := enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE
	if id.FirstRun == shared {
		// Nothing may be built on one that has closed, since retention will remove it.
		reuse, h.Next = enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE, ID{shared, id.Name, id.N + 1}.String()
	}
	req, err := s.delayedStart(id.String(), h, taskQueue, token, rest)
	req.WorkflowIdReusePolicy, req.WorkflowIdConflictPolicy = reuse, enumspb.WORKFLOW_ID_CONFLICT_POLICY_FAIL
	return req, err
}

// delayedStart asks for a workflow that holds value, as JSON, and runs only after delay.
func (s Store) delayedStart(workflowID string, value any, taskQueue, token string, delay time.Duration) (*workflowservice.StartWorkflowExecutionRequest, error) {
	input, err := converter.GetDefaultDataConverter().ToPayloads(value)
	return &workflowservice.StartWorkflowExecutionRequest{
		Namespace:          s.Namespace,
		WorkflowId:         workflowID,
		WorkflowType:       &commonpb.WorkflowType{Name: WorkflowType},
		TaskQueue:          &taskqueuepb.TaskQueue{Name: taskQueue, Kind: enumspb.TASK_QUEUE_KIND_NORMAL},
		Input:              input,
		RequestId:          token,
		WorkflowStartDelay: durationpb.New(delay),
	}, err
}

// Read returns the claim, or nil if no one has taken it.
func (s Store) Read(ctx context.Context, id ID) (*Claim, error) {
	c := Claim{ID: id}
	req := &workflowservice.GetWorkflowExecutionHistoryRequest{
		Namespace: s.Namespace, Execution: &commonpb.WorkflowExecution{WorkflowId: id.String()}, SkipArchival: true,
	}
	for {
		page, err := s.Service.GetWorkflowExecutionHistory(ctx, req)
		if _, free := errors.AsType[*serviceerror.NotFound](err); free {
			return nil, nil
		}
		if err != nil {
			return nil, fmt.Errorf("read claim %s: %w", id, err)
		}
		for _, event := range page.GetHistory().GetEvents() {
			if err := c.apply(event); err != nil {
				return nil, fmt.Errorf("read claim %s: %w", id, err)
			}
		}
		if req.NextPageToken = page.GetNextPageToken(); len(req.NextPageToken) == 0 {
			return &c, nil
		}
	}
}

func (c *Claim) apply(event *historypb.HistoryEvent) error {
	decode := converter.GetDefaultDataConverter().FromPayloads
	if started := event.GetWorkflowExecutionStartedEventAttributes(); started != nil {
		if started.GetWorkflowType().GetName() != WorkflowType {
			return ErrNotAClaim
		}
		c.run, c.taskQueue = started.GetOriginalExecutionRunId(), started.GetTaskQueue().GetName()
		err := decode(started.GetInput(), &c.Holder)
		if left := c.Holder.Remains; left != nil {
			c.Outcome, c.Abandoned, c.Lifted = left.Outcome, left.Outcome == nil, left.Lifted
		}
		return err
	}
	switch signal := event.GetWorkflowExecutionSignaledEventAttributes(); signal.GetSignalName() {
	case signalOutcome:
		return decode(signal.GetInput(), &c.Outcome)
	case signalAbandoned:
		c.Abandoned = true
	case signalLifted:
		c.Lifted = true
	case signalSalt:
		c.Holder.Salts = append(c.Holder.Salts, nil)
		return decode(signal.GetInput(), &c.Holder.Salts[len(c.Holder.Salts)-1])
	}
	return nil
}

// chain returns a call's claims in order, from first on.
func (s Store) chain(ctx context.Context, first ID) (claims []*Claim, _ error) {
	for id := first; ; id.N++ {
		c, err := s.Read(ctx, id)
		if errors.Is(err, ErrNotAClaim) || err == nil && c == nil { // no call gets past such an id
			return claims, nil
		}
		if err != nil {
			return nil, err
		}
		claims = append(claims, c)
	}
}

// Latest returns the latest claim that a session took on a call, if it took one, or
// the latest for each of the call's once_per values.
func (s Store) Latest(ctx context.Context, firstRun, name string) (latest []*Claim, _ error) {
	own, err := s.chain(ctx, ID{FirstRun: firstRun, Name: name})
	if err != nil {
		return nil, err
	}
	for i, c := range own {
		if c.Holder.Per != "" {
			if c, err = s.latestShared(ctx, firstRun, c.Holder.Per); err != nil {
				return nil, err
			}
		} else if i+1 < len(own) {
			continue
		}
		if c != nil {
			latest = append(latest, c)
		}
	}
	return latest, nil
}

// Last returns the last of Latest, or nil.
func (s Store) Last(ctx context.Context, firstRun, name string) (*Claim, error) {
	latest, err := s.Latest(ctx, firstRun, name)
	if len(latest) == 0 {
		return nil, err
	}
	return latest[len(latest)-1], nil
}

// Record keeps the outcome of the call, for whoever finds the claim taken.
func (s Store) Record(ctx context.Context, id ID, outcome json.RawMessage) error {
	return s.signal(ctx, id, signalOutcome, outcome)
}

// Abandon spares later readers the wait for a holder that has died.
func (s Store) Abandon(ctx context.Context, id ID) error {
	return s.signal(ctx, id, signalAbandoned, nil)
}

// Lift lets a call be sent again.
func (s Store) Lift(ctx context.Context, firstRun, name string) error {
	own, err := s.chain(ctx, ID{FirstRun: firstRun, Name: name})
	for _, c := range own {
		if c.Holder.Per != "" {
			err = errors.Join(err, s.liftShared(ctx, firstRun, name, c.Holder.Per))
		}
		err = errors.Join(err, s.lift(ctx, c))
	}
	return err
}

func (s Store) lift(ctx context.Context, c *Claim) error {
	if c.Lifted {
		return nil
	}
	return s.signal(ctx, c.ID, signalLifted, nil)
}

// Discard closes a session's claims on the named calls and on undoing them. It
// is for a finished test, whose task queue no worker will poll again: such claims
// would stay open for ever. Retention then removes them, so never use it on a real call.
func (s Store) Discard(ctx context.Context, firstRun string, names ...string) error {
	for _, name := range names {
		own, err := s.chain(ctx, ID{FirstRun: firstRun, Name: name})
		for _, c := range own {
			if per := c.Holder.Per; per != "" {
				err = errors.Join(err, s.discard(ctx, shared, per), s.discard(ctx, firstRun, UndoOf(name, per)))
			}
		}
		if err = errors.Join(err, s.discard(ctx, firstRun, name), s.discard(ctx, firstRun, Undo(name))); err != nil {
			return err
		}
	}
	return nil
}

func (s Store) discard(ctx context.Context, firstRun, name string) error {
	for id := (ID{FirstRun: firstRun, Name: name}); ; id.N++ {
		_, err := s.Service.TerminateWorkflowExecution(ctx, &workflowservice.TerminateWorkflowExecutionRequest{
			Namespace: s.Namespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: id.String()}, Reason: "its session was a test",
		})
		if _, none := errors.AsType[*serviceerror.NotFound](err); none {
			return nil
		}
		if err != nil {
			return fmt.Errorf("discard claim %s: %w", id, err)
		}
	}
}

func (s Store) signal(ctx context.Context, id ID, name string, value json.RawMessage) error {
	input, err := converter.GetDefaultDataConverter().ToPayloads(value)
	if err == nil {
		_, err = s.Service.SignalWorkflowExecution(ctx, &workflowservice.SignalWorkflowExecutionRequest{
			Namespace:         s.Namespace,
			WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: id.String()},
			SignalName:        name,
			Input:             input,
		})
	}
	if err != nil {
		return fmt.Errorf("mark claim %s with %q: %w", id, name, err)
	}
	return nil
}

// Undo names the claim on undoing the call that name claims.
func Undo(name string) string { return name + ":undo" }
