package devserver

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"go.temporal.io/server/common/config"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	sqliteschema "go.temporal.io/server/schema/sqlite"
)

const (
	databaseFile = "temporal.db"
	lockFile     = "temporal.lock"
)

func openDataDir(ctx context.Context, dir string) (_ *store, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot use data folder %s: %w", dir, err)
		}
	}()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// The kernel drops this lock when its holder dies, so it is never stale.
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, errors.New("another server is using it")
	}
	return openSQLite(ctx, dir, "full", lock.Unlock)
}

func openThrowaway(ctx context.Context) (*store, error) {
	dir, err := os.MkdirTemp("", "offstage-temporal-")
	if err != nil {
		return nil, fmt.Errorf("create a throwaway database: %w", err)
	}
	return openSQLite(ctx, dir, "off", func() error { return os.RemoveAll(dir) })
}

// openSQLite hands release to the store, or calls it if there is none.
func openSQLite(ctx context.Context, dir, synchronous string, release func() error) (*store, error) {
	name, err := prepareSQLite(ctx, filepath.Join(dir, databaseFile), synchronous)
	if err != nil {
		return nil, errors.Join(err, release())
	}
	return &store{
		sql: config.SQL{
			PluginName:   sqliteplugin.PluginName,
			DatabaseName: name,
			ConnectAttributes: map[string]string{
				"mode":         "rw",
				"journal_mode": "wal",
				"synchronous":  synchronous,
				"busy_timeout": "10000",
				// Temporal keeps one connection per set of attributes and never closes
				// it. This pragma, which SQLite ignores, keeps a later server in this
				// process off it, as the file may have been replaced by then.
				"offstage_run": "'" + rand.Text() + "'",
			},
			// For the same reason, only expiry gives the file back after Stop.
			MaxConnLifetime: time.Minute,
		},
		shards:  1,
		release: release,
	}, nil
}

// prepareSQLite makes path a writable database with the schema, and returns
// its name as it must appear in a file: URI.
func prepareSQLite(ctx context.Context, path, synchronous string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	// Left to SQLite, the file would be readable by other users. One that exists
	// is not opened, as closing it would drop this process's locks on it.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return "", err
	}

	name := (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
	db, err := sql.Open("sqlite", "file:"+name+"?_pragma=busy_timeout=10000&_pragma=synchronous="+synchronous)
	if err != nil {
		return "", err
	}
	defer db.Close()
	return name, ensureSchema(ctx, db, "sqlite/v3", sqliteschema.Version+"/"+sqliteschema.VisibilityVersion)
}
