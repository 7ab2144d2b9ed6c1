package tracing

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/internal/workflows"
)

// maxTextBytes bounds an attribute that holds text from a session.
const maxTextBytes = 8 << 10

const (
	inputKey  = "langfuse.observation.input"
	outputKey = "langfuse.observation.output"
)

// Observe has flows report their turns and their ends.
func (t *Tracer) Observe(flows *workflows.Workflows) {
	if t != nil {
		flows.OnTurn, flows.OnClose = t.finished, t.closed
	}
}

func (t *Tracer) closed(c workflows.Closed) {
	if c.Replaying {
		return
	}
	span := t.session(c.Ref, trace.WithTimestamp(past(c.Began)), describing(c.Ref, "agent"))
	span.SetAttributes(text("offstage.outcome", string(c.Outcome)))
	if c.Failure != "" {
		fail(span, c.Failure)
	}
	span.End()
}

func (t *Tracer) finished(s workflows.Finished) {
	if s.Replaying {
		return
	}
	began := past(s.Began)
	if s.Judged != nil { // the gateway asked the Director, from when the words came until the turn began
		_, asking := t.generation(context.Background(), s.Ref, "director", s.Judged.Model, past(s.At))
		if s.Judged.Error != "" {
			fail(asking, "the model gave no verdict")
		}
		asking.End(trace.WithTimestamp(began))
		began = past(s.At)
	}
	span := t.turn(s.Ref, trace.WithTimestamp(began), describing(s.Ref, "span"))
	span.SetAttributes(
		text("offstage.input.id", s.Turn.ID), text("offstage.input.kind", string(s.Input.Kind)),
		text("offstage.checkpoint", s.Turn.Checkpoint), attribute.Int("offstage.version", s.Turn.Version),
		text("offstage.tools_used", t.toolsUsed(s.Turn)),
	)
	var heard, said []string
	for _, e := range s.Events {
		switch {
		case e.Type == wire.EventDegraded:
			about := []attribute.KeyValue{text("component", e.Component)}
			if t.content {
				about = append(about, text("detail", e.Detail))
			}
			span.AddEvent("degraded", trace.WithAttributes(about...))
		case e.Type != wire.EventUtterance:
		case e.Role == wire.RoleAssistant:
			said = append(said, e.Text)
		default:
			heard = append(heard, e.Text)
		}
	}
	if t.content {
		// Masked again, as the turn may have gone on to learn that they hold a secret.
		span.SetAttributes(text(inputKey, s.Mask(strings.Join(heard, "\n"))), text(outputKey, s.Mask(strings.Join(said, "\n"))))
	}
	span.End()
}

// cause is brief unless spans have content, since an error may quote a value.
func (t *Tracer) cause(r tool.Result) string {
	if t.content {
		return r.Error
	}
	return r.Brief()
}

func (t *Tracer) toolsUsed(turn wire.Turn) string {
	turn.Tools = slices.Clone(turn.Tools)
	for i, use := range turn.Tools {
		turn.Tools[i].Error = t.cause(tool.Result{OK: use.OK, Status: int(use.Status), Error: use.Error, Unknown: use.Unknown})
	}
	return turn.ToolsUsed()
}

// Tool starts the span of an attempt, which end finishes given the masked result.
// It suits send.Runner.Observe.
func (t *Tracer) Tool(ctx context.Context, call tool.Call) (_ context.Context, end func(tool.Result)) {
	ref, traced := ctx.Value(turnKey{}).(workflows.TurnRef)
	if t == nil || !traced || call.Tool.ID == tool.ListID { // a listing is nearly always the cached one
		return ctx, func(tool.Result) {}
	}
	ctx, span := t.tracer.Start(t.within(ctx, ref), "execute_tool "+call.Tool.ID, describing(ref, "tool"))
	return ctx, func(r tool.Result) {
		span.SetAttributes(
			text("gen_ai.operation.name", "execute_tool"), text("gen_ai.tool.name", call.Tool.ID),
			text("offstage.tool.provider", string(tool.Provider(call.Tool))), text("offstage.tool.outcome", r.Outcome()),
		)
		if call.Tool.Server != "" {
			span.SetAttributes(text("offstage.tool.server", call.Tool.Server))
		}
		if call.Caller != nil {
			span.SetAttributes(text("gen_ai.agent.name", call.Caller.Agent))
		}
		if r.Status != 0 {
			span.SetAttributes(attribute.Int("http.response.status_code", r.Status))
		}
		if t.content {
			span.SetAttributes(asJSON(inputKey, call.Shown), asJSON(outputKey, r.Data))
		}
		if !r.OK {
			fail(span, t.cause(r))
		}
		span.End()
	}
}

// Director has the models that choose gives make spans.
func (t *Tracer) Director(choose activities.ModelChooser) activities.ModelChooser {
	return func(named string) (model.Model, error) {
		m, err := choose(named)
		return t.model(m, "director"), err
	}
}

// Models is Director for the nodes of agent files.
func (t *Tracer) Models(choose send.Models) send.Models {
	return func(node string, spec model.Spec) (model.Model, error) {
		m, err := choose(node, spec)
		return t.model(m, node), err
	}
}

// model returns m with a span for each generation. role is "director" or an
// agent's id. A model that is a fmt.Stringer gives its "PROVIDER/NAME". The span
// never holds the prompt, the answer or an error's words: a model sees real values.
func (t *Tracer) model(m model.Model, role string) model.Model {
	if t == nil || m == nil {
		return m
	}
	name := ""
	if named, ok := m.(fmt.Stringer); ok {
		name = named.String()
	}
	return namedModel{name: name, Func: func(ctx context.Context, req model.Request, onText func(string)) (model.Response, error) {
		ref, traced := ctx.Value(turnKey{}).(workflows.TurnRef)
		if !traced {
			return m.Generate(ctx, req, onText)
		}
		ctx, span := t.generation(ctx, ref, role, name, time.Now())
		defer span.End()
		answer, err := m.Generate(ctx, req, onText)
		if err != nil {
			fail(span, fmt.Sprintf("the model gave no answer (%T)", err))
			return answer, err
		}
		span.SetAttributes(
			attribute.Int("gen_ai.usage.input_tokens", answer.InputTokens), attribute.Int("gen_ai.usage.output_tokens", answer.OutputTokens),
			asJSON("langfuse.observation.usage_details", map[string]int{"input": answer.InputTokens, "output": answer.OutputTokens}),
		)
		return answer, nil
	}}
}

func (t *Tracer) generation(ctx context.Context, ref workflows.TurnRef, role, name string, began time.Time) (context.Context, trace.Span) {
	ctx, span := t.tracer.Start(t.within(ctx, ref), "chat "+role, describing(ref, "generation"), trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(began))
	span.SetAttributes(text("gen_ai.operation.name", "chat"), text("gen_ai.agent.name", role))
	if provider, name, ok := strings.Cut(name, "/"); ok && name != "" {
		span.SetAttributes(text("gen_ai.provider.name", provider), text("gen_ai.request.model", name), text("langfuse.observation.model.name", name))
	}
	return ctx, span
}

// namedModel keeps the name of the model that it wraps.
type namedModel struct {
	model.Func
	name string
}

func (m namedModel) String() string { return m.name }

// describing gives the attributes that every span has. kind is Langfuse's type of observation.
func describing(ref workflows.TurnRef, kind string) trace.SpanStartOption {
	all := []attribute.KeyValue{
		text("session.id", ref.Session), text("offstage.playbook", ref.Playbook),
		text("langfuse.session.id", ref.Session), text("langfuse.trace.name", ref.Playbook), text("langfuse.observation.type", kind),
	}
	if ref.User != "" {
		all = append(all, text("user.id", ref.User), text("langfuse.user.id", ref.User))
	}
	return trace.WithAttributes(all...)
}

// past keeps a span from ending before it starts when Temporal's clock is ahead of ours.
func past(t time.Time) time.Time { return t.Add(min(time.Since(t), 0)) }

func fail(span trace.Span, message string) {
	message = bounded(message)
	span.SetStatus(codes.Error, message)
	span.SetAttributes(text("langfuse.observation.level", "ERROR"), text("langfuse.observation.status_message", message))
}

func text(key, value string) attribute.KeyValue { return attribute.String(key, bounded(value)) }

// bounded also mends bad UTF-8, for which the exporter would drop a whole batch.
func bounded(value string) string {
	return strings.ToValidUTF8(tool.Clip(value, maxTextBytes), "\ufffd")
}

func asJSON(key string, v any) attribute.KeyValue {
	data, _ := json.Marshal(v) // plain values
	return text(key, string(data))
}
