package devserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"go.temporal.io/server/common/log/tag"
)

// serverLog is the logger that Temporal's services write to. It also takes the
// place of their way out: they report what they cannot survive with Fatal, and
// expect it not to return.
type serverLog struct {
	out *slog.Logger

	// serving is false while the services start and stop. They miss each other
	// then and say so in dozens of errors, which are lowered to debug level.
	serving atomic.Bool
	fatal   atomic.Pointer[error]
}

func newServerLog(out *slog.Logger) *serverLog {
	return &serverLog{out: cmp.Or(out, slog.New(slog.DiscardHandler))}
}

func (l *serverLog) Debug(string, ...tag.Tag)           {}
func (l *serverLog) Info(string, ...tag.Tag)            {}
func (l *serverLog) Warn(msg string, tags ...tag.Tag)   { l.write(slog.LevelDebug, msg, tags) }
func (l *serverLog) Error(msg string, tags ...tag.Tag)  { l.write(slog.LevelError, msg, tags) }
func (l *serverLog) DPanic(msg string, tags ...tag.Tag) { l.write(slog.LevelError, msg, tags) }
func (l *serverLog) Panic(msg string, tags ...tag.Tag)  { l.Fatal(msg, tags...) }

// Fatal ends the calling goroutine rather than the process, and keeps the
// first cause for guard to return.
func (l *serverLog) Fatal(msg string, tags ...tag.Tag) {
	err := errors.New(msg)
	for _, t := range tags {
		if t.Key() == "error" {
			err = fmt.Errorf("%s: %v", msg, t.Value())
		}
	}
	l.fatal.CompareAndSwap(nil, &err)
	l.write(slog.LevelError, msg, tags)
	runtime.Goexit()
}

// guard runs server code on a goroutine that Fatal may end.
func (l *serverLog) guard(f func() error) error {
	var err error
	var running sync.WaitGroup
	running.Go(func() {
		defer func() {
			// On the way out, a sync.OnceValue turns Fatal's exit into a panic.
			if l.fatal.Load() != nil {
				_ = recover()
			}
		}()
		err = f()
	})
	running.Wait()
	if fatal := l.fatal.Load(); fatal != nil {
		return *fatal
	}
	return err
}

func (l *serverLog) write(level slog.Level, msg string, tags []tag.Tag) {
	if !l.serving.Load() || slices.ContainsFunc(tags, callerHungUp) {
		level = slog.LevelDebug
	}
	ctx := context.Background()
	if !l.out.Enabled(ctx, level) {
		return
	}
	attrs := make([]slog.Attr, len(tags))
	for i, t := range tags {
		attrs[i] = slog.Any(t.Key(), t.Value())
	}
	l.out.LogAttrs(ctx, level, msg, attrs...)
}

// callerHungUp recognises the error of a request that its caller gave up on. The
// server has flattened it to text by the time it is logged.
func callerHungUp(t tag.Tag) bool {
	return t.Key() == "error" && strings.HasSuffix(fmt.Sprint(t.Value()), context.Canceled.Error())
}
