#!/bin/sh
# Starts Temporal on PostgreSQL, first making or upgrading its schemas, and registers the namespace "default".
# It reads the server's own variables: POSTGRES_SEEDS, POSTGRES_USER, POSTGRES_PWD, DB_PORT, BIND_ON_IP and the rest.
set -eu
export DB=postgres12 SQL_PASSWORD="${POSTGRES_PWD:-}"

for schema in temporal visibility; do
	database=temporal
	[ $schema = visibility ] && database=temporal_visibility
	set -- temporal-sql-tool --pl $DB --ep "$POSTGRES_SEEDS" -p "${DB_PORT:-5432}" -u "$POSTGRES_USER" --db $database
	# An update fails only the first time, when there is no schema to update.
	if ! "$@" update-schema --schema-name postgresql/v12/$schema 2>/dev/null; then
		"$@" create-database
		"$@" setup-schema -v 0.0
		"$@" update-schema --schema-name postgresql/v12/$schema
	fi
done

DYNAMIC_CONFIG_FILE_PATH=$(mktemp)
export DYNAMIC_CONFIG_FILE_PATH
# By default each hop of a task waits up to 50 ms.
echo 'history.transferProcessorMaxPollRPS: [{value: 1000}]' >"$DYNAMIC_CONFIG_FILE_PATH"

namespaces=http://127.0.0.1:${FRONTEND_HTTP_PORT:-7243}/api/v1/namespaces
(
	until ! kill -0 $$ || curl -fs "$namespaces/default"; do
		curl -fs "$namespaces" -d '{"namespace": "default", "workflowExecutionRetentionPeriod": "2592000s"}' || sleep 1
	done
) >/dev/null 2>&1 &

exec temporal-server --allow-no-auth start
