package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/tree"
)

// Remote keeps one run on a git server, under two refs: refs/dualring/ID/record, whose commits hold
// the run's files, and refs/dualring/ID/trees, which has a commit for each snapshot. The same refs
// here say what the server had when it was last asked. It is not safe for concurrent use.
type Remote struct {
	git            git
	gitDir, url    string
	id             string
	pushed         map[tree.ID]bool
	remoteBranches []branch
}

// NewRemote works through a git directory, which is made if it is not there.
func NewRemote(gitDir, url, id string) *Remote {
	g := userGit("").withEnv("GIT_DIR="+gitDir).withEnv(fallbackIdentity...).
		withConfig("core.symlinks=false", "core.autocrlf=false", "core.attributesFile="+os.DevNull, "commit.gpgSign=false")
	return &Remote{git: g, gitDir: gitDir, url: url, id: id, pushed: map[tree.ID]bool{}}
}

func (r *Remote) ref(name string) string { return "refs/dualring/" + r.id + "/" + name }

// Head is the last record that the server is known to have.
type Head struct {
	Commit string
	// Epoch orders the hosts that have had the run: one may replace only the work of an earlier.
	Epoch int64
	// Folder is what the coder's folder held, if there was one yet.
	Folder tree.ID
}

func (r *Remote) fetch(ctx context.Context, patterns ...string) error {
	if !disk.Exists(filepath.Join(r.gitDir, "HEAD")) {
		if err := errors.Join(os.MkdirAll(r.gitDir, 0o700), r.git.run(ctx, "init", "--quiet", "--bare")); err != nil {
			return err
		}
	}
	args := []string{"fetch", "--quiet", "--no-tags", "--prune", "--no-recurse-submodules", "--no-write-fetch-head", "--", r.url}
	for _, pattern := range patterns {
		// As a pattern, a ref that is not there is no error.
		args = append(args, fmt.Sprintf("+%s*:%[1]s*", pattern))
	}
	return r.git.run(ctx, args...)
}

// Fetch brings the run's record, and its snapshots if asked. The head's Commit is "" if there is no such run.
func (r *Remote) Fetch(ctx context.Context, snapshots bool) (Head, error) {
	pattern := r.ref("record")
	if snapshots {
		pattern = r.ref("")
	}
	if err := r.fetch(ctx, pattern); err != nil {
		return Head{}, err
	}
	return r.head(ctx)
}

func (r *Remote) head(ctx context.Context) (Head, error) {
	line, err := r.git.output(ctx, "for-each-ref", "--format=%(objectname) %(subject)", r.ref("record"))
	fields := append(strings.Fields(line), "", "", "")
	epoch, _ := strconv.ParseInt(fields[1], 10, 64)
	return Head{Commit: fields[0], Epoch: epoch, Folder: tree.ID(fields[2])}, err
}

func (r *Remote) in(dir string) git {
	g := r.git.withEnv("GIT_WORK_TREE=" + dir).withIndex(filepath.Join(dir, "remote.index"))
	g.dir = dir
	return g
}

// Unpack writes the named files and folders of a record into dir, and nothing else that it may hold.
func (r *Remote) Unpack(ctx context.Context, head Head, dir string, names []string) error {
	listed, err := r.git.output(ctx, append([]string{"ls-tree", "--full-tree", head.Commit, "--"}, names...)...)
	if err != nil {
		return err
	}
	wanted, err := r.git.feed(ctx, listed+"\n", "mktree")
	if err != nil {
		return err
	}
	return r.in(dir).run(ctx, "read-tree", "--reset", "-u", wanted)
}

// Diff writes the unified diff between two of the run's snapshots.
func (r *Remote) Diff(ctx context.Context, from, to tree.ID, out io.Writer) error {
	if _, err := r.Fetch(ctx, true); err != nil {
		return err
	}
	return diffTrees(ctx, r.git, from, to, out, []string{"--patch"})
}

// Upload is what a host has to push.
type Upload struct {
	// Names are the files and folders in Dir that make the record.
	Dir   string
	Names []string
	Epoch int64
	// Snapshots is called once the files are read, so that no record tells of edits that it lacks.
	// The first tree that it returns is the coder's folder.
	Snapshots func() ([]tree.ID, error)
	From      *Workspace
	// Branches also pushes what has become of the run's branches since FetchBranches.
	Branches bool
}

// ErrFenced is for a push that lost to another host's.
var ErrFenced = errors.New("another host has taken the run over")

// ErrRefused is for a push that would be refused again.
var ErrRefused = errors.New("the push was refused")

// Push adds a record on top of the last known one, with its snapshots and branches, all or nothing.
func (r *Remote) Push(ctx context.Context, upload Upload) error {
	known, err := r.head(ctx)
	if err != nil {
		return err
	}
	commit, err := r.commit(ctx, known, upload)
	if err != nil || commit == known.Commit {
		return err
	}
	leases := []string{"--force-with-lease=" + r.ref("record") + ":" + known.Commit}
	specs := []string{commit + ":" + r.ref("record"), "+" + r.ref("trees") + "*:" + r.ref("trees") + "*"}
	if upload.Branches {
		if leases, specs, err = r.withBranches(ctx, leases, specs); err != nil {
			return err
		}
	}
	pushErr := r.git.run(ctx, slices.Concat([]string{"push", "--quiet", "--atomic", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"}, leases, []string{"--", r.url}, specs)...)
	if pushErr == nil {
		return r.git.run(ctx, "update-ref", r.ref("record"), commit)
	}
	// The push may have landed with its answer lost, or another host's may have landed first.
	line, err := r.git.output(ctx, "ls-remote", "--", r.url, r.ref("record"))
	switch now, _, _ := strings.Cut(line, "\t"); {
	case err != nil:
		return pushErr
	case now == commit:
		return r.git.run(ctx, "update-ref", r.ref("record"), commit)
	case now != known.Commit:
		return ErrFenced
	case said(pushErr, "rejected]"):
		return fmt.Errorf("%w: %w", ErrRefused, pushErr)
	}
	return pushErr
}

func (r *Remote) commit(ctx context.Context, known Head, upload Upload) (string, error) {
	files := r.in(upload.Dir)
	present := slices.DeleteFunc(slices.Clone(upload.Names), func(name string) bool { return !disk.Exists(filepath.Join(upload.Dir, name)) })
	// Names that start with a dot are files that are still being written.
	if err := files.run(ctx, slices.Concat([]string{"add", "--all", "--force", "--"}, present, []string{":(exclude,glob)**/.*"})...); err != nil {
		return "", err
	}
	root, err := files.output(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	trees, err := upload.Snapshots()
	if err != nil {
		return "", err
	}
	message := fmt.Sprint(upload.Epoch, " ", known.Folder)
	if len(trees) > 0 {
		message = fmt.Sprint(upload.Epoch, " ", trees[0])
	}
	for _, id := range trees {
		if err := r.keep(ctx, upload.From, id); err != nil {
			return "", err
		}
	}
	args := []string{"commit-tree", "-m", message, root}
	if known.Commit != "" {
		if was, err := r.git.output(ctx, "rev-parse", known.Commit+"^{tree}"); err != nil || was == root && message == fmt.Sprint(known.Epoch, " ", known.Folder) {
			return known.Commit, err
		}
		args = append(args, "-p", known.Commit)
	}
	return r.git.output(ctx, args...)
}

// keep adds a snapshot to the chain, which starts at the base so that the server is sent only what changed.
func (r *Remote) keep(ctx context.Context, w *Workspace, id tree.ID) error {
	if id == "" || r.pushed[id] {
		return nil
	}
	if err := errors.Join(checkIDs(id), w.sendObjects(ctx, r.git, Delivery{Commits: []NewCommit{{Tree: id}}})); err != nil {
		return err
	}
	parent, err := r.git.output(ctx, "rev-parse", "--verify", "--quiet", r.ref("trees"))
	if saidNo(err) {
		parent, err = w.manifest.Base, nil
	}
	if err != nil {
		return err
	}
	commit, err := r.git.output(ctx, "commit-tree", "-m", "snapshot", "-p", parent, string(id))
	if err == nil {
		err = r.git.run(ctx, "update-ref", r.ref("trees"), commit)
	}
	r.pushed[id] = err == nil
	return err
}

// FetchBranches makes the branches whose names start with prefix be here as they are on the server.
func (r *Remote) FetchBranches(ctx context.Context, prefix string) (names []string, err error) {
	if err := r.fetch(ctx, "refs/heads/"+prefix); err != nil {
		return nil, err
	}
	r.remoteBranches, err = r.branches(ctx)
	for _, b := range r.remoteBranches {
		names = append(names, b.name)
	}
	return names, err
}

func (r *Remote) branches(ctx context.Context) ([]branch, error) {
	listed, err := r.git.output(ctx, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads/dualring/")
	var all []branch
	for line := range strings.Lines(listed) {
		name, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		all = append(all, branch{name: name, commit: commit})
	}
	return all, err
}

// withBranches adds each branch that was made, moved or removed, leased at where the server had it.
func (r *Remote) withBranches(ctx context.Context, leases, specs []string) ([]string, []string, error) {
	now, err := r.branches(ctx)
	at := func(all []branch, name string) string {
		if i := slices.IndexFunc(all, func(b branch) bool { return b.name == name }); i >= 0 {
			return all[i].commit
		}
		return ""
	}
	for _, b := range slices.Concat(now, r.remoteBranches) {
		was, is := at(r.remoteBranches, b.name), at(now, b.name)
		if spec := is + ":" + b.ref(); was != is && !slices.Contains(specs, spec) {
			leases, specs = append(leases, "--force-with-lease="+b.ref()+":"+was), append(specs, spec)
		}
	}
	return leases, specs, err
}
