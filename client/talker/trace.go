package talker

import (
	"context"
	"fmt"
	"time"

	"github.com/offstage/offstage/client/model"
)

// Trace is told how replies go, for logs and metrics. Either function may be nil,
// and neither may block. Model may be called from any goroutine, and after the reply.
type Trace struct {
	// FirstWords is told how long a reply took to reach its first line or words.
	// A filler or a hold line is neither.
	FirstWords func(took time.Duration)
	// Model is told of each call to the model that was not cut in on, even if the
	// reply did without its words.
	Model func(ModelCall)
}

// ModelCall is how a call to a model went.
type ModelCall struct {
	// Model is its "PROVIDER/NAME", if it has a String method.
	Model string
	Took  time.Duration
	Err   error
	// Missing means that there was no model to call: none is named, or it cannot be opened.
	Missing bool
	// Director means that it judged the turn. Unused means that it was begun early, and then not needed.
	Director, Unused bool
}

type traceKey struct{}

// WithTrace has trace told of the replies that are made under ctx.
func WithTrace(ctx context.Context, trace Trace) context.Context {
	return context.WithValue(ctx, traceKey{}, trace)
}

// traceWords returns a Say that tells ctx's Trace of its first words.
func traceWords(ctx context.Context, say Say) Say {
	trace, _ := ctx.Value(traceKey{}).(Trace)
	began := time.Now()
	return func(p Piece) error {
		if trace.FirstWords != nil && (p.Kind == Line || p.Kind == Words) {
			trace.FirstWords(time.Since(began))
			trace.FirstWords = nil
		}
		return say(p)
	}
}

// traceModel tells ctx's Trace of a call to m, which is nil if there was none to be had.
func traceModel(ctx context.Context, m model.Model, call ModelCall) {
	call.Model = nameOf(m)
	if trace, _ := ctx.Value(traceKey{}).(Trace); trace.Model != nil {
		trace.Model(call)
	}
}

func nameOf(m model.Model) string {
	if named, ok := m.(fmt.Stringer); ok {
		return named.String()
	}
	return ""
}
