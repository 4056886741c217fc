package lang

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/proc"
)

// Job is one project in one checkout. Its paths are slash-separated and relative to the repository's root.
type Job struct {
	// Root is the absolute path of the checkout, free of symbolic links.
	Root    string
	Project string
	// Diff leads from the base to what Root holds. On the baseline it is empty.
	Diff Diff
	// Baseline asks for everything, as later findings are compared with these. Otherwise a check may
	// limit itself to what the Diff can affect.
	Baseline bool
	// Clean is set in the clean room, where a project gets nothing that its manifests do not declare.
	Clean bool
	// Scratch is a temporary folder that tools may write.
	Scratch string
	// Origin is the user's checkout, from which no code may be imported.
	Origin string
	// Environ is the controlled environment that tools are given.
	Environ []string
	// AtBase returns this job in a second checkout, which holds the base and is not set up.
	AtBase func(ctx context.Context) (Job, error)
	Shell
}

// Caches is the folder of Scratch for what tools may use again, also in a later check, and can do without.
const Caches = "caches"

// Abs is where a path of the repository is in the checkout.
func (j Job) Abs(rel string) string { return filepath.Join(j.Root, filepath.FromSlash(rel)) }

// Rel turns a path that a tool printed while running in the project's folder into one relative to the
// repository's root. It returns false for a path outside the checkout.
func (j Job) Rel(printed string) (string, bool) {
	if !filepath.IsAbs(printed) {
		printed = filepath.Join(j.Abs(j.Project), printed)
	}
	return disk.Inside(j.Root, printed)
}

// MaxFile is the largest file that ReadFile returns.
const MaxFile = 64 << 20

// ReadFile reads a regular file of the checkout. An agent chose what is there, and we run outside its
// sandbox: so no link may lead out, and no pipe may block.
func (j Job) ReadFile(rel string) ([]byte, error) {
	root, err := os.OpenRoot(j.Root)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	file, err := root.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > MaxFile {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MB", rel, MaxFile>>20)
	}
	return io.ReadAll(file)
}

// Shell runs tools: confined, in a controlled environment, under the gate's time limit, and logged.
type Shell interface {
	// Run returns an *Unavailable for a missing program. A non-zero exit is an Output.
	Run(ctx context.Context, cmd Command) (Output, error)
}

// Command is one run of a tool.
type Command struct {
	Argv []string
	// Dir is absolute.
	Dir string
	// Env is added to the controlled environment.
	Env   []string
	Stdin io.Reader
	// Stdout, if set, gets standard output, which is then left out of the Output's Tail.
	Stdout io.Writer
	// Stderr, if set, also gets standard error.
	Stderr io.Writer
	// Limit replaces the gate's time limit.
	Limit time.Duration
	// Unlogged keeps the output out of the gate's log.
	Unlogged bool
}

// Output is how a tool ended.
type Output struct {
	proc.Result
	// Tail is the end of what it printed.
	Tail string
}

// Within reports whether a path is dir or lies under it.
func Within(dir, file string) bool {
	return dir == "." || file == dir || strings.HasPrefix(file, dir) && file[len(dir)] == '/'
}

// Ancestors yields the folders above a path, from its own up to ".".
func Ancestors(file string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for dir := path.Dir(file); yield(dir) && dir != "." && dir != "/"; {
			dir = path.Dir(dir)
		}
	}
}
