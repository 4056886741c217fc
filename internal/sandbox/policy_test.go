package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWithLetsTheLaterPolicyDecide(t *testing.T) {
	first := Policy{Write: []string{"/a", "/b"}, Hide: []string{"/c"}}
	assert.Equal(t, Policy{Write: []string{"/b"}, Read: []string{"/a/", "/c"}, Hide: []string{}}, first.With(Policy{Read: []string{"/a/", "/c"}}))
	assert.Equal(t, []string{"/a", "/b"}, first.Write)
}

func TestDefaultOpensCachesButNoProgramsOrSettings(t *testing.T) {
	home, bin := realPath(t.TempDir()), t.TempDir()
	for _, tool := range []string{"go", "npm", "pnpm", "cargo", "java", "uv"} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, tool), nil, 0o755))
	}
	require.NoError(t, os.WriteFile(bin+"/goenv", []byte("GOMODCACHE="+home+"/modules\n"), 0o644))
	p := Default(home, []string{"PATH=" + bin, "GOCACHE=off", "GOENV=" + bin + "/goenv", "KUBECONFIG=" + home + "/cluster"})
	for want, paths := range map[access]string{
		writable: "modules .npm/_cacache .cargo/registry .m2/repository .gradle/caches .cache/uv",
		readable: ".bashrc go/bin .npm/_npx .npmrc .cargo/bin .cargo/config.toml .m2/settings.xml .gradle/init.d .local/share/pnpm/pnpm .local/bin",
		hidden:   ".ssh/id_ed25519 .aws/credentials .cargo/credentials.toml .claude/.credentials.json cluster",
	} {
		for path := range strings.FieldsSeq(paths) {
			assert.Equal(t, want, accessTo(p.rules(), filepath.Join(home, path)), path)
		}
	}
	assert.NoDirExists(t, home+"/.yarn", "yarn is not installed")
	assert.NoDirExists(t, "off")
}

func TestExplain(t *testing.T) {
	p := &Policy{Write: []string{"/w"}, Hide: []string{"/h"}}
	for output, want := range map[string]string{
		"go: mkdir /x/cache: permission denied":                                 `write "/x/cache".*sandbox.write`,
		"ok\nPermissionError: [Errno 13] Permission denied: '/x/my file'\n":     `write "/x/my file"`,
		"npm error Error: EACCES: permission denied, open '/h/key'":             `read "/h/key".*sandbox.read`,
		"/bin/sh: 1: cannot create /x/y: Permission denied":                     `write "/x/y"`,
		"touch: cannot touch ‘/x/z’: Operation not permitted":                   `write "/x/z"`,
		"open /w/locked: permission denied":                                     `^$`,
		"/bin/sh: 1: ./script: Permission denied":                               `^$`,
		"git@example.com: Permission denied (publickey)":                        `^$`,
		"    /x/a_test.go:12: want an error, got permission denied":             `^$`,
		"GET https://example.com/private: permission denied\nopen /x: not here": `^$`,
	} {
		assert.Regexp(t, want, Explain(output, p), output)
	}
	assert.Empty(t, Explain("mkdir /x: permission denied", nil))
}

func TestSeatbeltRulesGoFromTheRootDown(t *testing.T) {
	p := &Policy{Write: []string{`/s/"work"`}, Hide: []string{"/s"}}
	assert.Equal(t, []string{"-DP0=/", "-DP1=/s", `-DP2=/s/"work"`, "-p", `(version 1)
(allow default)
(allow file-read-data (subpath (param "P0")))
(deny file-write* (subpath (param "P0")))
(deny file-read-data (subpath (param "P1")))
(deny file-write* (subpath (param "P1")))
(allow file-read-data (subpath (param "P2")))
(allow file-write* (subpath (param "P2")))
(allow file-read-data (vnode-type DIRECTORY))
`}, p.seatbeltArguments())
}
