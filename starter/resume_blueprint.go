package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/record"
)

const allowUsage = "let this frozen test, file, folder or glob change; may be repeated"

// allowed reads the values of --allow. A path that exists from here is taken from the repository's root.
func allowed(root string, patterns []string) (changes []blueprint.TestChange, err error) {
	for _, pattern := range patterns {
		rel, inside := within(root, pattern)
		if _, missing := os.Lstat(pattern); missing == nil && inside {
			pattern = rel
		} else if filepath.IsAbs(pattern) || strings.HasPrefix(pattern, "../") {
			return nil, fmt.Errorf("--allow %s names nothing in the repository", pattern)
		}
		if strings.TrimSpace(pattern) == "" {
			return nil, errors.New("--allow needs a path")
		}
		changes = append(changes, blueprint.TestChange{Pattern: pattern, Reason: "a person allowed it"})
	}
	return changes, nil
}

// latestBlueprint is the one that waits to be frozen, or else the frozen one.
func latestBlueprint(run *record.Run) (hash, text string, err error) {
	checkpoint, err := run.Checkpoint()
	if err != nil {
		return "", "", err
	}
	if hash = cmp.Or(checkpoint.State.Draft, checkpoint.State.Contract.Hash); hash == "" {
		return "", "", fmt.Errorf("run %s has no blueprint of its own yet", run.Spec.ID)
	}
	text, err = run.Blueprint(hash)
	return hash, text, err
}

// revision stores the run's next blueprint: the given one or its own, edited, and with what is allowed.
func (o resumeOptions) revision(ctx context.Context, run *record.Run) (string, error) {
	latest, text, err := latestBlueprint(run)
	path := cmp.Or(o.blueprint, filepath.Join(run.Dir, "draft.blueprint.md"))
	if o.blueprint == "" {
		if err = cmp.Or(err, record.WriteFile(path, []byte(text))); err == nil && o.edit {
			err = runEditor(ctx, path)
		}
		if err != nil {
			return "", fmt.Errorf("cannot revise the blueprint: %w", err)
		}
	}
	given, err := readBlueprint(path)
	if err != nil && o.edit {
		return "", fmt.Errorf("%w\nYour edit is kept there: correct it, and give it with --blueprint", err)
	} else if err != nil {
		return "", err
	}
	if err := given.allow(run.Spec.Repo, o.allow); err != nil {
		return "", err
	}
	if err := given.findDesign(run.Spec.Repo); err != nil {
		// The run has kept the reference that its own blueprint came with.
		if given.design, _ = os.ReadFile(run.DesignPath(latest)); given.design == nil || o.blueprint != "" {
			return "", err
		}
	}
	hash, err := given.store(run)
	if err == nil && hash == latest && o.edit {
		err = errors.New("the blueprint was left as it is, so the run was too")
	} else if checkpoint, _ := run.Checkpoint(); err == nil && hash == checkpoint.State.Contract.Hash {
		err = fmt.Errorf("%s is the blueprint that is already frozen: change it, or resume without it", path)
	}
	return hash, err
}

func (g *givenBlueprint) allow(root string, patterns []string) error {
	changes, err := allowed(root, patterns)
	if err == nil && len(changes) > 0 {
		g.text, err = blueprint.Allow(g.text, changes)
	}
	return err
}
