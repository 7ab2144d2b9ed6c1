package devserver

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"

	"go.temporal.io/server/common/config"
	"go.temporal.io/server/schema"
)

// store is a database that has Temporal's schema and that no other server is using.
type store struct {
	sql config.SQL
	// visibility is nil if it shares that database.
	visibility *config.SQL
	shards     int32
	release    func() error
}

func openStore(ctx context.Context, o Options) (*store, error) {
	switch {
	case o.Postgres != "":
		return openPostgres(ctx, o.Postgres)
	case o.DataDir != "":
		return openDataDir(ctx, o.DataDir)
	default:
		return openThrowaway(ctx)
	}
}

// ensureSchema creates Temporal's tables from the files under dir in its schema
// package, unless an earlier run did. It is one transaction, so a first start
// that is killed leaves nothing half made. Any extra statements join it.
func ensureSchema(ctx context.Context, db *sql.DB, dir, version string, extra ...string) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()

	if _, err := tx.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS offstage_schema (version TEXT NOT NULL)"); err != nil {
		return err
	}
	var found sql.NullString
	if err := tx.QueryRowContext(ctx, "SELECT max(version) FROM offstage_schema").Scan(&found); err != nil {
		return err
	}
	if found.Valid {
		if found.String != version {
			return fmt.Errorf("it has Temporal schema %s and this build needs %s; use a new one", found.String, version)
		}
		// A write that changes nothing, to learn now if the database is read-only.
		_, err := tx.ExecContext(ctx, "UPDATE offstage_schema SET version = version")
		return err
	}

	var statements []string
	for _, part := range []string{"temporal", "visibility"} {
		text, err := fs.ReadFile(schema.Assets(), dir+"/"+part+"/schema.sql")
		if err != nil {
			return err
		}
		statements = append(statements, string(text))
	}
	for _, statement := range append(statements, extra...) {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("create Temporal's tables: %w", err)
		}
	}
	if _, err := tx.ExecContext(ctx, "INSERT INTO offstage_schema VALUES ($1)", version); err != nil {
		return err
	}
	return tx.Commit()
}
