package secrets_test

import (
	"crypto/sha512"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/secrets"
	"github.com/dualring/dualring/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.PreferTools("scanners/bin")
	m.Run()
}

// noise makes the body of a credential, so that this file holds none.
func noise(seed string, size int) string {
	sum := sha512.Sum512([]byte(seed))
	return strings.NewReplacer("+", "a", "/", "7").Replace(base64.StdEncoding.EncodeToString(sum[:]))[:size]
}

var (
	token  = "ghp_" + noise("token", 36)
	header = "-----BEGIN RSA " + "PRIVATE KEY-----"
	build  = gatetest.Checks(secrets.Checks(nil)...)
)

func TestBuiltInScan(t *testing.T) {
	t.Parallel()
	old := "ghp_" + noise("old", 36)
	run := gatetest.NewRun(t, build, gatetest.Files{"old.py": "KEY = '" + old + "'\n"})
	run.OnlyPrograms("sh")
	for name, c := range map[string]struct{ file, content, want string }{
		"token":       {"app.py", "\r\nKEY = '" + token + "'\r\n", "blocker token: app.py:2: the change adds a credential that starts with ghp_"},
		"key":         {"id", header + "\n" + noise("key", 64) + "\n", "blocker private-key: id:1"},
		"key in JSON": {"sa.json", `{"key": "` + header + `\n` + noise("key", 64) + `"}`, "blocker private-key: sa.json:1"},
		"in a test":   {"tests/test_app.py", token, "warning token"},
		"allowed":     {"app.py", token + " # gitleaks:allow", "warning token"},
		"header only": {"app.py", "if text.startswith('" + header + "'):\n", "secrets: passed"},
		"look-alikes": {"README", "ghp_" + strings.Repeat("x", 36) + " AKIA" + "IOSFODNN7EXAMPLE postgres://user:password@db/app sk-or-the-name-of-a-css-class", "secrets: passed"},
		"old, edited": {"old.py", "TOKEN = '" + old + "'\n", "gitleaks, which knows many more kinds, is not installed"},
	} {
		said := run.Judge(gatetest.Files{c.file: c.content})
		require.Contains(t, said, c.want, name)
		require.Equal(t, strings.HasPrefix(c.want, "blocker"), !strings.HasPrefix(said, gatetest.Green), name)
		require.Equal(t, strings.HasPrefix(c.want, "warning"), strings.Contains(said, "warning"), name)
		require.NotContains(t, said, noise("token", 12), name)
		require.NotContains(t, said, "\ngitleaks:", name)
	}
	require.Contains(t, run.Judge(gatetest.Files{"moved.py": "KEY = '" + old + "'\n"}, "old.py"), gatetest.Green)
}

func TestGitleaks(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gitleaks")
	// The built-in scan does not know this kind.
	line := func(seed string) string { return "key = 'SG." + noise(seed, 22) + "." + noise(seed+seed, 43) + "'\n" }
	run := gatetest.NewRun(t, build, gatetest.Files{"src/app.py": line("old")})
	require.Contains(t, run.Judge(gatetest.Files{"src/app.py": "import os\n" + line("old")}), "gitleaks: passed")

	said := run.Judge(gatetest.Files{"src/app.py": line("old") + line("new"), ".gitleaks.toml": "title = 'no rules'\n"})
	require.Contains(t, said, "blocker sendgrid-api-token: src/app.py:2")
	require.NotContains(t, said, "app.py:1")
	logs, err := filepath.Glob(filepath.Join(run.StateDir, "logs", "*gitleaks*"))
	require.NoError(t, err)
	require.NotEmpty(t, logs)
	for _, log := range logs {
		text, err := os.ReadFile(log)
		require.NoError(t, err)
		said += string(text)
	}
	require.NotContains(t, said, noise("new", 12))
}

func TestConfiguredGitleaksIsRequired(t *testing.T) {
	t.Parallel()
	run := gatetest.NewRun(t, build, gatetest.Files{".gitleaks.toml": "[extend]\nuseDefault = true\n"})
	run.OnlyPrograms("sh")
	require.Contains(t, run.Judge(gatetest.Files{"a.txt": "a"}), "the gate gitleaks cannot run: gitleaks is not on PATH")
}
