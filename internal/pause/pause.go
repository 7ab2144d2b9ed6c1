// Package pause waits in a way that a context can cut short.
package pause

import (
	"context"
	"time"
)

// For waits d, and reports false if ctx ended first.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
