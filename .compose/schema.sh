#!/bin/sh
# Creates or upgrades Temporal's two databases. Safe to run again.
# temporal-sql-tool reads the connection from the SQL_* variables.
set -eu

migrate() {
	export SQL_DATABASE="$1"
	temporal-sql-tool create-database
	temporal-sql-tool setup-schema --version 0.0
	temporal-sql-tool update-schema --schema-name "postgresql/v12/$2"
}

migrate temporal temporal
migrate temporal_visibility visibility
