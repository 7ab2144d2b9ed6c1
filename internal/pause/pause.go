// Package pause waits in a way that a context can cut short, and reads how long a server asks for.
package pause

import (
	"context"
	"net/http"
	"strconv"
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

// RetryAfter reads that header, as a number of seconds or a date. It is zero if
// resp is nil or asks for no wait.
func RetryAfter(resp *http.Response) time.Duration {
	if resp == nil {
		return 0
	}
	const mostSeconds = 1e6 // far more than anyone waits, and far from overflowing
	value := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, mostSeconds) * float64(time.Second))
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
