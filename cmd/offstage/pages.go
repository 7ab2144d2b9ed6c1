package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// pageServer is a small HTTP server whose port is taken before its pages are ready,
// so that a busy port is the first thing to be reported.
type pageServer struct {
	url      string
	listener net.Listener
	server   http.Server
}

// listen takes an address; use says what for.
func listen(address, use string) (*pageServer, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s for %s: %w", address, use, cmp.Or(errors.Unwrap(err), err))
	}
	return &pageServer{url: "http://" + listener.Addr().String(), listener: listener, server: http.Server{ReadHeaderTimeout: 10 * time.Second}}, nil
}

// serve answers with pages until close.
func (s *pageServer) serve(pages http.Handler, log *slog.Logger) {
	s.server.Handler, s.server.ErrorLog = pages, slog.NewLogLogger(log.Handler(), slog.LevelWarn)
	go func() {
		if err := s.server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("No longer serving", "url", s.url, "Error", err)
		}
	}()
}

func (s *pageServer) close() {
	s.server.Close()
	s.listener.Close() // in case it was never served
}
