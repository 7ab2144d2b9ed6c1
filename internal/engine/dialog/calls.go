package dialog

import "github.com/offstage/offstage/internal/lang"

// countCall notes an attempt at a tool of the playbook's.
func (e *Engine) countCall(id string) {
	if !e.book.ReadsCalls || e.book.Tool(id) == nil {
		return
	}
	// It is replaced and never changed, so that copies of the state may share it.
	e.s.Calls = e.s.Calls.Clone().Set(id, lang.Field[int64](e.s.Calls, id)+1)
}

// withCalls adds "calls" to a scope, if the playbook reads it.
func (e *Engine) withCalls(scope *lang.Dict) *lang.Dict {
	if !e.book.ReadsCalls {
		return scope
	}
	calls := lang.NewDict()
	for _, t := range e.book.Tools {
		calls.Set(t.ID, lang.Field[int64](e.s.Calls, t.ID))
	}
	return scope.Set("calls", calls)
}
