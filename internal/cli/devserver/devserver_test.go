package devserver_test

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/offstage/offstage/internal/cli/devserver"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

// childDir makes the test binary a server on that folder, for a test to kill.
const childDir = "DEVSERVER_TEST_CHILD_DIR"

func TestMain(m *testing.M) {
	dir := os.Getenv(childDir)
	if dir == "" {
		testserver.Main(m)
		return
	}
	s, err := devserver.Start(context.Background(), devserver.Options{DataDir: dir})
	if err != nil {
		panic(err)
	}
	fmt.Println(s.Address())
	_, _ = io.Copy(io.Discard, os.Stdin) // until the parent goes away
}

func start(t *testing.T, o devserver.Options) *devserver.Server {
	t.Helper()
	s, err := devserver.Start(t.Context(), o)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Stop()) })
	return s
}

func dial(t *testing.T, address, namespace string) client.Client {
	t.Helper()
	c, err := client.Dial(client.Options{HostPort: address, Namespace: namespace, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func port(address string) int {
	return int(netip.MustParseAddrPort(strings.TrimPrefix(address, "http://")).Port())
}

func echo(ctx workflow.Context) (word string, _ error) {
	workflow.GetSignalChannel(ctx, "word").Receive(ctx, &word)
	return word, nil
}

// beginCall leaves a workflow with every search attribute and a signal in the
// store, for finishCall to find.
func beginCall(t *testing.T, c client.Client) {
	t.Helper()
	_, err := c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{
		ID: "call", TaskQueue: "calls",
		TypedSearchAttributes: temporal.NewSearchAttributes(
			temporal.NewSearchAttributeKeyKeyword("OffstagePlaybook").ValueSet("booking"),
			temporal.NewSearchAttributeKeyKeyword("OffstageOutcome").ValueSet("booked"),
			temporal.NewSearchAttributeKeyKeyword("OffstageFailedTool").ValueSet("charge"),
		),
	}, echo)
	require.NoError(t, err)
	require.NoError(t, c.SignalWorkflow(t.Context(), "call", "", "word", "hello"))
}

func finishCall(t *testing.T, c client.Client) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	w := worker.New(c, "calls", worker.Options{})
	w.RegisterWorkflow(echo)
	require.NoError(t, w.Start())
	defer w.Stop()

	var word string
	require.NoError(t, c.GetWorkflow(ctx, "call", "").Get(ctx, &word))
	require.Equal(t, "hello", word)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		found, err := c.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{
			Query: "OffstagePlaybook = 'booking' AND OffstageOutcome = 'booked' AND OffstageFailedTool = 'charge'",
		})
		require.NoError(t, err)
		require.EqualValues(t, 1, found.GetCount())
	}, time.Minute, 20*time.Millisecond)
}

func TestThrowawayServerIsQuietAndLeavesNothing(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	var logs bytes.Buffer
	s := start(t, devserver.Options{Namespace: "clinic", Logger: slog.New(slog.NewTextHandler(&logs, nil))})
	require.Empty(t, s.UIURL())

	c := dial(t, s.Address(), "clinic")
	beginCall(t, c)
	ns, err := c.WorkflowService().DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: "clinic"})
	require.NoError(t, err)
	require.Equal(t, 30*24*time.Hour, ns.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration())

	require.NoError(t, s.Stop())
	require.Empty(t, logs.String())
	left, err := os.ReadDir(tmp)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestDataSurvivesKill(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new", "50% off? #1")
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), childDir+"="+dir)
	var stderr bytes.Buffer
	child.Stderr = &stderr
	_, err := child.StdinPipe()
	require.NoError(t, err)
	stdout, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	address, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	address = strings.TrimSpace(address)

	_, err = devserver.Start(t.Context(), devserver.Options{DataDir: dir})
	require.EqualError(t, err, "cannot use data folder "+dir+": another server is using it")

	beginCall(t, dial(t, address, ""))
	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())
	require.Empty(t, stderr.String())

	s := start(t, devserver.Options{DataDir: dir, Port: port(address)})
	finishCall(t, dial(t, s.Address(), ""))
}

func TestRestartAdoptsANamespaceMadeByHand(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := start(t, devserver.Options{DataDir: dir})
	_, err := dial(t, first.Address(), "").WorkflowService().RegisterNamespace(t.Context(), &workflowservice.RegisterNamespaceRequest{
		Namespace: "clinic", WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	})
	require.NoError(t, err)
	require.NoError(t, first.Stop())

	second := start(t, devserver.Options{DataDir: dir, Namespace: "clinic"})
	beginCall(t, dial(t, second.Address(), "clinic"))
}

func TestEmptiedDataDirStartsAfresh(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for range 2 {
		s := start(t, devserver.Options{DataDir: dir})
		c := dial(t, s.Address(), "")
		_, err := c.DescribeWorkflowExecution(t.Context(), "call", "")
		require.ErrorContains(t, err, "not found")
		beginCall(t, c)
		if runtime.GOOS == "linux" {
			require.NotEmpty(t, openFiles(dir))
		}
		require.NoError(t, s.Stop())
		require.Empty(t, openFiles(dir), "Stop closes the database")
		require.NoError(t, os.RemoveAll(dir))
	}
}

// openFiles lists the files under dir that this process has open, on Linux.
func openFiles(dir string) (paths []string) {
	fds, _ := filepath.Glob("/proc/self/fd/*")
	for _, fd := range fds {
		if path, _ := os.Readlink(fd); strings.HasPrefix(path, dir) {
			paths = append(paths, path)
		}
	}
	return paths
}

func TestStartRefuses(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	busy := port(l.Addr().String())
	inUse := "cannot use port " + strconv.Itoa(busy) + " for "

	notFolder := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(notFolder, nil, 0o600))
	garbage := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(garbage, "temporal.db"), bytes.Repeat([]byte("junk"), 1024), 0o600))
	old := t.TempDir()
	db, err := sql.Open("sqlite", filepath.Join(old, "temporal.db"))
	require.NoError(t, err)
	_, err = db.Exec("CREATE TABLE offstage_schema AS SELECT '0.1/0.1' AS version")
	require.NoError(t, err)
	require.NoError(t, db.Close())

	// Sharing a folder shows that a failed start lets go of it.
	dir := t.TempDir()
	refuses := func(want string, o devserver.Options) {
		t.Helper()
		_, err := devserver.Start(t.Context(), o)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "\n")
		require.NotContains(t, err.Error(), "hunter2")
	}
	refuses(inUse+"Temporal: ", devserver.Options{DataDir: dir, Port: busy})
	refuses(inUse+"Temporal's HTTP API: ", devserver.Options{DataDir: dir, HTTPPort: busy})
	refuses(inUse+"the Temporal UI: ", devserver.Options{DataDir: dir, UI: true, UIPort: busy})
	refuses("cannot use port 70000 for Temporal: ", devserver.Options{DataDir: dir, Port: 70000})
	require.NoError(t, l.Close())
	refuses("is given for both Temporal and Temporal's HTTP API", devserver.Options{DataDir: dir, Port: busy, HTTPPort: busy})

	refuses("cannot use data folder "+notFolder, devserver.Options{DataDir: notFolder})
	refuses("file is not a database", devserver.Options{DataDir: garbage})
	refuses("it has Temporal schema 0.1/0.1 and this build needs", devserver.Options{DataDir: old})
	refuses("must look like postgres://", devserver.Options{Postgres: "postgres://me:hunter2@127.0.0.1:port/db"})
	if os.Geteuid() > 0 { // root can write anywhere, and Windows has no such mode
		readOnly := t.TempDir()
		require.NoError(t, os.Chmod(readOnly, 0o500))
		refuses("permission denied", devserver.Options{DataDir: readOnly})
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = devserver.Start(cancelled, devserver.Options{})
	require.ErrorIs(t, err, context.Canceled)
}
