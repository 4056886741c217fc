package engine

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"

	"go.temporal.io/server/schema"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// schemaFiles are the server's own. The server neither versions nor migrates SQLite, so we do.
var schemaFiles = []string{"sqlite/v3/temporal/schema.sql", "sqlite/v3/visibility/schema.sql"}

// migrations[i] takes a database from version i+1 to i+2. Add one whenever schemaFiles change.
var migrations []string

// fullCheckLimit is the size up to which every page is checked at start. Checking more would slow each start.
const fullCheckLimit = 16 << 20

var errDamaged = errors.New("damaged")

// prepareDatabase leaves a sound database of the current version at path, or says why it cannot.
func prepareDatabase(ctx context.Context, path string, migrations []string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = createDatabase(ctx, path, len(migrations)+1)
	} else if err == nil {
		err = withDatabase(path, func(db *sql.DB) error {
			version, err := checkDatabase(ctx, db, info.Size() <= fullCheckLimit)
			if err != nil {
				return err
			}
			return migrate(ctx, db, path, version, migrations)
		})
	}
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		if code := failure.Code() & 0xff; code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB {
			err = fmt.Errorf("%w: %w", errDamaged, err)
		}
	}
	switch {
	case errors.Is(err, errDamaged):
		return fmt.Errorf("the engine's database %s is %w. Restore it from a backup, or move it away to start "+
			"a new one: only the histories in the UI are lost, as a run resumes from its own checkpoint", path, err)
	case err != nil:
		return fmt.Errorf("the engine's database %s: %w", path, err)
	}
	return nil
}

// uriPath escapes a path for SQLite's file: names, in which ?, # and % are special.
func uriPath(path string) string { return (&url.URL{Path: path}).EscapedPath() }

func withDatabase(path string, use func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", "file:"+uriPath(path)+"?_pragma=busy_timeout=10000")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	return errors.Join(use(db), db.Close())
}

// createDatabase builds the database under another name, so that a crash leaves none rather than half of one.
func createDatabase(ctx context.Context, path string, version int) error {
	draft := path + ".new"
	// A log left by a database that was moved away would be replayed into the new one.
	_ = os.Rename(path+"-wal", path+"-wal.orphaned")
	for _, stale := range []string{draft, draft + "-journal", path + "-shm"} {
		if err := os.RemoveAll(stale); err != nil {
			return err
		}
	}
	var script []byte
	for _, name := range schemaFiles {
		statements, err := fs.ReadFile(schema.Assets(), name)
		if err != nil {
			return err
		}
		script = append(append(script, statements...), '\n')
	}
	if err := withDatabase(draft, func(db *sql.DB) error { return apply(ctx, db, string(script), version) }); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// apply runs a script and records the version that it leads to, or does neither.
func apply(ctx context.Context, db *sql.DB, script string, version int) error {
	_, err := db.ExecContext(ctx, fmt.Sprintf("BEGIN;\n%s;\nPRAGMA user_version = %d;\nCOMMIT;", script, version))
	return err
}

func checkDatabase(ctx context.Context, db *sql.DB, everyPage bool) (version int, err error) {
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return 0, err
	}
	if version < 1 {
		return 0, fmt.Errorf("%w: it is empty, or not dualring's", errDamaged)
	}
	check := "PRAGMA quick_check(namespaces)"
	if everyPage {
		check = "PRAGMA quick_check(1)"
	}
	var verdict string
	if err := db.QueryRowContext(ctx, check).Scan(&verdict); err != nil {
		return 0, err
	}
	if verdict != "ok" {
		return 0, fmt.Errorf("%w: %s", errDamaged, verdict)
	}
	return version, nil
}

func migrate(ctx context.Context, db *sql.DB, path string, version int, migrations []string) error {
	current := len(migrations) + 1
	if version > current {
		return fmt.Errorf("its format is version %d, and this dualring knows up to %d: upgrade dualring", version, current)
	}
	for ; version < current; version++ {
		backup := fmt.Sprintf("%s.v%d.backup", path, version)
		if err := os.RemoveAll(backup); err != nil {
			return err
		}
		if _, err := db.ExecContext(ctx, "VACUUM INTO ?", backup); err != nil {
			return fmt.Errorf("backing it up before migrating: %w", err)
		}
		if err := apply(ctx, db, migrations[version-1], version+1); err != nil {
			return fmt.Errorf("migrating it from version %d, of which %s is a copy: %w", version, backup, err)
		}
	}
	return nil
}
