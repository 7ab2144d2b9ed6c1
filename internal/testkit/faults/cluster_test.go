package faults

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/internal/cli/devserver"
	"github.com/offstage/offstage/worker"
)

// TestMain doubles as the server and the worker, which the tests run as children.
func TestMain(m *testing.M) {
	role := map[string]func(context.Context) error{"server": runServer, "worker": runWorker}[os.Getenv("ROLE")]
	if role == nil {
		m.Run()
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // ends when the parent does, however it does
		os.Exit(1)
	}()
	err := role(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func debugLog() *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func runServer(ctx context.Context) error {
	port, _ := strconv.Atoi(os.Getenv("PORT"))
	server, err := devserver.Start(ctx, devserver.Options{DataDir: os.Getenv("DATA"), Port: port, Logger: slog.Default()})
	if err != nil {
		return err
	}
	fmt.Println(server.Address())
	<-ctx.Done()
	return server.Stop()
}

func runWorker(ctx context.Context) error {
	c, err := temporal.Dial(temporal.Options{HostPort: os.Getenv("ADDRESS"), Logger: log.NewStructuredLogger(debugLog())})
	if err != nil {
		return err
	}
	w, err := worker.New(c, worker.Options{Logger: debugLog()})
	if err != nil {
		return err
	}
	if err := w.LoadFile(os.Getenv("PLAYBOOK")); err != nil {
		return err
	}
	if err := w.Start(); err != nil {
		return err
	}
	fmt.Println("ready")
	<-ctx.Done()
	w.Stop()
	return nil
}

// cluster is a server and its workers, with every connection going through a
// relay that can cut or delay it. Its files, logs included, are all in dir.
type cluster struct {
	testing.TB
	dir     string
	env     []string
	server  *exec.Cmd
	workers []*exec.Cmd
	// links has a relay for each worker, and then the clients'.
	links []*relay
	// names holds each worker's ${WORKER}, which no two processes share.
	names    []string
	spawned  int
	temporal temporal.Client
	client   *client.Client
}

func newCluster(t testing.TB, playbook string, workers int, env ...string) *cluster {
	c := &cluster{TB: t, dir: t.TempDir()}
	key, path := worker.NewKey(), filepath.Join(t.TempDir(), "shop.yaml")
	require.NoError(t, os.WriteFile(path, []byte(playbook), 0o600))
	c.env = append(env, "DATA="+c.dir, "PLAYBOOK="+path, "OFFSTAGE_KEY="+key)

	address := c.startServer()
	_, port, _ := net.SplitHostPort(address)
	for range workers + 1 {
		c.links = append(c.links, newRelay(t, address))
	}
	c.env = append(c.env, "PORT="+port)
	c.workers, c.names = make([]*exec.Cmd, workers), make([]string, workers)
	for i := range workers {
		c.startWorker(i)
	}
	var err error
	c.temporal, err = temporal.Dial(temporal.Options{HostPort: c.links[workers].Addr().String(), Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(t, err)
	t.Cleanup(c.temporal.Close)
	c.client, err = client.New(c.temporal, client.Options{Key: key})
	require.NoError(t, err)
	return c
}

func (c *cluster) startServer() (address string) {
	c.server, address = c.spawn("server")
	return address
}

func (c *cluster) startWorker(i int) {
	c.spawned++
	c.names[i] = fmt.Sprint("worker-", c.spawned)
	c.workers[i], _ = c.spawn("worker", "ADDRESS="+c.links[i].Addr().String(), "WORKER="+c.names[i])
}

// spawn starts a child, and returns the line that it prints when it is ready.
func (c *cluster) spawn(role string, env ...string) (*exec.Cmd, string) {
	logFile, err := os.OpenFile(filepath.Join(c.dir, role+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(c, err)
	defer logFile.Close()
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = slices.Concat([]string{"ROLE=" + role}, c.env, env), logFile
	_, err = cmd.StdinPipe()
	require.NoError(c, err)
	out, err := cmd.StdoutPipe()
	require.NoError(c, err)
	require.NoError(c, cmd.Start())
	c.Cleanup(func() { stop(cmd, syscall.SIGKILL) })

	lines := bufio.NewScanner(out)
	if !lines.Scan() {
		logged, _ := os.ReadFile(logFile.Name())
		c.Fatalf("the %s did not start:\n%s", role, logged[max(0, len(logged)-2000):])
	}
	return cmd, lines.Text()
}

func stop(cmd *exec.Cmd, how syscall.Signal) {
	_ = cmd.Process.Signal(how) // it may be gone already
	_ = cmd.Wait()
}

// freeze pauses a child until thaw is called.
func freeze(cmd *exec.Cmd) (thaw func()) {
	_ = cmd.Process.Signal(syscall.SIGSTOP) // it may be gone already
	return func() { _ = cmd.Process.Signal(syscall.SIGCONT) }
}
