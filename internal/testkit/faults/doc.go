// Package faults holds the tests that need real processes: they kill and pause
// workers and the server, cut and slow connections, and reset sessions, and then check the
// promises against the backend's own ledger and the server's own files.
//
// The long form:
//
//	go test ./internal/testkit/faults -run Storm -v -timeout 30m -sessions 1000 -seed 7
package faults
