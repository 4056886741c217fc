package engine

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/server/schema"
)

func TestAChangedSchemaHasAMigration(t *testing.T) {
	// One entry per version. When a new server changes its schema, add a migration and an entry.
	versions := [][]string{{
		"f727af79ce05d2456dc0ee24a3aa7080b30cf8986ef6324f01b09d028602875f",
		"d0044d38916c173388dd6c7d62032a788970c5be819f69ea4e1aea9ad97a101f",
	}}
	var hashes []string
	for _, name := range schemaFiles {
		text, err := fs.ReadFile(schema.Assets(), name)
		require.NoError(t, err)
		hashes = append(hashes, fmt.Sprintf("%x", sha256.Sum256(text)))
	}
	require.Len(t, versions, len(migrations)+1)
	assert.Equal(t, versions[len(migrations)], hashes)
}

func newDatabase(t *testing.T) string {
	path := filepath.Join(t.TempDir(), databaseFile)
	require.NoError(t, prepareDatabase(t.Context(), path, nil))
	return path
}

func TestMigration(t *testing.T) {
	state := func(path string) (versionAndExtras [2]int) {
		require.NoError(t, withDatabase(path, func(db *sql.DB) error {
			const query = "SELECT user_version, (SELECT count(*) FROM sqlite_schema WHERE name = 'extra') FROM pragma_user_version"
			return db.QueryRowContext(t.Context(), query).Scan(&versionAndExtras[0], &versionAndExtras[1])
		}))
		return versionAndExtras
	}
	path := newDatabase(t)
	require.ErrorContains(t, prepareDatabase(t.Context(), path, []string{"CREATE TABLE extra (n); nonsense"}), "migrating")
	assert.Equal(t, [2]int{1, 0}, state(path), "a failed migration changes nothing")

	require.NoError(t, prepareDatabase(t.Context(), path, []string{"CREATE TABLE extra (n)"}))
	assert.Equal(t, [2]int{2, 1}, state(path))
	assert.Equal(t, [2]int{1, 0}, state(path+".v1.backup"))

	require.ErrorContains(t, prepareDatabase(t.Context(), path, nil), "upgrade dualring")
}

func TestDamageIsReportedAndLeftAlone(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"emptied": func([]byte) []byte { return []byte{} },
		"cut off": func(data []byte) []byte { return data[:len(data)/2] },
		"overwritten": func(data []byte) []byte {
			copy(data[len(data)/2:], bytes.Repeat([]byte{0xaa}, 16<<10))
			return data
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := newDatabase(t)
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			data = damage(data)
			require.NoError(t, os.WriteFile(path, data, 0o600))
			require.ErrorIs(t, prepareDatabase(t.Context(), path, nil), errDamaged)
			after, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.True(t, bytes.Equal(data, after))
		})
	}
}
