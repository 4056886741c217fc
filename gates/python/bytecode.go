package python

import (
	"crypto/sha256"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

// maxBytecode bounds the memory that bytecode takes.
const maxBytecode = 32 << 20

// bytecode spares each run of the tests the compiling, and pytest the rewriting, of unchanged files. It is made only
// while the base's own tests run, and kept where no later code can reach it.
type bytecode struct {
	mu sync.Mutex
	// projects holds the files of each.
	projects map[string][]compiled
	size     int
}

// compiled is a file of bytecode, with its source and the sum of that.
type compiled struct {
	file, source string
	content      []byte
	sum          [sha256.Size]byte
}

// cacheFolders are those beside the source files.
func cacheFolders(files []string) []string {
	var folders []string
	for _, file := range files {
		if isSource(file) {
			folders = append(folders, path.Join(path.Dir(file), "__pycache__"))
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// dropBytecode removes the caches beside the tree's code. They outlast a checkout, and Python trusts one
// whose source has the same size and was written in the same second.
func (p project) dropBytecode() {
	script.RemoveInside(p.Root, cacheFolders(p.Diff.To.Under(p.home))...)
}

func (p project) sum(file string) [sha256.Size]byte {
	content, _ := p.ReadFile(file)
	return sha256.Sum256(content)
}

// keep takes in what the base's tests have compiled of the sources.
func (b *bytecode) keep(p project, sources []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.projects[p.Project] != nil {
		return
	}
	for _, folder := range cacheFolders(sources) {
		entries, _ := fs.ReadDir(os.DirFS(p.Root), folder) // it is missing if nothing there was imported
		for _, entry := range entries {
			module, _, _ := strings.Cut(entry.Name(), ".")
			file, source := path.Join(folder, entry.Name()), path.Join(path.Dir(folder), module+".py")
			if content, err := p.ReadFile(file); err == nil && path.Ext(file) == ".pyc" && b.size+len(content) <= maxBytecode {
				b.projects[p.Project], b.size = append(b.projects[p.Project], compiled{file, source, content, p.sum(source)}), b.size+len(content)
			}
		}
	}
}

// lay puts back the bytecode of the sources that are as they were. What it cannot, Python compiles again.
func (b *bytecode) lay(p project) {
	// Another pytest, or its settings, may rewrite a file in another way.
	if slices.ContainsFunc(p.Diff.Paths(), func(file string) bool { return role(file) == lang.Manifest || role(file) == lang.Settings }) {
		return
	}
	root, err := os.OpenRoot(p.Root)
	if err != nil {
		return
	}
	defer func() { _ = root.Close() }()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, c := range b.projects[p.Project] {
		if !p.Diff.To.Has(c.source) || p.sum(c.source) != c.sum {
			continue
		}
		// Another project's tests may be importing it, and must not find half a file.
		if root.MkdirAll(path.Dir(c.file), 0o755) == nil && root.WriteFile(c.file+".new", c.content, 0o644) == nil {
			_ = root.Rename(c.file+".new", c.file)
		}
	}
}
