package testenv

import (
	"fmt"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// StandardPackage is a package of Go's library as the files of a module of its own: real code that every
// machine has. A salt keeps the build cache from knowing any of it.
func StandardPackage(name string) (map[string]string, error) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, err
	}
	sources, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(goroot)), "src", name, "*.go"))
	files := map[string]string{"go.mod": "module example.com/" + name + "\n\ngo 1.26\n"}
	for _, source := range sources {
		content, err := os.ReadFile(source)
		if err != nil {
			return nil, err
		}
		text := strings.ReplaceAll(string(content), `"`+name+`"`, `"example.com/`+name+`"`)
		// The new path may sort elsewhere among the imports.
		salted, err := format.Source(fmt.Appendf([]byte(text), "\n// %d\n", time.Now().UnixNano()))
		if err != nil {
			return nil, err
		}
		files[filepath.Base(source)] = string(salted)
	}
	return files, err
}
