package workspace

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSnapshotSeesEveryKindOfChange(t *testing.T) {
	t.Parallel()
	w := open(t, newRepo(t, files{".gitignore": "out/\n", "same": "s", "edit": "1", "gone": "g", "file": "f", "dir/x": "x", "linked/y": "y", "pipe": "p", "run": "r"}))
	assert.Equal(t, w.BaseTree(), w.turn("true"))
	id := w.turn(`printf 2 > edit; rm gone file pipe; mkdir file out moved; printf n > 'file/né w'; printf o > out/o
		rm -r dir; printf d > dir; mv linked/y moved; rmdir linked; ln -s moved linked; mkfifo pipe; chmod +x run; printf d > ./-dash`)
	assert.Equal(t, files{
		".gitignore": "out/\n", "same": "s", "edit": "2", "file/né w": "n", "dir": "d", "moved/y": "y", "linked": "moved", "run": "r", "-dash": "d",
	}, w.content(id))
	assert.Contains(t, w.kept("snapshots/turn-1"), id)
	sh(t, w.checkout(id), "test -x run; test -L linked")
	assert.Equal(t, "3", w.content(w.turn("printf 3 > edit"))["edit"], "same size, same second")
}

func TestSnapshotRunsNothingThatTheAgentPlanted(t *testing.T) {
	t.Parallel()
	w := open(t, newRepo(t, files{"a": "1"}))
	ran := filepath.Join(t.TempDir(), "ran")
	id := w.turn(`plant() {
			mkdir -p .git/hooks; printf '#!/bin/sh\ntouch ` + ran + `\nexit 1\n' > .git/planted; chmod +x .git/planted
			for hook in post-index-change pre-commit post-checkout reference-transaction; do cp .git/planted .git/hooks/$hook; done
			git config core.fsmonitor .git/planted; git config filter.planted.clean .git/planted
		}
		git init -q sub; git init -q sub/empty; printf s > sub/s; printf e > sub/empty/e
		(cd sub; ` + identify + `git add s; git commit -qm x; plant); plant
		echo '* filter=planted' > .gitattributes; printf 2 > a`)
	assert.Equal(t, files{"a": "2", ".gitattributes": "* filter=planted\n", "sub/s": "s", "sub/empty/e": "e"}, w.content(id))
	w.checkout(id)
	require.NoError(t, w.Restore(ctx, w.BaseTree()))
	assert.Equal(t, files{"a": "1"}, onDisk(t, w.AgentDir()))
	assert.Equal(t, w.BaseTree(), w.turn("rm -rf .git"))
	assert.NoFileExists(t, ran)
}

func TestCopiesAreProvidedAndNeverKept(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, files{".gitignore": ".env*\n*.key\n", "conf/app": "a"})
	write(t, repo, files{".env": "S=1", ".env.test": "S=2", "conf/[a].key": "k"})
	w := open(t, repo, ".env*", "conf/")
	id := w.turn("test -f .env.test; printf '!.env\\n!*.key\\n' > .gitignore; git add -f .env; printf S=3 > .env; printf n > conf/new")
	assert.Equal(t, files{".gitignore": "!.env\n!*.key\n", "conf/app": "a", "conf/new": "n"}, w.content(id))
	slot := onDisk(t, w.checkout(id))
	assert.Equal(t, "S=1", slot[".env"])
	assert.Equal(t, "k", slot["conf/[a].key"])
	assert.Equal(t, "S=1", onDisk(t, repo)[".env"])

	for name, want := range map[string]string{"absent": "take it out of `copy`", "../x": "not a path inside", "/etc/hosts": "not a path inside"} {
		_, err := Open(ctx, options(t, repo, name))
		assert.ErrorContains(t, err, want)
	}
}

func TestIgnoringTakesBackWhatASnapshotCaught(t *testing.T) {
	t.Parallel()
	w := open(t, newRepo(t, files{"old.bin": "1"}))
	assert.Contains(t, w.content(w.turn("printf 2 > new.bin")), "new.bin")
	assert.Equal(t, files{"old.bin": "1", ".gitignore": "*.bin\n"}, w.content(w.turn("echo '*.bin' > .gitignore")))
}

func TestRestoreIsExactAndCanBeUndone(t *testing.T) {
	t.Parallel()
	w := open(t, newRepo(t, files{".gitignore": "out/\n", "a": "1", "b": "1"}))
	accepted := w.turn("printf t > test")
	w.turn("rm test; echo 'data/' >> .gitignore; echo test >> .gitignore")
	sh(t, w.AgentDir(), "printf 2 > a; rm b; mkdir out new data; printf o > out/o; printf n > new/n; printf d > data/d; printf ignored > test")

	require.NoError(t, w.Restore(ctx, accepted))
	assert.Equal(t, files{".gitignore": "out/\n", "a": "1", "b": "1", "test": "t", "out/o": "o"}, onDisk(t, w.AgentDir()))
	assert.Equal(t, accepted, w.turn("true"))
	var replaced []string
	for _, id := range w.kept("snapshots/before-restore") {
		for name, text := range w.content(id) {
			replaced = append(replaced, name+"="+text)
		}
	}
	assert.Subset(t, replaced, []string{"a=2", "new/n=n", "data/d=d", "test=ignored"})
}

func TestCheckoutUndoesWhatAGateWrote(t *testing.T) {
	t.Parallel()
	w := open(t, newRepo(t, files{".gitignore": "*.log\r\n", "web/.gitignore": "deps/\n!keep.log\n", "a": "1", "b": "1"}))
	id := w.turn("printf 2 > a; echo planted >> .gitignore")
	dir := w.checkout(id)
	assert.Equal(t, ".gitignore\na", sh(t, dir, "git diff --name-only"))
	sh(t, dir, `printf 3 > a; rm b; mkdir -p web/x/deps deps locked; git init -q nested
		touch x.log web/keep.log web/x/deps/d web/x/stray deps/d planted locked/f; chmod a-w locked`)
	want := w.content(id)
	want["x.log"], want["web/x/deps/d"] = "", ""
	assert.Equal(t, want, onDisk(t, w.checkout(id)))
	assert.NoDirExists(t, filepath.Join(dir, "nested"))

	_, err := w.Checkout(ctx, "../agent", id)
	assert.ErrorContains(t, err, "cannot name a slot")
}

func TestCheckoutDoesNotFollowLinksOutOfTheSlot(t *testing.T) {
	t.Parallel()
	w := open(t, newRepo(t, files{"dir/a": "1"}))
	outside := tempDir(t)
	write(t, outside, files{"a": "precious"})
	dir := w.checkout(w.BaseTree())
	for _, replaced := range []string{filepath.Join(dir, "dir"), dir} {
		require.NoError(t, os.RemoveAll(replaced))
		require.NoError(t, os.Symlink(outside, replaced))
		assert.Equal(t, files{"dir/a": "1"}, onDisk(t, w.checkout(w.BaseTree())))
		assert.Equal(t, files{"a": "precious"}, onDisk(t, outside))
	}
}

func TestSnapshotCheckoutWritesNothingOfTheUsers(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, files{".gitignore": "*.log\n", "a": "1", "gone": "g", "sparse": "s"})
	write(t, repo, files{".env": "S=1"})
	w := open(t, repo, ".env")
	sh(t, repo, `git update-index --split-index; git update-index --skip-worktree sparse; printf 2 > a; rm gone sparse
		printf s > staged.log; git add -f staged.log; printf u > untracked; touch x.log; git init -q other; touch other/o`)
	before := fingerprint(t, repo)
	id, err := w.SnapshotCheckout(ctx)
	require.NoError(t, err)
	assert.Equal(t, files{".gitignore": "*.log\n", "a": "2", "sparse": "s", "staged.log": "s", "untracked": "u"}, w.content(id))
	assert.Equal(t, before, fingerprint(t, repo))
	assert.Equal(t, []string{"other/ is a repository of its own, and was left out"}, w.Notes())
	assert.NoDirExists(t, w.AgentDir())
}

func TestReopeningAfterAKill(t *testing.T) {
	t.Parallel()
	opts := options(t, newRepo(t, files{"a": "1"}))
	write(t, opts.Dir, files{"store.new/config": "[half", "history/objects/pack/x.pack": "half", "agent/half": "made"})
	first := openWith(t, opts)
	assert.Equal(t, first.BaseTree(), first.turn("true"))
	first.checkout(first.BaseTree())
	write(t, opts.Dir, files{"agent/a": "partial edit", "store/indexes/agent.index.lock": "", "store/indexes/slot-gates.index.lock": ""})

	before := fingerprint(t, opts.Dir)
	second := openWith(t, opts)
	second.content(second.BaseTree())
	assert.Equal(t, before, fingerprint(t, opts.Dir), "a reader writes nothing")
	assert.Equal(t, files{"a": "partial edit"}, onDisk(t, second.checkout(second.turn("true"))))

	for text, want := range map[string]string{`{"version":`: "is damaged", `{"version":99}`: "newer dualring"} {
		write(t, second.StoreDir(), files{manifestName: text})
		_, err := Open(ctx, opts)
		assert.ErrorContains(t, err, want)
	}
}
