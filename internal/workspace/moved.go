package workspace

import (
	"context"
	"fmt"
	"os"
	"strconv"
)

// Moved is how far the base's branch has gone on since the base.
type Moved struct {
	Branch  string
	Commits int
	// Conflicts are the files in which a merge would stop.
	Conflicts []string
}

// BaseMoved tries merging a commit of the user's repository into the base's branch as it is now, and writes nothing
// there. fetch is for a repository that is only a clone of the one that people push to.
func (w *Workspace) BaseMoved(ctx context.Context, commit string, fetch bool) (Moved, error) {
	user, ref, name := userGit(w.manifest.RepoRoot), w.manifest.Branch, BranchName(w.manifest.Branch)
	if ref == "" {
		return Moved{}, nil
	}
	if fetch {
		ref = originBranches + name
		if err := user.run(ctx, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "origin", "+"+localBranches+name+":"+ref); err != nil {
			return Moved{}, err
		}
	}
	counted, err := user.output(ctx, "rev-list", "--count", "--ignore-missing", ref, "^"+commit, "--")
	moved := Moved{Branch: name}
	if moved.Commits, _ = strconv.Atoi(counted); err != nil || moved.Commits == 0 {
		return Moved{}, err
	}
	dirs, err := findGitDirs(ctx, w.manifest.RepoRoot)
	if err != nil {
		return moved, err
	}
	scratch, err := os.MkdirTemp(w.git.dir, "scratch-")
	if err != nil {
		return moved, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := writeFiles(scratch, map[string]string{"info/alternates": dirs.objects() + "\n"}); err != nil {
		return moved, err
	}
	_, moved.Conflicts, err = mergeTree(ctx, user.withEnv("GIT_OBJECT_DIRECTORY="+scratch), ref, commit)
	return moved, err
}

func mergeTree(ctx context.Context, g git, ours, theirs string) (merged string, conflicts []string, err error) {
	records, err := g.list(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	if len(records) == 0 || err != nil && !saidNo(err) {
		return "", nil, fmt.Errorf("merge, which needs git 2.38 or later: %w", err)
	}
	return records[0], records[1:], nil
}
