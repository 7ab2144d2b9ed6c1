// Package devserver runs a real Temporal server, and its Web UI, inside this
// process. It listens on loopback only, calls nothing outside, and is tuned
// for conversations: docs/cluster.md explains the settings.
//
// Linking it takes a while, so only the command and tests should import it.
package devserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"go.temporal.io/server/temporal"
)

// Options configures a server. The zero value is a quiet, throwaway server on
// free ports.
type Options struct {
	// DataDir holds the SQLite database, and is created if need be. Every commit
	// is synced, so nothing acknowledged is lost to a kill or a power cut. One
	// server may use a folder at a time.
	//
	// Empty means a throwaway database that Stop removes. It is never synced,
	// so it is faster than anything that keeps its data.
	DataDir string

	// Postgres is a postgres:// URL to store in instead of SQLite. The database
	// must be empty, or one that this package set up. DataDir is then unused.
	Postgres string

	// Port, HTTPPort and UIPort are the ports of the gRPC API, the HTTP API and
	// the Web UI on 127.0.0.1. Zero picks a free one.
	Port, HTTPPort, UIPort int

	// UI serves the Web UI, and runs the system worker that its batch actions need.
	UI bool
	// CodecEndpoint, if set, is the URL at which the UI has payloads decoded, in place of ServeCodec.
	CodecEndpoint string

	// Namespace is created if it is missing. Empty means "default".
	Namespace string

	// Logger receives the running server's errors, and its warnings at debug
	// level. Nil is quiet.
	Logger *slog.Logger
}

// Server is a running Temporal server.
type Server struct {
	codec atomic.Pointer[http.Handler]
	ports ports
	log   *serverLog

	// cleanups undo each step of Start. Stop runs them last to first.
	cleanups []func() error
	stopOnce sync.Once
	stopErr  error
}

// Start returns once a workflow can be started with offstage's search
// attributes. The context bounds the start only; call Stop to end the server.
func Start(ctx context.Context, o Options) (*Server, error) {
	o.Namespace = cmp.Or(o.Namespace, "default")
	s := &Server{log: newServerLog(o.Logger)}
	if err := s.start(ctx, o); err != nil {
		_ = s.Stop() // why it did not start is the one error worth reading
		return nil, err
	}
	s.log.serving.Store(true)
	return s, nil
}

func (s *Server) start(ctx context.Context, o Options) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	db, err := openStore(ctx, o)
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, db.release)

	if s.ports, err = choosePorts(o); err != nil {
		return err
	}
	if err := createNamespace(db, o.Namespace); err != nil {
		return err
	}

	var server temporal.Server
	err = s.log.guard(func() (err error) {
		if server, err = newServer(db, s.ports, o.UI, s.log); err != nil {
			return err
		}
		return server.Start()
	})
	if err != nil {
		return fmt.Errorf("start Temporal: %w", err)
	}
	s.cleanups = append(s.cleanups, func() error { return s.log.guard(server.Stop) })

	// The UI dials at once and backs off when refused, so it comes second.
	if o.UI {
		stopUI, err := s.serveUI(o)
		if err != nil {
			return err
		}
		s.cleanups = append(s.cleanups, stopUI)
	}
	return awaitNamespace(ctx, s.Address(), o.Namespace)
}

// Address is the host:port that Temporal clients and workers dial.
func (s *Server) Address() string { return address(s.ports.frontend) }

// HTTPAddress is the host:port of Temporal's HTTP API.
func (s *Server) HTTPAddress() string { return address(s.ports.http) }

// UIURL is the Web UI's URL, with no trailing slash, or "" if there is no UI.
func (s *Server) UIURL() string {
	if s.ports.ui == 0 {
		return ""
	}
	return "http://" + address(s.ports.ui)
}

// Stop shuts the server down and frees its ports and its store. Stop workers
// first: their open polls delay it by a second. Calling it again is harmless.
func (s *Server) Stop() error {
	s.stopOnce.Do(func() {
		s.log.serving.Store(false)
		for _, cleanup := range slices.Backward(s.cleanups) {
			s.stopErr = errors.Join(s.stopErr, cleanup())
		}
	})
	return s.stopErr
}
