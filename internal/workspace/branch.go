package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// ErrBranchInUse is for a branch that the user has moved or checked out, and that is therefore left alone.
var ErrBranchInUse = errors.New("the branch is in use")

// branch is a local branch. Its commit is "" if there is none.
type branch struct{ name, commit, checkedOutIn string }

func (b branch) ref() string { return "refs/heads/" + b.name }

func findBranch(ctx context.Context, g git, name string) (branch, error) {
	b := branch{name: name}
	out, err := g.output(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", b.ref())
	for line := range strings.SplitSeq(out, "\n") {
		if rest, ok := strings.CutPrefix(line, b.ref()+" "); ok {
			b.commit, b.checkedOutIn, _ = strings.Cut(rest, " ")
		}
	}
	return b, err
}

// checkOurs refuses an existing branch unless it is where we left it, and nobody is working on it.
func (b branch) checkOurs(at string) error {
	switch {
	case b.commit == "":
		return nil
	case b.commit != at:
		return fmt.Errorf("%w: %s has commits that this run did not make; rename it with `git branch -m`", ErrBranchInUse, b.name)
	case b.checkedOutIn != "":
		return fmt.Errorf("%w: %s is checked out in %s; switch to another branch there", ErrBranchInUse, b.name, b.checkedOutIn)
	}
	return nil
}

// refLockWait is far longer than any live git holds the lock on a branch.
const refLockWait = 3 * time.Second

// update runs update-ref, and gets past a lock on the branch that was left when we were killed.
func (b branch) update(ctx context.Context, user git, args ...string) error {
	wait := fmt.Sprint(refLockWait.Milliseconds())
	g := user.withConfig("core.filesRefLockTimeout="+wait, "core.packedRefsTimeout="+wait)
	args = append([]string{"update-ref", "--no-deref", "-m", "dualring"}, args...)
	err := g.run(ctx, args...)
	if !said(err, "File exists") {
		return err
	}
	dirs, dirsErr := findGitDirs(ctx, user.dir)
	if dirsErr != nil {
		return dirsErr
	}
	lock := filepath.Join(dirs.common, b.ref()+".lock")
	if info, statErr := os.Stat(lock); statErr != nil || time.Since(info.ModTime()) < refLockWait/2 || os.Remove(lock) != nil {
		return err
	}
	return g.run(ctx, args...)
}

// RemoveBranch deletes a branch of ours that is still at the given commit. One that is gone is no error; one
// that was moved or is checked out is ErrBranchInUse.
func (w *Workspace) RemoveBranch(ctx context.Context, name, at string) error {
	user := userGit(w.manifest.RepoRoot)
	b, err := findBranch(ctx, user, name)
	if err != nil || b.commit == "" {
		return err
	}
	if err := b.checkOurs(at); err != nil {
		return err
	}
	return b.update(ctx, user, "-d", b.ref(), at)
}
