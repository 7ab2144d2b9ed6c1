package main

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

func (a *app) setUpLogs() error {
	level, temporalLevel := slog.LevelInfo, slog.LevelWarn
	if a.logLevel != "" {
		if level.UnmarshalText([]byte(a.logLevel)) != nil {
			return usagef("--log-level is %q; use debug, info, warn or error", a.logLevel)
		}
		temporalLevel = level
	}
	var handler slog.Handler
	switch options := (&slog.HandlerOptions{Level: level}); a.logFormat {
	case "text":
		handler = slog.NewTextHandler(a.stderr, options)
	case "json":
		handler = slog.NewJSONHandler(a.stderr, options)
	default:
		return usagef("--log-format is %q; use text or json", a.logFormat)
	}
	a.log, a.temporalLog = slog.New(handler), slog.New(handler)
	if level > slog.LevelDebug {
		logged, _ := lru.New[string, time.Time](1024) // fails only for a size below 1
		a.temporalLog = slog.New(quietHandler{Handler: handler, level: temporalLevel, logged: logged})
	}
	return nil
}

// repeatAfter is how long one error about one session is not logged again.
const repeatAfter = time.Minute

// quietHandler makes the SDK's log fit for an operator. The SDK reports a
// session that waits for another worker as a panic, with a stack, twice for
// each of Temporal's attempts.
type quietHandler struct {
	slog.Handler
	level slog.Level
	// session is the id among the attributes given to WithAttrs, if any.
	session string
	logged  *lru.Cache[string, time.Time]
}

func (h quietHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h quietHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		if attr.Key == "WorkflowID" {
			h.session = attr.Value.String()
		}
	}
	h.Handler = h.Handler.WithAttrs(attrs)
	return h
}

func (h quietHandler) Handle(ctx context.Context, r slog.Record) error {
	quiet, session, cause := slog.NewRecord(r.Time, r.Level, r.Message, r.PC), h.session, ""
	if r.Message == "Workflow panic" {
		quiet.Message = "A session cannot go on here"
	}
	for attr := range r.Attrs {
		switch attr.Key {
		case "StackTrace", "stackTrace", "PanicStack":
			continue
		case "WorkflowID":
			session = attr.Value.String()
		case "Error":
			cause = fmt.Sprint(attr.Value.Any())
			attr = slog.String(attr.Key, cause)
		}
		quiet.AddAttrs(attr)
	}
	if strings.HasPrefix(r.Message, "RecordActivityHeartbeat") && cause == context.Canceled.Error() {
		return nil // the call finished while it was reporting
	}
	if cause != "" {
		key := session + " " + cause
		if last, ok := h.logged.Get(key); ok && r.Time.Sub(last) < repeatAfter {
			return nil
		}
		h.logged.Add(key, r.Time)
	}
	return h.Handler.Handle(ctx, quiet)
}
