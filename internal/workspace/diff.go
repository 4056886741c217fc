package workspace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/internal/tree"
)

// Diff writes the unified diff between two trees. No attribute in them can hide a file from it.
func (w *Workspace) Diff(ctx context.Context, from, to tree.ID, out io.Writer) error {
	return w.diffTree(ctx, from, to, out, "--patch")
}

func (w *Workspace) diffTree(ctx context.Context, from, to tree.ID, out io.Writer, format ...string) error {
	return diffTrees(ctx, w.git, from, to, out, format)
}

func diffTrees(ctx context.Context, g git, from, to tree.ID, out io.Writer, format []string, pathspec ...string) error {
	if err := checkIDs(from, to); err != nil {
		return err
	}
	return g.stream(ctx, nil, out, slices.Concat([]string{"diff-tree", "-r", "--find-renames"}, format, []string{string(from), string(to), "--"}, pathspec)...)
}

// FileStat is the size of one file's change. A moved file is listed once, under its new path.
type FileStat struct {
	Path           string
	Added, Deleted int
	Binary         bool
}

// Stat is the size of a change, in files and lines.
type Stat struct {
	Files          []FileStat
	Added, Deleted int
}

// Stat measures the change between two trees.
func (w *Workspace) Stat(ctx context.Context, from, to tree.ID) (Stat, error) {
	var out strings.Builder
	if err := w.diffTree(ctx, from, to, &out, "--numstat", "-z"); err != nil {
		return Stat{}, err
	}
	var stat Stat
	records := strings.Split(out.String(), "\x00")
	for i := 0; i < len(records)-1; i++ {
		added, rest, _ := strings.Cut(records[i], "\t")
		deleted, path, _ := strings.Cut(rest, "\t")
		if path == "" { // a move: the old and new paths follow
			i += 2
			path = records[i]
		}
		file := FileStat{Path: path, Added: count(added, 0), Deleted: count(deleted, 0), Binary: added == "-"}
		stat.Files = append(stat.Files, file)
		stat.Added += file.Added
		stat.Deleted += file.Deleted
	}
	return stat, nil
}

func count(digits string, otherwise int) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return otherwise
}

// ChangedLines implements tree.Store.
func (w *Workspace) ChangedLines(ctx context.Context, from, to tree.ID) (map[string][]tree.Lines, error) {
	r, out := io.Pipe()
	defer func() { _ = r.Close() }()
	go func() {
		// With other marks on content, an added line cannot be taken for a header.
		out.CloseWithError(w.diffTree(ctx, from, to, out, "--unified=0", "--output-indicator-new=>", "--output-indicator-old=<"))
	}()
	return parseHunks(r)
}

var hunkHeader = regexp.MustCompile(`^@@ -\S+ \+(\d+)(?:,(\d+))? @@`)

func parseHunks(patch io.Reader) (map[string][]tree.Lines, error) {
	changed := map[string][]tree.Lines{}
	lines := bufio.NewReaderSize(patch, 64<<10)
	var path string
	for continued := false; ; {
		line, partial, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return changed, nil
		}
		if err != nil {
			return nil, err
		}
		skip := continued || len(line) == 0 || line[0] != '+' && line[0] != '@'
		if continued = partial; skip {
			continue
		}
		if name, ok := strings.CutPrefix(string(line), "+++ "); ok {
			if path, err = patchPath(name); err != nil {
				return nil, err
			}
		} else if m := hunkHeader.FindStringSubmatch(string(line)); m != nil {
			if first, n := count(m[1], 0), count(m[2], 1); n > 0 {
				changed[path] = append(changed[path], tree.Lines{First: first, Last: first + n - 1})
			}
		}
	}
}

// patchPath undoes git's quoting, and the tab that it puts after a name with a space.
func patchPath(name string) (string, error) {
	name = strings.TrimSuffix(name, "\t")
	if strings.HasPrefix(name, `"`) {
		unquoted, err := strconv.Unquote(name)
		if err != nil {
			return "", fmt.Errorf("read the path %s in a diff: %w", name, err)
		}
		name = unquoted
	}
	return strings.TrimPrefix(name, "b/"), nil
}
