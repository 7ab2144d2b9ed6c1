package tracing

import (
	"context"
	"crypto/rand"
	"crypto/sha256"

	"go.opentelemetry.io/otel/trace"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/workflows"
)

// The activity headers that say which turn an activity belongs to, and which playbook.
const (
	header         = "offstage-turn"
	playbookHeader = "offstage-playbook"
)

type (
	seedKey struct{}
	turnKey struct{}
)

// derivedIDs hashes the seed in a span's context, and is random without one.
type derivedIDs struct{}

func (derivedIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	seed, seeded := ctx.Value(seedKey{}).(string)
	if !seeded {
		seed = rand.Text()
	}
	sum := sha256.Sum256([]byte(seed))
	return trace.TraceID(sum[:16]), trace.SpanID(sum[16:24])
}

func (d derivedIDs) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, id := d.NewIDs(ctx)
	return id
}

// session starts a session's span. Left unended it is never sent, and serves as a
// parent with the right id and the same sampling decision.
func (t *Tracer) session(ref workflows.TurnRef, options ...trace.SpanStartOption) trace.Span {
	_, span := t.tracer.Start(context.WithValue(context.Background(), seedKey{}, ref.FirstRun), "session "+ref.Playbook, options...)
	return span
}

// turn is session for a turn's span.
func (t *Tracer) turn(ref workflows.TurnRef, options ...trace.SpanStartOption) trace.Span {
	parent := trace.ContextWithSpan(context.Background(), t.session(ref))
	_, span := t.tracer.Start(context.WithValue(parent, seedKey{}, ref.Turn), "turn", options...)
	return span
}

// within makes a turn's span the parent of those that ctx starts.
func (t *Tracer) within(ctx context.Context, ref workflows.TurnRef) context.Context {
	return trace.ContextWithSpanContext(ctx, t.turn(ref).SpanContext())
}

// Interceptor tells each of a session's activities its playbook, for logs and
// metrics. With turns, it also tells which turn it belongs to, for spans.
func Interceptor(turns bool) interceptor.WorkerInterceptor { return &workerInterceptor{turns: turns} }

type workerInterceptor struct {
	interceptor.WorkerInterceptorBase
	turns bool
}

func (w *workerInterceptor) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &workflowInbound{interceptor.WorkflowInboundInterceptorBase{Next: next}, w.turns}
}

func (*workerInterceptor) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &activityInbound{interceptor.ActivityInboundInterceptorBase{Next: next}}
}

type workflowInbound struct {
	interceptor.WorkflowInboundInterceptorBase
	turns bool
}

func (w *workflowInbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return w.Next.Init(&workflowOutbound{interceptor.WorkflowOutboundInterceptorBase{Next: next}, w.turns})
}

type workflowOutbound struct {
	interceptor.WorkflowOutboundInterceptorBase
	turns bool
}

func (w *workflowOutbound) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	w.label(ctx)
	return w.Next.ExecuteActivity(ctx, name, args...)
}

func (w *workflowOutbound) ExecuteLocalActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	w.label(ctx)
	return w.Next.ExecuteLocalActivity(ctx, name, args...)
}

// label sets the headers. Replay does not compare headers, so tracing may be
// turned on or off under a running session.
func (w *workflowOutbound) label(ctx workflow.Context) {
	ref, ok := workflows.CurrentTurn(ctx)
	if !ok {
		return
	}
	headers, json := interceptor.WorkflowHeader(ctx), converter.GetDefaultDataConverter()
	headers[playbookHeader], _ = json.ToPayload(ref.Playbook) // strings always encode
	if w.turns {
		headers[header], _ = json.ToPayload(ref)
	}
}

type activityInbound struct {
	interceptor.ActivityInboundInterceptorBase
}

func (a *activityInbound) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	if ref, ok := readHeader[workflows.TurnRef](ctx, header); ok {
		ctx = context.WithValue(ctx, turnKey{}, ref)
	}
	if name, ok := readHeader[string](ctx, playbookHeader); ok {
		ctx = activities.WithPlaybook(ctx, name)
	}
	return a.Next.ExecuteActivity(ctx, in)
}

func readHeader[T any](ctx context.Context, name string) (value T, ok bool) {
	payload := interceptor.Header(ctx)[name]
	ok = payload != nil && converter.GetDefaultDataConverter().FromPayload(payload, &value) == nil
	return value, ok
}
