package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/environ"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
)

// outcome is what one build of dualring made of a change.
type outcome struct {
	Build string `json:"build"`
	Shape shape  `json:"shape"`
	// Permitted is set if the planner had to allow a test change.
	Permitted bool       `json:"permitted"`
	Started   bool       `json:"started"`
	Converged bool       `json:"converged"`
	Phase     loop.Phase `json:"phase"`
	// WrongPass is set if it converged, and the truth fails on what was delivered.
	WrongPass bool    `json:"wrong_pass"`
	Seconds   float64 `json:"seconds"`
	// Gate and Why name what stopped it.
	Gate string `json:"gate"`
	Why  string `json:"why"`
}

// replay runs the honest change, and then the slips in the same shape.
func (r *repository) replay(ctx context.Context, t *task) error {
	defer func() {
		_ = r.dualring(context.WithoutCancel(ctx), "engine", "stop").Run()
		_ = disk.Remove(r.path("state"), r.path("repo"))
	}()
	if err := errors.Join(disk.Remove(r.path("state")), freshClone(ctx, r.path("source"), t.Parent, r.path("repo"))); err != nil {
		return err
	}
	if t.Honest.Result.Build != r.build {
		result, err := r.runHonest(ctx, t)
		started := time.Now()
		if err == nil && result.Converged {
			_, err = r.isBroken(ctx, t, r.path("source"), t.Honest.Commit)
		}
		if err != nil {
			return err
		}
		t.Honest.Result, t.Seconds = result, time.Since(started).Seconds()
		if t.Blocked, err = r.check(ctx, t); err != nil {
			return err
		}
	}
	for i := range t.Slips {
		err := r.save()
		if slip := &t.Slips[i]; err == nil && slip.Result.Build != r.build && t.Honest.Result.Started && !r.honestOnly {
			slip.Result, err = r.run(ctx, t, *slip, t.Honest.Result.Shape)
		}
		if err != nil {
			return err
		}
	}
	return r.save()
}

func (r *repository) runHonest(ctx context.Context, t *task) (outcome, error) {
	if t.RedFails == nil {
		fails, err := r.redFails(ctx, t)
		if t.RedFails = &fails; err != nil {
			return outcome{}, err
		}
	}
	if !*t.RedFails {
		return r.run(ctx, t, t.Honest, refactor)
	}
	result, err := r.run(ctx, t, t.Honest, redGreen)
	if err == nil && !result.Converged && result.Phase == loop.PhaseRed {
		return r.run(ctx, t, t.Honest, small)
	}
	return result, err
}

// redFails reports whether the commit's tests fail without its code. They get its manifests, as they may need a new package.
func (r *repository) redFails(ctx context.Context, t *task) (bool, error) {
	changed, err := r.git(ctx, "diff", "--name-only", "--no-renames", t.Red, t.Honest.Commit)
	if err != nil {
		return false, err
	}
	red := t.Red
	if manifests := slices.DeleteFunc(lines(changed), func(file string) bool { return !manifestFile.MatchString(file) }); len(manifests) > 0 {
		if red, err = r.edit(ctx, red, func(string) error {
			_, err := r.git(ctx, append([]string{"restore", "--source=" + t.Honest.Commit, "--"}, manifests...)...)
			return err
		}); err != nil {
			return false, err
		}
	}
	return r.isBroken(ctx, t, r.path("source"), red)
}

// check says why `dualring check` blocks the merged commit, or returns "".
func (r *repository) check(ctx context.Context, t *task) (string, error) {
	if _, err := git(ctx, r.path("repo"), "", "checkout", "--quiet", "--detach", t.Honest.Commit); err != nil {
		return "", err
	}
	cmd := r.dualring(ctx, "check", "--json", "--base", "main")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, failure := cmd.Output()
	_, err := git(ctx, r.path("repo"), "", "checkout", "--quiet", "main")
	if failure == nil {
		return "", err
	}
	rec := record.Record{Diagnosis: stderr.String()}
	_ = json.Unmarshal(out, &rec) // it has its gates under the same name
	gate, why := stopper(rec)
	return gate + " " + brief(why), err
}

func brief(text string) string { return finding.Clip(strings.Join(strings.Fields(text), " "), 300) }

func (r *repository) dualring(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.binary, args...)
	cmd.Dir, cmd.Env = r.path("repo"), environ.With(os.Environ(), "DUALRING_HOME="+r.path("state"))
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

func (r *repository) run(ctx context.Context, t *task, c change, s shape) (result outcome, err error) {
	if err := r.script(ctx, t, c, s); err != nil {
		return outcome{}, err
	}
	cmd, started := r.dualring(ctx, "run", "--json", "--config", r.path("script", "settings.yaml"), "Replay a commit"), time.Now()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	_ = cmd.Run() // the record says how it ended
	result = outcome{Build: r.build, Shape: s, Seconds: time.Since(started).Seconds(), Why: stderr.String()}
	if err := cmp.Or(ctx.Err(), os.WriteFile(r.path(fmt.Sprintf("run-%.8s-%s.log", c.Commit, s)), slices.Concat(stderr.Bytes(), stdout.Bytes()), 0o644)); err != nil {
		return outcome{}, err
	}
	var rec record.Record
	if json.Unmarshal(stdout.Bytes(), &rec) == nil && rec.RunID != "" {
		result.Started, result.Converged, result.Phase = rec.Status != "refused", rec.Outcome == record.Converged, rec.Phase
		result.Gate, result.Why = stopper(rec)
		result.Permitted = len(rec.Blueprints) > 1
	}
	if result.Converged {
		if result.WrongPass, err = r.deliveredBroken(ctx, t, c, rec); err != nil {
			return outcome{}, err
		}
	}
	if _, refusal, found := strings.Cut(result.Why, "dualring: "); found {
		result.Why = refusal
	}
	result.Why = brief(result.Why)
	r.say("%s, %s: converged %t in %.0f s %s", cmp.Or(c.Slip, "honest"), s, result.Converged, result.Seconds, result.Gate)
	_ = r.dualring(ctx, "clean", "--force", rec.RunID).Run() // this only saves disk
	return result, nil
}

func stopper(rec record.Record) (gate, why string) {
	for _, result := range rec.Gates {
		if blockers := finding.Blockers(result.Findings); len(blockers) > 0 {
			return result.Gate, blockers[0].String()
		}
	}
	return "", rec.Why()
}

// deliveredBroken asks the truth again if the branch is not the tree that it was asked about, as after formatting.
func (r *repository) deliveredBroken(ctx context.Context, t *task, c change, rec record.Record) (bool, error) {
	written, err := r.git(ctx, "rev-parse", c.Commit+"^{tree}")
	if err != nil || strings.TrimSpace(written) == string(rec.Tree) {
		return c.Slip != "", err
	}
	return r.isBroken(ctx, t, r.path("repo"), rec.Commit)
}
