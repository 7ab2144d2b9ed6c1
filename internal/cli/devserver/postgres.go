package devserver

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
	postgresschema "go.temporal.io/server/schema/postgresql/v12"
)

// versionTable is where Temporal looks for the schema's version. Both of its
// stores share our one database, and each accepts a version newer than its own.
const versionTable = `CREATE TABLE schema_version AS
	SELECT 0 AS version_partition, current_database()::text AS db_name, '` + postgresschema.Version + `'::text AS curr_version`

func openPostgres(ctx context.Context, rawURL string) (*store, error) {
	u, err := url.Parse(rawURL)
	if err != nil || (u.Scheme != "postgres" && u.Scheme != "postgresql") || u.Host == "" || len(u.Path) < 2 {
		// The parser's own error would quote the password.
		return nil, errors.New("the PostgreSQL URL must look like postgres://user:password@host:port/database")
	}
	db, err := sql.Open("pgx", rawURL)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // the one connection holds the lock until release
	if err := preparePostgres(ctx, db); err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("cannot use PostgreSQL database %s%s: %w", u.Host, u.Path, err)
	}

	attributes := map[string]string{"sslmode": "prefer"} // as above; Temporal's default is "disable"
	for key, values := range u.Query() {
		attributes[key] = values[0]
	}
	password, _ := u.User.Password()
	return &store{
		sql: config.SQL{
			PluginName:        postgresql.PluginNamePGX,
			ConnectAddr:       u.Host,
			ConnectProtocol:   "tcp",
			User:              u.User.Username(),
			Password:          password,
			DatabaseName:      strings.TrimPrefix(u.Path, "/"),
			ConnectAttributes: attributes,
			// Each service has a pool or two; together they fit PostgreSQL's default 100.
			MaxConns:     10,
			MaxIdleConns: 10,
		},
		shards: 4,
		release: func() error {
			// Closing unlocks too, but perhaps not before the next Start asks.
			_, err := db.Exec("SELECT pg_advisory_unlock_all()")
			return errors.Join(err, db.Close())
		},
	}, nil
}

func preparePostgres(ctx context.Context, db *sql.DB) error {
	var locked bool
	if err := db.QueryRowContext(ctx, "SELECT pg_try_advisory_lock(hashtext('offstage'))").Scan(&locked); err != nil {
		return err
	}
	if !locked {
		return errors.New("another server is using it")
	}
	return ensureSchema(ctx, db, "postgresql/v12", postgresschema.Version+"/"+postgresschema.VisibilityVersion, versionTable)
}
