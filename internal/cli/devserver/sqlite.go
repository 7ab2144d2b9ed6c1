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
	"reflect"
	"time"

	"github.com/gofrs/flock"
	"github.com/jmoiron/sqlx"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	persistence "go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/resolver"
	sqliteschema "go.temporal.io/server/schema/sqlite"
)

const (
	databaseFile = "temporal.db"
	// Updating the list of workflows is slow, and SQLite has one writer for each
	// file. In a file of its own it does not hold up turns.
	visibilityFile = "visibility.db"
	lockFile       = "temporal.lock"
)

func openDataDir(ctx context.Context, dir string) (_ *store, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot use data folder %s: %w", dir, err)
		}
	}()
	if err := makeDataDir(dir); err != nil {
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
	main, mainPool, err := openFile(ctx, filepath.Join(dir, databaseFile), synchronous)
	if err != nil {
		return nil, errors.Join(err, release())
	}
	visibility, visibilityPool, err := openFile(ctx, filepath.Join(dir, visibilityFile), synchronous)
	if err != nil {
		return nil, errors.Join(err, closePool(mainPool), release())
	}
	return &store{sql: main, visibility: &visibility, shards: 1, release: func() error {
		return errors.Join(closePool(mainPool), closePool(visibilityPool), release())
	}}, nil
}

func openFile(ctx context.Context, path, synchronous string) (config.SQL, *sql.DB, error) {
	name, err := prepareSQLite(ctx, path, synchronous)
	if err != nil {
		return config.SQL{}, nil, err
	}
	cfg := config.SQL{
		PluginName:   sqliteplugin.PluginName,
		DatabaseName: name,
		ConnectAttributes: map[string]string{
			"mode":         "rw",
			"journal_mode": "wal",
			"synchronous":  synchronous,
			"busy_timeout": "10000",
			// Temporal keeps one pool for each set of attributes. SQLite ignores this
			// pragma, which keeps a later server in this process off our closed pool.
			"offstage_run": "'" + rand.Text() + "'",
		},
	}
	pool, err := temporalPool(&cfg)
	return cfg, pool, err
}

// temporalPool finds the pool that Temporal's services share. Its SQLite plugin
// never closes it and offers no way to, so without this the goroutines that
// outlive a stop could write to a folder that has been removed or handed on.
func temporalPool(cfg *config.SQL) (*sql.DB, error) {
	db, err := persistence.NewSQLDB(sqlplugin.DbKindUnknown, cfg, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return nil, err
	}
	field := reflect.ValueOf(db).Elem().FieldByName("db")
	if !field.IsValid() || field.Type() != reflect.TypeFor[*sqlx.DB]() {
		return nil, errors.New("this version of Temporal keeps its SQLite pool somewhere else")
	}
	return (*sqlx.DB)(field.UnsafePointer()).DB, nil
}

// closePool also waits for a connection that is in use, which Close does not.
func closePool(pool *sql.DB) error {
	err := pool.Close()
	for deadline := time.Now().Add(10 * time.Second); pool.Stats().OpenConnections > 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("the database is still in use after the server stopped")
		}
	}
	return err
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

// makeDataDir keeps a folder that it makes out of git, since it will hold calls and their key.
func makeDataDir(dir string) error {
	_, missing := os.Stat(dir)
	if err := os.MkdirAll(dir, 0o700); err != nil || missing == nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)
}
