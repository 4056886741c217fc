package starter

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/workspace"
)

// settingsChange is what resume is asked to change of a run's settings.
type settingsChange struct {
	config, holdout string
	skip            []string
}

func (c settingsChange) isGiven() bool { return c.config != "" || c.holdout != "" || len(c.skip) > 0 }

// over returns the run's spec with the change, and what that does in words. It refuses a setting that would have no effect.
func (c settingsChange) over(ctx context.Context, run *record.Run, checkpoint *record.Checkpoint) (spec record.Spec, what string, err error) {
	spec, state := run.Spec, &checkpoint.State
	switch {
	case spec.Fleet != nil && c.isGiven():
		return spec, "", fmt.Errorf("run %s is on a fleet, whose workers have the settings: change those", spec.ID)
	case spec.Fleet != nil || spec.Part != nil:
		return spec, "", nil
	case c.isGiven() && run.Live():
		return spec, "", fmt.Errorf("run %s is working in another process, which would not see new settings: stop that one first", spec.ID)
	case c.holdout != "" && checkpoint.Plan != nil && !state.AtRest():
		return spec, "", fmt.Errorf("plan %s is paused, and takes held-out tests only once it has stopped by itself", spec.ID)
	}
	repo := &workspace.Repo{Root: spec.Repo, Subdir: spec.Subdir}
	if spec.Settings, err = c.settings(run.Spec.Settings, checkpoint); err != nil {
		return spec, "", err
	}
	if !c.isGiven() {
		return run.Spec, "", refuseUnreadCure(run.Spec, state)
	}
	var parts []string
	if c.config != "" {
		if parts = append(parts, "changed the settings"); spec.Settings.Notify != (config.Notify{}) {
			spec.NotifyFrom, _ = filepath.Abs(c.config)
		}
	}
	for _, gate := range c.skip {
		if err := canSkip(run, state, gate); err != nil {
			return spec, "", err
		}
		parts, spec.Settings.Gates.Skip = append(parts, "skipped the gate "+gate), append(slices.Clip(spec.Settings.Gates.Skip), gate)
	}
	if c.holdout != "" {
		parts = append(parts, "supplied held-out tests")
		spec.Holdout, err = checkHoldout(ctx, repo, spec.Base, c.holdout)
	}
	return spec, strings.Join(parts, ", and "), err
}

// settings lays the file and the variables over a run's own.
func (c settingsChange) settings(old config.Settings, checkpoint *record.Checkpoint) (config.Settings, error) {
	now, err := old.Under(c.config)
	if err != nil {
		return old, err
	}
	source := "a DUALRING_ variable"
	if c.config != "" {
		source = c.config + ", or " + source + ","
	}
	if checkpoint.State.Rules.Quick {
		now.Roles.Challengers = old.Roles.Challengers
	}
	for _, fixed := range []struct {
		key     string
		changed bool
	}{
		{"roles", fmt.Sprint(now.Roles) != fmt.Sprint(old.Roles)}, {"tdd", now.TDD != old.TDD}, {"refactor", now.Refactor != old.Refactor},
		{"copy", !slices.Equal(now.Copy, old.Copy) && !checkpoint.Unstarted()},
	} {
		if fixed.changed {
			return old, fmt.Errorf("%s changes %s, which a run keeps from its start: take that out, or start a new run", source, fixed.key)
		}
	}
	ambient, _ := old.Under("")
	if now.Limits != ambient.Limits && now.Limits != old.Limits {
		return old, fmt.Errorf("%s changes limits, which resume does not read from it: use --max-steps, --max-time, --max-cost or --max-tokens", c.config)
	}
	if c.config == "" && fmt.Sprint(now.Gates) != fmt.Sprint(old.Gates) {
		return old, fmt.Errorf("%s changes gates, which resume takes only with --config: give that, or unset the variable", source)
	}
	now.Limits = old.Limits
	return now, nil
}

// refuseUnreadCure keeps a person who has mended a settings file from meeting the same stop again, with no word of why.
func refuseUnreadCure(spec record.Spec, state *loop.State) error {
	if state.Stop == nil || state.Stop.Reason != loop.ReasonEnvironment {
		return nil
	}
	for _, file := range []string{filepath.Join(spec.Repo, spec.Subdir, config.FileName), config.UserFile()} {
		if info, err := os.Stat(file); err != nil || info.ModTime().Before(spec.Started) {
			continue
		}
		now, err := spec.Settings.Under(file)
		was, _ := spec.Settings.Under("")
		now.Roles, now.Limits, now.Notify, now.Fleet, now.Agents = was.Roles, was.Limits, was.Notify, was.Fleet, was.Agents
		if err == nil && !reflect.DeepEqual(now, was) {
			return fmt.Errorf("%s has changed, and resume does not read it unasked: dualring resume %s --config %s", file, spec.ID, record.ShellWord(file))
		}
	}
	return nil
}

// canSkip refuses a name that would change nothing.
func canSkip(run *record.Run, state *loop.State, gate string) error {
	if finding.Essential(gate) {
		return fmt.Errorf("no run can go without the gate %s", gate)
	}
	if slices.ContainsFunc(run.Spec.Settings.Gates.Commands, func(c config.Command) bool { return c.Name == gate }) || gate == "mutation" {
		return fmt.Errorf("the gate %s is switched on by the settings: give others with --config", gate)
	}
	rec, err := run.Record()
	if err != nil {
		return err
	}
	var known []string
	for _, result := range rec.Gates {
		known = append(known, result.Gate)
	}
	if !slices.Contains(known, gate) && (state.Stop == nil || finding.HintedGate(state.Stop.Diagnosis) != gate) && len(known) > 0 {
		return fmt.Errorf("run %s has no gate %s: it has %s", run.Spec.ID, gate, strings.Join(known, ", "))
	}
	return nil
}
