// Package send makes one attempt at a tool, a model or a user's hook. Only a
// task_queue tool involves Temporal, so scenarios run the same code.
package send

import (
	"context"
	"fmt"
	"time"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// Runner makes one attempt at a tool of any kind.
type Runner struct {
	LookupEnv tool.LookupEnv
	Senders   map[playbook.ToolType]Sender
	// Observe, if set, is told of each attempt, and end of its masked result.
	Observe func(ctx context.Context, call tool.Call) (_ context.Context, end func(tool.Result))
	// BackendLimit is DefaultBackendLimit if it is 0.
	BackendLimit int

	backends backends
}

// Sender sends one kind of tool's request, which the backend acts on at most once unless it is safe.
// Its Result is raw: the Runner takes the updates, masks it and times it. ctx ends at the tool's timeout.
type Sender func(ctx context.Context, a Attempt) tool.Result

// Attempt is a Call with its request built.
type Attempt struct {
	tool.Call
	Request tool.Request
	// Key is the same for every attempt at one step, across crashes and resets.
	Key string
	// Secrets takes any that the Sender adds to the request.
	Secrets *secret.Set
}

// Run builds the request and sends it. session is anything that tells this
// session's idempotency keys from another's.
func (r *Runner) Run(ctx context.Context, call tool.Call, session string) tool.Result {
	end := func(tool.Result) {}
	if r.Observe != nil {
		ctx, end = r.Observe(ctx, call)
	}
	began := time.Now()
	a := Attempt{Call: call, Key: call.Key(session), Secrets: secret.NewSet(call.Secrets...)}
	result := call.Finish(r.send(ctx, a), a.Secrets)
	if result.MS = time.Since(began).Milliseconds(); !result.Unsent {
		result.Sent = call.Sent(session, began.Truncate(time.Millisecond))
	}
	end(result)
	return result
}

func (r *Runner) send(ctx context.Context, a Attempt) (result tool.Result) {
	// No panic may take the worker down with it, nor be taken for "not sent".
	defer func() {
		if p := recover(); p != nil {
			result = tool.Unknown(fmt.Errorf("panic: %v", p))
		}
	}()
	send, ok := r.Senders[a.Tool.Type]
	if !ok {
		return tool.Unsent(fmt.Errorf("this worker cannot run %s tools", a.Tool.Type))
	}
	err := checkArguments(a.Call)
	if err != nil {
		return tool.Unsent(err)
	}
	if a.Request, err = a.Build(r.LookupEnv, a.Secrets); err != nil {
		return tool.Unsent(err)
	}
	done, err := r.backends.admit(a, r.BackendLimit)
	if err != nil {
		return tool.Unsent(err)
	}
	defer done()
	if err := PassGate(ctx); err != nil {
		return tool.Unsent(err)
	}
	timeout := a.Tool.Timeout.Duration()
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()
	return send(ctx, a)
}
