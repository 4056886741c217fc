package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/awake"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/tree"
)

// Delivery asks for a branch in the user's repository.
type Delivery struct {
	Branch string
	// Replace is the commit at which Branch may already be, from an earlier delivery.
	Replace string
	// Parent is the commit, in the user's repository, to build on. It defaults to the base.
	Parent  string
	Commits []NewCommit
}

// NewCommit is one commit to make.
type NewCommit struct {
	Tree    tree.ID
	Message string
}

func (c NewCommit) text() string {
	return strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(c.Message, "\x00", ""), "?")) + "\n"
}

// Delivered is the branch's last commit, and what a person should know about it.
type Delivered struct {
	Commit string
	Notes  []string
}

var fallbackIdentity = []string{
	"GIT_AUTHOR_NAME=dualring", "GIT_AUTHOR_EMAIL=dualring@localhost",
	"GIT_COMMITTER_NAME=dualring", "GIT_COMMITTER_EMAIL=dualring@localhost",
}

// signTimeout ends a signer that waits at a prompt which nobody sees.
var signTimeout = 20 * time.Second

// Deliver makes the commits and points the branch at them, running no hooks. Asked again, it finds its
// earlier work. A branch that it may not move is ErrBranchInUse.
func (w *Workspace) Deliver(ctx context.Context, d Delivery) (Delivered, error) {
	d.Parent = cmp.Or(d.Parent, w.manifest.Base)
	user := userGit(w.manifest.RepoRoot)
	if err := d.check(ctx, user); err != nil {
		return Delivered{}, err
	}
	b, err := findBranch(ctx, user, d.Branch)
	if err != nil {
		return Delivered{}, err
	}
	settings, err := readSettings(ctx, user)
	if err != nil {
		return Delivered{}, err
	}
	c := newCommitter(ctx, user, settings.enabled("commit.gpgsign"))
	c.notes = slices.Concat(c.notes, w.submoduleNotes())

	if done, signed := d.isAt(ctx, user, b.commit); done {
		if c.sign && !signed {
			c.giveUpSigning("signing failed")
		}
		return Delivered{Commit: b.commit, Notes: c.notes}, nil
	}
	if err := b.checkOurs(d.Replace); err != nil {
		return Delivered{}, err
	}
	if err := errors.Join(w.sendObjects(ctx, user, d), w.sendLargeFiles(ctx, settings)); err != nil {
		return Delivered{}, err
	}
	tip := d.Parent
	for _, commit := range d.Commits {
		if tip, err = c.commit(ctx, commit, tip); err != nil {
			return Delivered{}, err
		}
	}
	if err := b.update(ctx, c.git, b.ref(), tip, b.commit); err != nil {
		return Delivered{}, fmt.Errorf("create the branch %s: %w", d.Branch, err)
	}
	return Delivered{Commit: tip, Notes: c.notes}, nil
}

func (d Delivery) check(ctx context.Context, user git) error {
	ids := []tree.ID{tree.ID(d.Parent)}
	for _, c := range d.Commits {
		ids = append(ids, c.Tree)
	}
	if err := checkIDs(ids...); err != nil {
		return err
	}
	err := user.run(ctx, "check-ref-format", branch{name: d.Branch}.ref())
	if saidNo(err) {
		return fmt.Errorf("%q cannot name a git branch", d.Branch)
	}
	return err
}

// isAt reports whether tip is already this very delivery, and then whether its commits are signed.
func (d Delivery) isAt(ctx context.Context, user git, tip string) (done, signed bool) {
	if tip == "" {
		return false, false
	}
	signed = true
	for _, want := range slices.Backward(d.Commits) {
		text, err := user.output(ctx, "cat-file", "commit", tip)
		have := parseCommit(text + "\n")
		if err != nil || have.tree != string(want.Tree) || have.message != want.text() || len(have.parents) != 1 {
			return false, false
		}
		tip, signed = have.parents[0], signed && have.signed
	}
	return tip == d.Parent, signed
}

// sendObjects gives the user's repository what the commits need, and nothing of other snapshots.
func (w *Workspace) sendObjects(ctx context.Context, user git, d Delivery) error {
	var wanted strings.Builder
	for _, c := range d.Commits {
		fmt.Fprintln(&wanted, c.Tree)
	}
	if user.run(ctx, "cat-file", "-e", w.manifest.Base) == nil {
		fmt.Fprintln(&wanted, "^"+w.BaseTree())
	} else { // the user has since pruned the base
		fmt.Fprintln(&wanted, w.manifest.Base)
	}
	pack, out := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		err := w.git.stream(ctx, strings.NewReader(wanted.String()), out, "pack-objects", "--quiet", "--revs", "--stdout")
		out.CloseWithError(err)
		packed <- err
	}()
	err := user.withConfig("core.fsync=loose-object", "core.fsyncMethod=batch").stream(ctx, pack, nil, "unpack-objects", "-q")
	_ = pack.Close()
	return errors.Join(err, <-packed)
}

// sendLargeFiles adds the content of LFS files to the user's cache, from which they check out and push it.
func (w *Workspace) sendLargeFiles(ctx context.Context, s settings) error {
	ours := w.inStore("lfs", "objects")
	if !disk.Exists(ours) {
		return nil
	}
	dirs, err := findGitDirs(ctx, w.manifest.RepoRoot)
	if err != nil {
		return err
	}
	return linkTree(ours, s.largeFiles(dirs))
}

// committer makes commits as the user would, as far as that can be done unattended.
type committer struct {
	git   git
	sign  bool
	notes []string
}

func newCommitter(ctx context.Context, user git, sign bool) *committer {
	c := &committer{git: user.withConfig("i18n.commitEncoding=UTF-8", "core.fsync=loose-object,reference"), sign: sign}
	// Left to itself, git would make an address up from the host's name.
	strict := user.withConfig("user.useConfigOnly=true")
	if strict.run(ctx, "var", "GIT_AUTHOR_IDENT") != nil || strict.run(ctx, "var", "GIT_COMMITTER_IDENT") != nil {
		c.git = c.git.withEnv(fallbackIdentity...)
		c.notes = append(c.notes, "git has no user.name and user.email here, so the commits are by dualring <dualring@localhost>.")
	}
	return c
}

func (c *committer) commit(ctx context.Context, commit NewCommit, parent string) (string, error) {
	args := []string{"commit-tree", "-p", parent, string(commit.Tree)}
	if c.sign {
		limited, cancel := awake.WithTimeout(ctx, signTimeout)
		defer cancel()
		id, err := c.git.feed(limited, commit.text(), append(args, "--gpg-sign")...)
		switch {
		case err == nil || ctx.Err() != nil:
			return id, err
		case limited.Err() != nil:
			c.giveUpSigning(fmt.Sprintf("the signer did not answer in %s", signTimeout))
		default:
			c.giveUpSigning(strings.Join(strings.Fields(err.Error()), " "))
		}
	}
	return c.git.feed(ctx, commit.text(), append(args, "--no-gpg-sign")...)
}

func (c *committer) giveUpSigning(why string) {
	c.sign = false
	c.notes = append(c.notes, fmt.Sprintf("The branch is not signed, although commit.gpgSign is set (%s). "+
		"To sign it, run `git rebase --force-rebase --gpg-sign` on it, from its base.", why))
}
