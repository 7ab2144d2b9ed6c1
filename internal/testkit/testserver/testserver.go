// Package testserver gives the tests of a package one embedded Temporal server
// to share, started when the first of them asks for it:
//
//	func TestMain(m *testing.M) { testserver.Main(m) }
//
//	func TestTurn(t *testing.T) {
//		w := worker.New(testserver.Client(t), testserver.TaskQueue(t), worker.Options{})
//		...
//	}
package testserver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/offstage/offstage/internal/cli/devserver"
)

var shared struct {
	inMain bool
	once   sync.Once
	server *devserver.Server
	client client.Client
	err    error
}

// Main runs the tests, then stops the shared server if one was started. It
// returns, so TestMain may clean up after it; the testing package sets the exit code.
func Main(m *testing.M) {
	shared.inMain = true
	m.Run()
	if shared.client != nil {
		shared.client.Close()
	}
	if shared.server != nil {
		if err := shared.server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "stop the shared Temporal server:", err)
			os.Exit(1)
		}
	}
}

// Address is the shared server's host:port. Its namespace is "default".
func Address(t testing.TB) string {
	t.Helper()
	start(t)
	return shared.server.Address()
}

// ExampleAddress is Address for an Example function, which has no test to fail. It panics instead.
func ExampleAddress() string {
	if shared.once.Do(func() { shared.err = startShared() }); shared.err != nil {
		panic(shared.err)
	}
	return shared.server.Address()
}

// Client is a client of the shared server that logs nothing. Do not close it.
func Client(t testing.TB) client.Client {
	t.Helper()
	start(t)
	return shared.client
}

func start(t testing.TB) {
	t.Helper()
	shared.once.Do(func() { shared.err = startShared() })
	require.NoError(t, shared.err, "start the shared Temporal server")
}

func startShared() (err error) {
	if !shared.inMain {
		return errors.New("nothing would stop it: call testserver.Main from TestMain")
	}
	if shared.server, err = devserver.Start(context.Background(), devserver.Options{}); err != nil {
		return err
	}
	shared.client, err = client.Dial(client.Options{
		HostPort: shared.server.Address(), Logger: slog.New(slog.DiscardHandler),
		ConnectionOptions: client.ConnectionOptions{GrpcCompression: &client.GrpcCompressionNone{}}, // as the command line's
	})
	return err
}

var (
	queues   atomic.Int64
	notPlain = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
)

// TaskQueue returns a new name, based on the test's, at every call. It also
// serves as a workflow id.
func TaskQueue(t testing.TB) string {
	return fmt.Sprintf("%.80s-%d", notPlain.ReplaceAllString(t.Name(), "-"), queues.Add(1))
}
