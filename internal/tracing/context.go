package tracing

import (
	"context"
	"crypto/rand"
	"crypto/sha256"

	"go.opentelemetry.io/otel/trace"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/internal/workflows"
)

// header is the activity header that says which turn an activity belongs to.
const header = "offstage-turn"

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

// Interceptor tells each of a session's activities which turn it belongs to.
func Interceptor() interceptor.WorkerInterceptor { return &workerInterceptor{} }

type workerInterceptor struct {
	interceptor.WorkerInterceptorBase
}

func (*workerInterceptor) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &workflowInbound{interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

func (*workerInterceptor) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &activityInbound{interceptor.ActivityInboundInterceptorBase{Next: next}}
}

type workflowInbound struct {
	interceptor.WorkflowInboundInterceptorBase
}

func (w *workflowInbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return w.Next.Init(&workflowOutbound{interceptor.WorkflowOutboundInterceptorBase{Next: next}})
}

type workflowOutbound struct {
	interceptor.WorkflowOutboundInterceptorBase
}

func (w *workflowOutbound) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	label(ctx)
	return w.Next.ExecuteActivity(ctx, name, args...)
}

func (w *workflowOutbound) ExecuteLocalActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	label(ctx)
	return w.Next.ExecuteLocalActivity(ctx, name, args...)
}

// label sets the header. Replay does not compare headers, so tracing may be
// turned on or off under a running session.
func label(ctx workflow.Context) {
	if ref, ok := workflows.CurrentTurn(ctx); ok {
		interceptor.WorkflowHeader(ctx)[header], _ = converter.GetDefaultDataConverter().ToPayload(ref) // a struct of strings always encodes
	}
}

type activityInbound struct {
	interceptor.ActivityInboundInterceptorBase
}

func (a *activityInbound) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	var ref workflows.TurnRef
	if payload := interceptor.Header(ctx)[header]; payload != nil && converter.GetDefaultDataConverter().FromPayload(payload, &ref) == nil {
		ctx = context.WithValue(ctx, turnKey{}, ref)
	}
	return a.Next.ExecuteActivity(ctx, in)
}
