package testenv

import (
	"cmp"
	"os"
	"path/filepath"
)

// ToolsDir is a folder under that in which .ci/tools.sh installs tools.
func ToolsDir(name string) string {
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), "dualring-ci", name)
}

// PreferTools puts folders of those tools first on PATH. Call it from TestMain.
func PreferTools(names ...string) {
	for _, name := range names {
		_ = os.Setenv("PATH", ToolsDir(name)+string(os.PathListSeparator)+os.Getenv("PATH")) // it fails only for a bad name
	}
}
