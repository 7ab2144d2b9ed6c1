package scenario

import (
	"context"

	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/engine/tool"
)

// share is send for a call that may have to do with a shared middleware, whose tokens outlast a session.
func (m *memory) share(call tool.Call, send func(tool.Call) tool.Result) tool.Result {
	switch {
	case call.Shared == nil:
		return send(call)
	case call.Renews():
		r, renewed := m.claims.tokens.Newer(call)
		if !renewed {
			r = send(call.With(m.claims.tokens))
			m.claims.tokens = m.claims.tokens.After(call, r)
		}
		return r
	}
	call = call.With(m.claims.tokens)
	if r, tokenless := call.Tokenless(m.runner.LookupEnv); tokenless {
		return r
	}
	return send(call)
}

// discardTokens closes the workflows that a shared middleware left.
func (r *remote) discardTokens(ctx context.Context) error {
	book := r.scenario.Playbook
	if book.Middleware == nil || !book.Middleware.Shared {
		return nil
	}
	digest, _, err := tool.Share(book, book.Tool(book.Middleware.RefreshWith), 0).Credential(r.world.lookupEnv)
	if err != nil {
		return nil // so no refresh was sent
	}
	return r.claims().DiscardTokens(ctx, r.id+digest)
}

// DiscardQueue closes what workers keep for a task queue that none will poll again.
func (s Server) DiscardQueue(ctx context.Context, taskQueue string) error {
	return s.claims().DiscardPublished(ctx, taskQueue)
}

func (s Server) claims() claim.Store {
	return claim.Store{Service: s.Client.WorkflowService(), Namespace: s.Namespace}
}
