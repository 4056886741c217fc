package golang

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dualring/dualring/gates/lang"
)

// Linking takes most of a quick test's time, and the go command skips it where the binary that -o names is up to
// date. The tests still run. These bound the disk that this takes, for a moment and for good.
const (
	maxKept      = 128
	maxKeptBytes = 1 << 30
)

// keepsSince is the version of Go from which -o takes a folder.
const keepsSince = 21

var majorVersion = regexp.MustCompile(`/v([2-9]|[1-9]\d+)$`)

// keepable divides suites into those whose binaries can share a folder, in which they are named for their packages, and the rest.
func (r testRun) keepable(suites []*suite) (kept, rest []*suite) {
	if r.minor < keepsSince || !r.opts.Keep {
		return nil, suites
	}
	taken := map[string]bool{}
	for _, s := range suites {
		name := strings.ToLower(path.Base(majorVersion.ReplaceAllString(r.importPath(s.dir), "")))
		if taken[name] || len(kept) == maxKept {
			rest = append(rest, s)
		} else {
			kept, taken[name] = append(kept, s), true
		}
	}
	return kept, rest
}

// runKeeping runs suites, and leaves their binaries for the next time.
func (r testRun) runKeeping(ctx context.Context, suites []*suite, scratch string) error {
	dir := path.Join(lang.Caches, "go-test", r.dir)
	// Without -o the go command leaves debugging information out by itself.
	err := r.runAll(ctx, suites, scratch, []string{"-o=" + filepath.Join(r.job.Scratch, dir) + "/", "-ldflags=-s -w"})
	room := int64(maxKeptBytes)
	if err != nil {
		room = 0 // the go command would take a binary that it had half copied for up to date
	}
	trim(r.job.Scratch, dir, room)
	return err
}

// trim removes the files that do not fit from a folder of scratch. Tests can write there, so no link may lead out.
func trim(scratch, dir string, room int64) {
	root, err := os.OpenRoot(scratch)
	if err != nil {
		return
	}
	defer func() { _ = root.Close() }()
	entries, _ := fs.ReadDir(root.FS(), dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			if room -= info.Size(); room < 0 {
				_ = root.Remove(path.Join(dir, entry.Name()))
			}
		}
	}
}
