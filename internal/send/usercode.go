package send

import (
	"context"
	"sync"
)

// registry holds a user's functions by name. Its zero value is empty, and it is
// safe for concurrent use.
type registry[K comparable, F any] struct{ byKey sync.Map }

// add reports whether key was free.
func (r *registry[K, F]) add(key K, f F) bool {
	_, taken := r.byKey.LoadOrStore(key, f)
	return !taken
}

func (r *registry[K, F]) get(key K) (F, bool) {
	stored, _ := r.byKey.Load(key)
	f, ok := stored.(F)
	return f, ok
}

// detached runs a user's code, and returns what it returns, or what crashed makes
// of its panic, which is nil for a runtime.Goexit. Go cannot stop the code, so if
// ctx ends first it is left running and finished is false.
func detached[T any](ctx context.Context, run func() T, crashed func(panicked any) T) (out T, finished bool) {
	done := make(chan T, 1)
	go func() {
		returned := false
		defer func() {
			if !returned {
				done <- crashed(recover())
			}
		}()
		done <- run()
		returned = true
	}()
	select {
	case out = <-done:
		return out, true
	case <-ctx.Done():
		return out, false
	}
}
