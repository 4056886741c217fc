package workspace

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/tree"
)

func TestChangesAndLines(t *testing.T) {
	t.Parallel()
	const long = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
	w := open(t, newRepo(t, files{"old": long, "a b": "x\ny\nz\n", "gone": "g\n"}))
	w.turn("mv old new; echo 10 >> new; rm gone; echo '* -diff' > .gitattributes")
	write(t, w.AgentDir(), files{"a b": "++ b/fake\n@@ -1 +9 @@\ny\n", "q\"é\n": strings.Repeat("@", 1<<20) + "\n", "bin": "\x00"})
	id := w.turn("true")

	lines, err := w.ChangedLines(ctx, w.BaseTree(), id)
	require.NoError(t, err)
	one := []tree.Lines{{First: 1, Last: 1}}
	assert.Equal(t, map[string][]tree.Lines{"new": {{First: 10, Last: 10}}, "a b": {{First: 1, Last: 2}}, "q\"é\n": one, ".gitattributes": one}, lines)

	stat, err := w.Stat(ctx, w.BaseTree(), id)
	require.NoError(t, err)
	assert.Equal(t, []int{6, 5, 3}, []int{len(stat.Files), stat.Added, stat.Deleted})
	assert.Subset(t, stat.Files, []FileStat{{Path: "new", Added: 1}, {Path: "bin", Binary: true}})

	var patch strings.Builder
	require.NoError(t, w.Diff(ctx, w.BaseTree(), id, &patch))
	assert.Contains(t, patch.String(), "\n 9\n+10\n")
}

func TestALostTreeIsNotAnEmptyOne(t *testing.T) {
	t.Parallel()
	w := open(t, newRepo(t, files{"dir/a": "1"}))
	for _, path := range []string{"absent", "dir", "dir/a/b", ""} {
		_, err := w.Read(ctx, w.BaseTree(), path)
		assert.ErrorIs(t, err, fs.ErrNotExist, path)
	}
	for _, id := range []tree.ID{"", "--output=x", tree.ID(strings.Repeat("1", sha1Length))} {
		_, err := w.Read(ctx, id, "dir/a")
		require.Error(t, err)
		assert.NotErrorIs(t, err, fs.ErrNotExist)
		_, err = w.Changes(ctx, id, w.BaseTree())
		assert.Error(t, err)
		_, err = w.ChangedLines(ctx, id, w.BaseTree())
		assert.Error(t, err)
	}
}

func TestAHugeFileIsKeptButNotReadIntoMemory(t *testing.T) {
	t.Parallel()
	w := open(t, newRepo(t, files{"a": "1"}))
	id := w.turn(fmt.Sprintf("head -c %d /dev/zero > huge", maxObject+1))
	_, err := w.Read(ctx, id, "huge")
	assert.ErrorContains(t, err, "over the limit")
	assert.Equal(t, files{"a": "1"}, w.content(w.BaseTree()))
}

func TestCompose(t *testing.T) {
	t.Parallel()
	w := open(t, newRepo(t, files{"test": "old", "data/a": "1", "code": "old"}))
	id := w.turn("printf new > test; printf new > code; chmod +x code; touch added data/b")
	composed, err := w.Compose(ctx, id, []tree.Edit{
		{Path: "test", From: w.BaseTree()}, {Path: "added", From: w.BaseTree()}, {Path: "data", From: w.BaseTree()},
		{Path: "code", Content: []byte("mutant")}, {Path: "held/out", Content: []byte("hidden test")}, {Path: "empty"},
	})
	require.NoError(t, err)
	assert.Equal(t, files{"test": "old", "data/a": "1", "code": "mutant", "held/out": "hidden test", "empty": ""}, w.content(composed))
	sh(t, w.checkout(composed), "test -x code")
	sh(t, w.AgentDir(), "! git cat-file -e $(printf 'hidden test' | git hash-object --stdin)")

	for _, path := range []string{"../x", "/x", ".git/config", "a/.GIT/x", ""} {
		_, err := w.Compose(ctx, id, []tree.Edit{{Path: path}})
		assert.ErrorContains(t, err, "cannot be a path")
	}
}

func TestMerge(t *testing.T) {
	t.Parallel()
	w := open(t, newRepo(t, files{"a": "1\n", "b": "1\n"}))
	ours, theirs, rival := w.turn("echo 2 > a"), w.turn("echo 1 > a; echo 2 > b"), w.turn("echo 3 > a")
	merged, conflicts, err := w.Merge(ctx, w.BaseTree(), ours, theirs)
	require.NoError(t, err)
	assert.Empty(t, conflicts)
	assert.Equal(t, files{"a": "2\n", "b": "2\n"}, w.content(merged))

	merged, conflicts, err = w.Merge(ctx, w.BaseTree(), ours, rival)
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, conflicts)
	assert.Regexp(t, `^<{7} .*\n2\n={7}\n3\n>{7} `, w.content(merged)["a"])
}

// The names sort differently as files and as folders.
var trickyPath = rapid.StringMatching(`(a|a\.b|a0|b)(/(a|a\.b|b)){0,2}`)

func drawFiles(t *rapid.T, label string) files {
	drawn := files{}
	for _, path := range rapid.SliceOfN(trickyPath, 0, 6).Draw(t, label) {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(drawn)), func(p string) bool { return within(p, []string{path}) || within(path, []string{p}) }) {
			drawn[path] = rapid.StringMatching(`[12]`).Draw(t, "content")
		}
	}
	return drawn
}

func TestAnyChangeOfFilesAgreesWithGit(t *testing.T) {
	t.Parallel()
	w := open(t, newRepo(t, files{"a": "1"}))
	last := w.turn("true")
	rapid.Check(t, func(rt *rapid.T) {
		want := drawFiles(rt, "files")
		require.NoError(rt, disk.Remove(w.AgentDir()+"/a", w.AgentDir()+"/a.b", w.AgentDir()+"/a0", w.AgentDir()+"/b"))
		write(t, w.AgentDir(), want)
		id, err := w.Snapshot(ctx, "drawn")
		require.NoError(rt, err)
		require.Equal(rt, want, w.content(id))

		changes, err := w.Changes(ctx, last, id)
		require.NoError(rt, err)
		var ours strings.Builder
		for _, c := range changes {
			ours.WriteString(strings.ToUpper(string(c.Status[:1])) + "\t" + c.Path + "\n")
		}
		gits, err := w.git.output(ctx, "diff-tree", "-r", "--name-status", string(last), string(id))
		require.NoError(rt, err)
		require.Equal(rt, gits, strings.TrimSpace(ours.String()))

		if rapid.Bool().Draw(rt, "restore") {
			require.NoError(rt, w.Restore(ctx, last))
			require.Equal(rt, w.content(last), onDisk(t, w.AgentDir()))
		}
		last = id
	})
}

func TestRulesFromRootMeanWhatGitTakesThemToMean(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, files{"tracked": ""})
	write(t, repo, files{"d [1]/a": "", "d [1]/b/a": "", "d [1]/b/b/a ": "", "d [1]/#a": "", "a": "", "b/a": ""})
	rule := rapid.StringMatching(`(!|#|\\#)?/?(a|b|\*|\*\*)(/(a|b|\*\*))?/?( |\\ )?\r?`)
	g := userGit(repo)
	rapid.Check(t, func(rt *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rule, 1, 3).Draw(rt, "rules"), "\n") + "\n"
		require.NoError(rt, os.WriteFile(filepath.Join(repo, "d [1]", ignoreFile), []byte(text), 0o644))
		want, err := g.output(ctx, "ls-files", "--others", "--exclude-standard")
		require.NoError(rt, err)
		got, err := g.output(ctx, append([]string{"ls-files", "--others"}, excludeFlags(rulesFromRoot("d [1]", text))...)...)
		require.NoError(rt, err)
		require.Equal(rt, want, got)
	})
}
