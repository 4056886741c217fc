package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/testenv"
)

var lastPort atomic.Int32

// freePort is below the range from which the system hands ports out, so that nothing takes it
// meanwhile. Temporal on PostgreSQL also needs its ports to fit a smallint.
func freePort(t *testing.T) string {
	t.Helper()
	for {
		port := strconv.Itoa(12000 + os.Getpid()%100*100 + int(lastPort.Add(1)))
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			require.NoError(t, listener.Close())
			return port
		}
	}
}

// postgres starts a real server for the test, and points the world's PG… variables at it.
func (w *world) postgres() (port string, stop func()) {
	testenv.Need(w.t, "psql")
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		found = []string{testenv.Need(w.t, "initdb")}
	}
	dir, err := os.MkdirTemp("", "postgres")
	require.NoError(w.t, err)
	as := ""
	if os.Geteuid() == 0 {
		// The server refuses to run as root.
		as = "runuser -u postgres -- "
		w.sh("chown postgres " + dir)
	}
	tool := "cd /; PATH=$PATH:/usr/sbin:/sbin; " + as + filepath.Dir(found[0])
	port = freePort(w.t)
	w.sh(tool + "/initdb --no-sync -U test -A trust -D " + dir + "/data")
	w.sh(tool + "/pg_ctl -w -D " + dir + "/data -l " + dir + "/log -o '-h 127.0.0.1 -k " + dir + " -p " + port + "' start >/dev/null")
	stop = func() { w.sh(tool + "/pg_ctl -D " + dir + "/data -m immediate stop || true") }
	w.t.Cleanup(func() {
		stop()
		require.NoError(w.t, os.RemoveAll(dir))
	})
	w.env = append(w.env, "PGHOST=127.0.0.1", "PGPORT="+port, "PGUSER=test", "PGDATABASE=postgres")
	return port, stop
}

func TestTestsThatNeedPostgreSQL(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
-- repo/dualring.yaml --
tdd: false
services:
  up: createdb $DUALRING_WORKSPACE
  reset: psql -d $DUALRING_WORKSPACE -c 'drop table if exists answers'
  down: dropdb $DUALRING_WORKSPACE
gates:
  commands:
    - {name: schema, run: "psql -d $DUALRING_WORKSPACE -v ON_ERROR_STOP=1 -f schema.sql -c 'select correct from answers'"}
-- repo/schema.sql --
create table answers (id int);
-- play/green.1 --
echo 'create table answers (incorrect int);' > schema.sql
-- play/green.2 --
echo 'create table answers (correct int);' > schema.sql
`)
	_, stop := w.postgres()
	w.sh("sh sample.sh text")
	databases := w.sh("psql -Atc 'select count(*) from pg_database'")
	require.Equal(t, 2, w.runText("r").ends(0).Steps.Inner)
	require.Contains(t, w.read("calls/r/green.2"), `column "correct" does not exist`)
	require.Equal(t, databases, w.sh("psql -Atc 'select count(*) from pg_database'"), "its database is dropped")

	stop()
	refused := w.runText("down")
	refused.ends(2)
	require.Contains(t, strings.ToLower(refused.stderr.String()), "connection refused")
	require.NoDirExists(t, w.path("calls/down"), "no turn is spent on a database that is down")
}
