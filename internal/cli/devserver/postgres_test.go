package devserver_test

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
	"github.com/stretchr/testify/require"
	"go.temporal.io/server/common/testing/freeport"

	"github.com/offstage/offstage/internal/cli/devserver"
	"github.com/offstage/offstage/internal/cli/scenario"
)

func TestPostgres(t *testing.T) {
	t.Parallel()
	o := devserver.Options{Postgres: postgres(t)}
	first := start(t, o)
	beginCall(t, dial(t, first.Address(), ""))

	_, err := devserver.Start(t.Context(), o)
	require.ErrorContains(t, err, "another server is using it")

	require.NoError(t, first.Stop())
	finishCall(t, dial(t, start(t, o).Address(), ""))
}

func TestScenariosOnPostgres(t *testing.T) {
	c := dial(t, start(t, devserver.Options{Postgres: postgres(t)}).Address(), "")
	paths, err := scenario.Find("../../../testdata/scenarios")
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(paths), 50)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			s, err := scenario.Load(path)
			require.NoError(t, err)
			report, err := s.RunOn(t.Context(), scenario.Server{Client: c})
			require.NoError(t, err)
			require.Empty(t, report.Differences)
		})
	}
}

// postgres starts a PostgreSQL server on loopback for the length of the test,
// and returns the URL of an empty database on it.
//
// The test is skipped unless OFFSTAGE_TEST_POSTGRES=1, and with it fails if the
// server cannot be started. initdb and postgres come from the folder in
// OFFSTAGE_TEST_POSTGRES_BIN, or else from PATH.
func postgres(t testing.TB) string {
	t.Helper()
	if os.Getenv("OFFSTAGE_TEST_POSTGRES") != "1" {
		t.Skip("set OFFSTAGE_TEST_POSTGRES=1 to test on a real PostgreSQL")
	}

	// Not t.TempDir, whose parent is closed to the user that root hands over to.
	dir, err := os.MkdirTemp("", "offstage-postgres-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })

	// A password, since any user of this machine can reach the port.
	password, passwordFile := rand.Text(), filepath.Join(dir, "password")
	require.NoError(t, os.WriteFile(passwordFile, []byte(password), 0o644))
	out, err := postgresCommand(t, dir, "initdb", "--pgdata=data", "--username=offstage", "--pwfile="+passwordFile,
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync").CombinedOutput()
	require.NoError(t, err, "initdb: %s", out)

	logFile, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	defer logFile.Close()
	port := freeport.MustGetFreePort()
	server := postgresCommand(t, dir, "postgres", "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-k", "")
	server.Stderr = logFile
	require.NoError(t, server.Start())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = server.Wait() // its log says more than its status
	}()
	t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt) // a fast shutdown; fails only if it has gone
		<-exited
	})

	url := fmt.Sprintf("postgres://offstage:%s@127.0.0.1:%d/postgres?sslmode=disable", password, port)
	if err := awaitPostgres(t, url, exited); err != nil {
		log, _ := os.ReadFile(logFile.Name())
		t.Fatalf("PostgreSQL did not start: %v\n%s", err, log)
	}
	return url
}

func postgresCommand(t testing.TB, dir, program string, args ...string) *exec.Cmd {
	t.Helper()
	path, err := exec.LookPath(filepath.Join(os.Getenv("OFFSTAGE_TEST_POSTGRES_BIN"), program))
	require.NoError(t, err, "put PostgreSQL's programs on PATH, or name their folder in OFFSTAGE_TEST_POSTGRES_BIN")
	cmd := exec.Command(path, args...)
	cmd.Dir = dir
	require.NoError(t, confine(cmd))
	return cmd
}

func awaitPostgres(t testing.TB, url string, exited <-chan struct{}) error {
	db, err := sql.Open("pgx", url)
	if err != nil {
		return err
	}
	defer db.Close()
	deadline := time.After(time.Minute)
	for {
		err := db.PingContext(t.Context())
		if err == nil {
			return nil
		}
		select {
		case <-exited:
			return err
		case <-deadline:
			return err
		case <-time.After(20 * time.Millisecond):
		}
	}
}
