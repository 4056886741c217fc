package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/testenv"
)

func TestDeliveryAddsABranchAndNothingElse(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, files{"a": "1"})
	sh(t, repo, `printf stashed > a; git stash -q; printf staged > a; git add a; printf dirty > a; mkdir .git/hooks
		for hook in pre-commit commit-msg post-commit post-checkout post-index-change reference-transaction; do
			printf '#!/bin/sh\ntouch hook-ran\nexit 1\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
		done`)
	before := fingerprint(t, repo)
	w := open(t, repo)
	w.turn("printf discarded > a")
	d := delivery(w.turn("printf 2 > a"))
	d.Commits = append(d.Commits, NewCommit{Tree: w.turn("printf b > b"), Message: "Add b\n\n# Body\n"})
	done, err := w.Deliver(ctx, d)
	require.NoError(t, err)
	assert.Empty(t, done.Notes)

	after := fingerprint(t, repo)
	assert.Subset(t, after, before)
	for name := range after {
		if _, old := before[name]; !old {
			assert.Regexp(t, `^\.git/(objects/|(logs/)?refs/heads/dualring/run$)`, name)
		}
	}
	assert.Equal(t, "Tester Add b\nTester Do the work\nTester commit", sh(t, repo, "git log --format='%an %s' dualring/run"))
	assert.Empty(t, sh(t, repo, "git fsck --unreachable --no-reflogs | grep $(printf discarded | git hash-object --stdin) || true; git fsck --no-dangling"))

	again, err := w.Deliver(ctx, d)
	require.NoError(t, err)
	assert.Equal(t, done, again)
	assert.Equal(t, after, fingerprint(t, repo))
}

func TestOnlyOurOwnIdleBranchIsMovedOrRemoved(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, files{"a": "1"})
	w := open(t, repo)
	first := w.deliver(w.turn("printf 2 > a"))
	next := delivery(w.turn("printf 3 > a"))
	_, err := w.Deliver(ctx, next)
	assert.ErrorIs(t, err, ErrBranchInUse)

	next.Replace, next.Parent = first.Commit, first.Commit
	sh(t, repo, "git worktree add -q ../linked dualring/run")
	_, err = w.Deliver(ctx, next)
	assert.ErrorContains(t, err, "is checked out in")
	assert.ErrorIs(t, w.RemoveBranch(ctx, next.Branch, first.Commit), ErrBranchInUse)

	sh(t, repo, "git worktree remove ../linked")
	second, err := w.Deliver(ctx, next)
	require.NoError(t, err)
	assert.Equal(t, first.Commit, sh(t, repo, "git rev-parse dualring/run^"))
	assert.ErrorIs(t, w.RemoveBranch(ctx, next.Branch, first.Commit), ErrBranchInUse)
	for range 2 {
		require.NoError(t, w.RemoveBranch(ctx, next.Branch, second.Commit))
	}
	assert.Equal(t, "* main", sh(t, repo, "git branch"))

	next.Branch = "two words"
	_, err = w.Deliver(ctx, next)
	assert.ErrorContains(t, err, "cannot name a git branch")
}

func TestDeliveryWithoutIdentityAfterAKill(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, files{"a": "1"})
	sh(t, repo, "git config --remove-section user; mkdir .git/refs/heads/dualring; touch .git/refs/heads/dualring/run.lock")
	w := open(t, repo)
	done := w.deliver(w.turn("printf 2 > a"))
	assert.Equal(t, "dualring@localhost", sh(t, repo, "git log -1 --format=%ae dualring/run"))
	require.Len(t, done.Notes, 1)
	assert.Contains(t, done.Notes[0], "no user.name")
}

func TestDeliveryIsSigned(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "ssh-keygen")
	repo := newRepo(t, files{"a": "1"})
	sh(t, repo, `ssh-keygen -q -t ed25519 -N '' -f .git/key; echo "tester@example.com $(cat .git/key.pub)" > .git/signers
		git config gpg.format ssh; git config user.signingKey .git/key; git config gpg.ssh.allowedSignersFile .git/signers; git config commit.gpgSign true`)
	w := open(t, repo)
	id := w.turn("printf 2 > a")
	for range 2 {
		assert.Empty(t, w.deliver(id).Notes)
	}
	sh(t, repo, "git verify-commit dualring/run")
}

func TestASignerThatHangsIsReported(t *testing.T) {
	defer func(old time.Duration) { signTimeout = old }(signTimeout)
	signTimeout = 200 * time.Millisecond
	repo := newRepo(t, files{"a": "1"})
	require.NoError(t, os.WriteFile(filepath.Join(repo, ".git", "signer"), []byte("#!/bin/sh\nsleep 600\n"), 0o755))
	sh(t, repo, "git config gpg.program .git/signer; git config commit.gpgSign true")
	w := open(t, repo)
	id := w.turn("printf 2 > a")
	assert.Contains(t, fmt.Sprint(w.deliver(id).Notes), "the signer did not answer")
	assert.Contains(t, fmt.Sprint(w.deliver(id).Notes), "is not signed")
}

func TestTwentyRunsAtOnce(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, files{"a": "1"})
	var runs sync.WaitGroup
	var deliveries []func()
	for i := range 20 {
		w := open(t, repo)
		d := delivery(w.turn(fmt.Sprintf("printf %d > a; printf same > b", i)))
		d.Branch += fmt.Sprint(i)
		defer func() { assert.Equal(t, fmt.Sprint(i), sh(t, repo, "git show "+d.Branch+":a")) }()
		deliveries = append(deliveries, func() {
			_, err := w.Deliver(ctx, d)
			assert.NoError(t, err)
		})
	}
	for _, deliver := range deliveries {
		runs.Go(deliver)
	}
	runs.Wait()
	sh(t, repo, "git fsck")
}
