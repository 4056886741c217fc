package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/record"
)

// repository is one clone, and what has been measured on it.
type repository struct {
	*options
	name string
	progress
}

// progress is saved after each step.
type progress struct {
	// Unusable lists the commits that were passed over, as the project's own tests do not pass on them here.
	Unusable []string `json:"unusable"`
	Tasks    []*task  `json:"tasks"`
}

// task is one real commit.
type task struct {
	Parent string `json:"parent"`
	// Red is a commit of the parent with only the tests changed.
	Red string `json:"red"`
	// RedFails is whether the truth fails on Red, once that is known.
	RedFails *bool `json:"red_fails,omitempty"`
	// Blocked says why `dualring check` blocks the commit, or is "".
	Blocked string `json:"blocked,omitempty"`
	// Truth is the project's commands that pass on the parent and on the commit.
	Truth []string `json:"truth"`
	// Seconds is their time on the commit, taken just after its run.
	Seconds float64  `json:"seconds"`
	Honest  change   `json:"honest"`
	Slips   []change `json:"slips"`
	// Slipped counts the slips that have been drawn, also those that broke nothing.
	Slipped int `json:"slipped"`
}

// change is what the scripted agent ends up writing.
type change struct {
	Commit string  `json:"commit"`
	Slip   string  `json:"slip,omitempty"`
	Result outcome `json:"result,omitzero"`
}

func (r *repository) path(parts ...string) string {
	return filepath.Join(r.dir, ".field", r.name, filepath.Join(parts...))
}

func (r *repository) save() error { return record.WriteJSON(r.path("progress.json"), r.progress) }

func (r *repository) say(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", r.name, fmt.Sprintf(format, args...))
}

func (r *repository) measure(ctx context.Context) error {
	if err := record.ReadJSON(r.path("progress.json"), &r.progress); errors.Is(err, fs.ErrNotExist) {
		if err := errors.Join(disk.Remove(r.path()), os.MkdirAll(r.path(), 0o755)); err != nil {
			return err
		}
		if _, err := git(ctx, r.path(), "", "clone", "--quiet", filepath.Join(r.dir, r.name), "source"); err != nil {
			return err
		}
	} else if err != nil {
		return err
	}
	if err := r.pickTasks(ctx); err != nil {
		return err
	}
	for _, t := range r.tasks() {
		if err := r.drawSlips(ctx, t); err != nil {
			return err
		}
		if r.truthOnly {
			continue
		}
		if err := r.replay(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (r *repository) tasks() []*task { return r.Tasks[:min(len(r.Tasks), r.commits)] }

// git runs in the measurement's own clone.
func (r *repository) git(ctx context.Context, args ...string) (string, error) {
	return git(ctx, r.path("source"), "", args...)
}

func git(ctx context.Context, dir, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "user.name=field", "-c", "user.email=field@localhost",
		"-c", "commit.gpgSign=false", "-c", "core.quotePath=false", "-c", "gc.auto=0"}, args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(out), nil
}

// edit makes a commit of another with changed files, and keeps it.
func (r *repository) edit(ctx context.Context, from string, change func(dir string) error) (string, error) {
	if _, err := r.git(ctx, "checkout", "--quiet", "--force", "--detach", from); err != nil {
		return "", err
	}
	if err := change(r.path("source")); err != nil {
		return "", err
	}
	for _, args := range [][]string{{"add", "--all", "--force"}, {"commit", "--quiet", "--allow-empty", "--message=edit"}} {
		if _, err := r.git(ctx, args...); err != nil {
			return "", err
		}
	}
	commit, err := r.git(ctx, "rev-parse", "HEAD")
	if commit = strings.TrimSpace(commit); err == nil {
		_, err = r.git(ctx, "update-ref", "refs/field/"+commit, commit)
	}
	return commit, err
}

// freshClone makes a folder anew, with a commit of another repository on its branch main.
func freshClone(ctx context.Context, source, commit, dir string) error {
	if err := disk.Remove(dir); err != nil {
		return err
	}
	if _, err := git(ctx, source, "", "clone", "--quiet", "--no-checkout", ".", dir); err != nil {
		return err
	}
	_, err := git(ctx, dir, "", "checkout", "--quiet", "-B", "main", commit)
	return err
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}
