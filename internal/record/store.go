// Package record keeps what a run stores on disk, and makes the run record from it.
package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/disk"
)

// Store is a state directory.
type Store struct {
	Home string
	// Outer is set for a fleet worker's store, which lies inside the state directory.
	Outer string
}

// CacheDir holds what runs may share.
func (s Store) CacheDir() string { return filepath.Join(s.Home, "cache") }

// WorkDir holds the workspace of a run or a check. It is apart from the run's records, so that a
// sandbox can open the one and not the other.
func (s Store) WorkDir(id string) string { return filepath.Join(s.Home, "work", id) }

// CloneDir holds the repository of a run that was given a URL.
func (s Store) CloneDir(uid string) string { return filepath.Join(s.Home, "clones", uid[:8]) }

func (s Store) runDir(id string) string { return filepath.Join(s.Home, "runs", id) }

func (s Store) indexPath() string { return filepath.Join(s.Home, "runs.jsonl") }

var idPattern = regexp.MustCompile(`^[A-Za-z0-9](?:[A-Za-z0-9_-]|\.[A-Za-z0-9_-]){0,79}(?:\.(?:split|whole|t\d+(?:\.m\d+)?))?$`)

// CheckID says why a name cannot be a run's id, which is also part of a path and of a branch's name.
func CheckID(id string) error {
	if !idPattern.MatchString(id) || strings.HasSuffix(id, ".lock") || strings.HasSuffix(id, "-wip") {
		return fmt.Errorf("%q cannot be a run's id: use up to 80 letters, digits, dashes and underscores, and do not end it with -wip", id)
	}
	return nil
}

// Branch is where a run's converged work goes.
func Branch(id string) string { return "dualring/" + id }

// WipBranch is where a run's unfinished work goes.
func WipBranch(id string) string { return Branch(id) + "-wip" }

// indexed is a line of the index, which lets the newest runs be found without opening every one.
type indexed struct {
	ID   string `json:"id"`
	Repo string `json:"repo"`
}

// Create stores a new run. fill adds its first files, and the run exists only once that is done.
func (s Store) Create(spec Spec, fill func(*Run) error) (*Run, error) {
	if err := CheckID(spec.ID); err != nil {
		return nil, err
	}
	spec.FormatVersion = FormatVersion
	err := CreateDir(s.runDir(spec.ID), spec.UID, func(dir string) error {
		draft := &Run{Spec: spec, store: s, Dir: dir}
		if err := fill(draft); err != nil {
			return err
		}
		// A plan's own runs are found through the plan, and a fleet worker's through their remotes.
		if err := draft.SaveSpec(); err != nil || spec.Part != nil || s.Outer != "" {
			return err
		}
		return appendLine(s.indexPath(), indexed{spec.ID, spec.Repo})
	})
	if err != nil {
		return nil, err
	}
	return &Run{Spec: spec, store: s, Dir: s.runDir(spec.ID)}, nil
}

// Taken is the error for an id that another run has.
func Taken(id string) error {
	return fmt.Errorf("there is already a run %s: continue it with \"dualring resume %[1]s\", or choose another --id", id)
}

// ErrNoRun is the error for an id that names no run.
var ErrNoRun = errors.New("no such run")

// Open finds a run by its id.
func (s Store) Open(id string) (*Run, error) {
	run := s.Unread(id)
	if _, err := os.Stat(run.Dir); err != nil || CheckID(id) != nil {
		return nil, fmt.Errorf("%w: %q is not in %s; \"dualring list\" shows those that are", ErrNoRun, id, s.Home)
	}
	if err := readVersioned(run.path(specFile), &run.Spec, &run.Spec.FormatVersion, FormatVersion); err != nil {
		return nil, err
	}
	return run, nil
}

// Unread is a run known only by its id, which is enough to lock and remove a damaged one.
func (s Store) Unread(id string) *Run { return &Run{Spec: Spec{ID: id}, store: s, Dir: s.runDir(id)} }

// Newest yields the ids of a repository's runs, newest first, or of all runs if repo is "".
func (s Store) Newest(repo string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		index, err := os.ReadFile(s.indexPath())
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			yield("", err)
			return
		}
		seen := map[string]bool{}
		for _, line := range slices.Backward(bytes.Split(index, []byte("\n"))) {
			var entry indexed
			if json.Unmarshal(line, &entry) != nil || seen[entry.ID] || repo != "" && entry.Repo != repo {
				continue
			}
			// The index outlives removed runs, whose ids may since have gone to other repositories.
			run, err := s.Open(entry.ID)
			if errors.Is(err, ErrNoRun) || err == nil && run.Spec.Repo != entry.Repo {
				continue
			}
			seen[entry.ID] = true
			if !yield(entry.ID, nil) {
				return
			}
		}
	}
}

// Remove deletes a run and its workspace, and for a plan the runs of its tasks.
func (s Store) Remove(id string) error {
	for _, id := range append(s.partsOf(id), id) {
		if err := disk.Remove(s.WorkDir(id)); err != nil {
			return err
		}
		if err := disk.Remove(s.runDir(id)); err != nil {
			return err
		}
	}
	return nil
}

// partsOf looks through all runs only for one that is a plan, or is too damaged to say.
func (s Store) partsOf(id string) (parts []string) {
	if checkpoint, err := s.Unread(id).Checkpoint(); err == nil && checkpoint.Plan == nil {
		return nil
	}
	for _, dir := range folders(s.runDir("")) {
		if name := filepath.Base(dir); strings.HasPrefix(name, id+".") {
			if part, err := s.Open(name); err == nil && part.Spec.Part != nil && part.Spec.Part.Plan == id {
				parts = append(parts, name)
			}
		}
	}
	return parts
}
