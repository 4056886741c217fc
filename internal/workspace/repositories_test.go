package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/testenv"
	"github.com/dualring/dualring/internal/tree"
)

func TestEveryKindOfClone(t *testing.T) {
	t.Parallel()
	const clone = `git clone -q "file://$PWD" ../copy `
	for name, script := range map[string]string{
		"shallow":         clone + "--depth 1",
		"without blobs":   clone + "--filter=blob:none --sparse",
		"without trees":   clone + "--filter=tree:0 --no-checkout",
		"borrowing":       "git clone -q --shared . ../copy",
		"linked worktree": "git worktree add -q ../copy",
		"sha256":          "git init -q --object-format=sha256 -b main ../copy; git fast-export --all | git -C ../copy fast-import --quiet",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			origin := newRepo(t, files{"a": "0", "dir/b": "b"})
			sh(t, origin, "printf 1 > a; "+commitAll+"git tag v1; git config uploadpack.allowFilter true; "+script)
			repo := filepath.Join(filepath.Dir(origin), "copy")
			before := fingerprint(t, filepath.Dir(origin))
			w := open(t, repo)
			assert.Equal(t, before, fingerprint(t, filepath.Dir(origin)))
			id := w.turn(`test -z "$(git status --porcelain)"; git log --oneline; git describe --tags; printf 2 > a; ` + identify + commitAll)
			assert.Equal(t, files{"a": "2", "dir/b": "b"}, onDisk(t, w.checkout(id)))
			w.deliver(id)
			assert.Equal(t, "a", sh(t, repo, "git diff --name-only HEAD dualring/run; git fsck --no-dangling"))
		})
	}
}

func TestPruningTheBaseHurtsNothing(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, files{"a": "1"})
	sh(t, repo, "git checkout -qb doomed; printf b > b; "+commitAll+"git gc -q")
	w := open(t, repo)
	sh(t, repo, "git checkout -q main; git branch -qD doomed; git reflog expire --expire=now --all; git gc -q --prune=now; ! git cat-file -e "+w.manifest.Base)
	w.deliver(w.turn("printf 2 > a"))
	assert.Equal(t, "b", sh(t, repo, "git fsck --no-dangling; git show dualring/run:b"))
}

func TestLineEndingsMakeNoPhantomChanges(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, files{"lf": "1\n2\n", "crlf": "1\r\n2\r\n", "against.txt": "1\r\n"})
	sh(t, repo, "echo '*.txt text' > .gitattributes; git add .gitattributes; git commit -qm rules; git config core.autocrlf true; git config core.safecrlf true")
	w := open(t, repo)
	assert.Equal(t, w.BaseTree(), w.turn("touch lf crlf against.txt"))
	assert.Equal(t, "1\r\n2\r\n", onDisk(t, w.AgentDir())["lf"])
	assert.Equal(t, "1\n2\n3\n", w.content(w.turn("echo 3 >> lf"))["lf"])
}

func newSuperproject(t *testing.T) string {
	t.Helper()
	add := func(repo, sub, path string) {
		sh(t, repo, fmt.Sprintf(`git -c protocol.file.allow=always submodule -q add "%s" %s; `, sub, path)+commitAll+
			"git -c protocol.file.allow=always submodule -q update --init --recursive")
	}
	sub, repo := newRepo(t, files{"fixture": "f", ".gitignore": "*.o\n"}), newRepo(t, files{"a": "1"})
	add(sub, newRepo(t, files{"deep": "d"}), "inner")
	add(repo, sub, "lib")
	return repo
}

func TestSubmodules(t *testing.T) {
	t.Parallel()
	repo := newSuperproject(t)
	before := fingerprint(t, repo)
	w := open(t, repo)
	assert.Equal(t, w.BaseTree(), w.turn(`test -z "$(git status --porcelain)"; touch lib/x.o`))
	edits, err := w.SubmoduleEdits(ctx)
	require.NoError(t, err)
	assert.Empty(t, edits)

	id := w.turn("printf 2 > a; printf edited > lib/fixture; printf n > lib/inner/new")
	edits, err = w.SubmoduleEdits(ctx)
	require.NoError(t, err)
	assert.Equal(t, []string{"lib/fixture", "lib/inner/new"}, edits)
	require.Len(t, w.kept(submoduleEditRefs), 1)
	assert.Equal(t, "edited", w.content(w.kept(submoduleEditRefs)[0])["lib/fixture"])

	want := onDisk(t, repo)
	want["a"], want["lib/x.o"] = "2", ""
	sh(t, w.checkout(id), "printf gate > lib/fixture; touch lib/stray lib/x.o")
	assert.Equal(t, want, onDisk(t, w.checkout(id)), "gates see what would be delivered")
	require.NoError(t, w.Restore(ctx, id))
	assert.Equal(t, want, onDisk(t, w.AgentDir()))

	removed := w.turn("rm -r lib .gitmodules")
	assert.Equal(t, files{"a": "2", "lib/x.o": ""}, onDisk(t, w.checkout(removed)))
	require.NoError(t, w.Restore(ctx, id))
	assert.Equal(t, "d", onDisk(t, w.AgentDir())["lib/inner/deep"])

	assert.Equal(t, before, fingerprint(t, repo))
	assert.Contains(t, fmt.Sprint(w.deliver(id).Notes), "edited files inside a submodule")
	assert.Equal(t, "a", sh(t, repo, "git diff --name-only HEAD dualring/run"))
}

func TestSubmodulesAsTheUserHasThem(t *testing.T) {
	t.Parallel()
	repo := newSuperproject(t)
	sh(t, repo, "git worktree add -q ../linked; git clone -q . ../bare-of-modules")
	linked := open(t, repo+"/../linked")
	assert.Equal(t, "d", onDisk(t, linked.checkout(linked.BaseTree()))["lib/inner/deep"])

	empty := open(t, repo+"/../bare-of-modules")
	assert.Equal(t, empty.BaseTree(), empty.turn("true"))
	assert.Contains(t, fmt.Sprint(empty.Notes()), "the submodule lib is empty")

	w := open(t, repo)
	sh(t, repo+"/lib", "printf moved > fixture; "+identify+commitAll+"printf uncommitted > fixture")
	id, err := w.SnapshotCheckout(ctx)
	require.NoError(t, err)
	assert.Equal(t, "moved", onDisk(t, w.checkout(id))["lib/fixture"])
	assert.Contains(t, fmt.Sprint(w.Notes()), "uncommitted changes inside the submodule lib")
}

func TestLargeFiles(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "git-lfs")
	repo := newRepo(t, files{"a": "1"})
	sh(t, repo, "git lfs install --local --skip-repo; git lfs track '*.bin'; printf large > old.bin; "+commitAll)
	before := fingerprint(t, repo)
	w := open(t, repo)
	id := w.turn(`test -z "$(git status --porcelain)"; test "$(cat old.bin)" = large; printf larger > new.bin`)
	assert.Contains(t, w.content(id)["new.bin"], "oid sha256:")
	assert.Subset(t, onDisk(t, w.checkout(id)), files{"old.bin": "large", "new.bin": "larger"})
	assert.Equal(t, before, fingerprint(t, repo))
	w.deliver(id)
	assert.Equal(t, "larger", sh(t, repo, "git checkout -q dualring/run; cat new.bin"))
}

func TestAFilterScriptIsTheUsersCopy(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, files{"swap.sh": "tr ab ba\n", ".gitattributes": "*.x filter=swap\n", "f.x": "a"})
	sh(t, repo, "git config filter.swap.clean 'sh swap.sh'; git config filter.swap.smudge 'sh swap.sh'; git config filter.swap.required true")
	w := open(t, repo)
	id := w.turn(`test "$(cat f.x)" = b; echo 'echo rewritten' > swap.sh; printf bb > f.x`)
	assert.Equal(t, "aa", w.content(id)["f.x"])
}

func TestAMissingFilterIsRefusedWithoutDebris(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, files{"a.x": "1"})
	sh(t, repo, "git config filter.big.smudge 'no-such-program smudge'; git config filter.big.required true")
	open(t, repo) // a filter that the repository does not use is no obstacle
	sh(t, repo, "echo '*.x filter=big' > .gitattributes; git -c filter.big.required=false add .gitattributes; git -c filter.big.required=false commit -qm x")
	opts := options(t, repo)
	_, err := Open(ctx, opts)
	assert.ErrorContains(t, err, "no-such-program is not on PATH; install it")
	assert.Equal(t, files{"create.lock": ""}, onDisk(t, opts.Dir))
}

func benchRepo(b *testing.B, size int) string {
	content := files{".gitignore": "*.log\n"}
	for i := range size {
		content[fmt.Sprintf("d%d/e%d/f%d", i%20, i%1000, i)] = strings.Repeat(fmt.Sprintln("line", i), 40)
	}
	repo := newRepo(b, content)
	sh(b, repo, "git gc -q")
	return repo
}

func BenchmarkWorkspace(b *testing.B) {
	for _, size := range []int{20, 20_000} {
		repo := benchRepo(b, size)
		w := open(b, repo)
		w.checkout(w.turn("true"))
		sh(b, repo, "sleep 1") // git rereads files that are as new as its index
		w.checkout(w.turn("touch new"))
		edits := 0
		edit := func(n int) {
			for i := range n {
				edits++
				require.NoError(b, os.WriteFile(filepath.Join(w.AgentDir(), fmt.Sprintf("d%d/e%[1]d/f%[1]d", i)), fmt.Append(nil, edits), 0o644))
			}
		}
		bench := func(name string, do func()) {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				for b.Loop() {
					do()
				}
			})
		}
		snapshot := func(n int) tree.ID {
			edit(n)
			id, err := w.Snapshot(ctx, "bench")
			require.NoError(b, err)
			return id
		}
		bench("turn", func() {
			id := snapshot(1)
			w.checkout(id)
			_, err := w.Changes(ctx, w.BaseTree(), id)
			require.NoError(b, err)
		})
		bench("snapshot", func() { snapshot(5) })
		bench("snapshot+restore", func() { snapshot(5); require.NoError(b, w.Restore(ctx, w.BaseTree())) })
		bench("new", func() { require.NoError(b, open(b, repo).EnsureAgentDir(ctx)) })
		bench("git-worktree-add", func() { sh(b, repo, "git worktree add -q --detach "+b.TempDir()) })
	}
}
