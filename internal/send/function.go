package send

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
)

// The errors by which a function says more than that it failed.
var (
	ErrUnsent  = errors.New("not sent")
	ErrUnknown = errors.New("outcome unknown")
)

// StatusError is a failure with an HTTP status, which middleware and http_NNN
// branches act on.
type StatusError struct {
	Status int
	// Message is the status's usual text by default.
	Message string
}

func (e *StatusError) Error() string { return cmp.Or(e.Message, statusText(e.Status)) }

func statusText(status int) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
}

// Function is a Go function as a tool. Its arguments are a.Request.Body.
type Function func(ctx context.Context, a Attempt) (lang.Value, error)

// Functions runs the tools that are Go functions. It is safe for concurrent use.
type Functions struct {
	// Logger takes the stack of a function that panics.
	Logger *slog.Logger
	byName registry[string, Function]
}

// Add registers f for the tools with that name, and reports whether the name was free.
func (fs *Functions) Add(name string, f Function) bool { return fs.byName.add(name, f) }

// Has reports whether a function has that name.
func (fs *Functions) Has(name string) bool {
	_, ok := fs.byName.get(name)
	return ok
}

// Send is a Sender. Go cannot stop a function, so one that outlasts ctx is left
// running and its outcome is unknown.
func (fs *Functions) Send(ctx context.Context, a Attempt) tool.Result {
	f, ok := fs.byName.get(a.Tool.Name)
	if !ok {
		return tool.Unsent(fmt.Errorf("this worker has no function named %s", a.Tool.Name))
	}
	// The function may outlive this call, so it gets a Set of its own.
	a.Secrets = secret.NewSet(a.Secrets.Values()...)
	r, finished := detached(ctx, func() tool.Result {
		data, err := f(ctx, a)
		switch {
		case err == nil:
			return tool.Result{OK: true, Data: lang.JSON{Value: data}}
		case ctx.Err() != nil && !errors.Is(err, ErrUnsent):
			return tool.Unknown(context.Cause(ctx))
		}
		return Failure(err)
	}, func(panicked any) tool.Result {
		if panicked == nil {
			return tool.Result{Error: "the function exited its goroutine"}
		}
		r := tool.Result{Error: fmt.Sprintf("panic: %v", panicked)}
		fs.Logger.Error("A function panicked", "function", a.Tool.Name, "error", describePanic(panicked), "stack", string(debug.Stack()))
		return r
	})
	if !finished {
		return tool.Unknown(context.Cause(ctx))
	}
	return r
}

// describePanic leaves out a value that a user's code chose, which could be a caller's.
func describePanic(panicked any) string {
	if err, ok := panicked.(runtime.Error); ok {
		return err.Error()
	}
	return fmt.Sprintf("a value of type %T", panicked)
}

// Failure is the result that an error from a user's code stands for.
func Failure(err error) tool.Result {
	r := tool.Result{Error: cmp.Or(err.Error(), "failed"), Unknown: errors.Is(err, ErrUnknown)}
	r.Unsent = !r.Unknown && errors.Is(err, ErrUnsent)
	if status, ok := errors.AsType[*StatusError](err); ok {
		r.Status = status.Status
	}
	return r
}
