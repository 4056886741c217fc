package starter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
)

// runOptions are the flags of run and probe.
type runOptions struct {
	plan, queue                      string
	split, fleet, pr                 bool
	parallel                         int
	task, taskFile, blueprint        string
	base, config, id, holdout        string
	quick, yes, detach, includeDirty bool
	caps                             capFlags
	demand                           record.Demand
	// attended is text, so that the flag takes a value as the others of the demand do.
	attended string
	// adjust, if set, has the last word on the settings, as an eval's board has for its runs.
	adjust func(*config.Settings)
}

var undeclared = record.Demand{CodebaseNovelty: "undeclared", RequirementClarity: "undeclared", Difficulty: "undeclared", Attended: true}

func (a *app) runCommand() *cobra.Command {
	cmd := a.startCommand(undeclared)
	cmd.Use, cmd.Short = "run [TASK]", "Take a task to a reviewed branch, or to a diagnosis"
	cmd.Long = `Run plans the task, has the coder write failing tests and then the change, and loops through gates
and review until both pass on one tree. That tree becomes the branch dualring/ID.

Ctrl-C pauses the run, and "dualring resume" continues it.`
	cmd.Example = `  dualring run "add CSV export"
  dualring run --quick "Parse must reject an empty name"
  dualring run --blueprint task.blueprint.md --max-cost 5
  dualring run --plan night.md --parallel 4 --max-cost 100`
	return cmd
}

func (a *app) probeCommand() *cobra.Command {
	cmd := a.startCommand(record.Demand{CodebaseNovelty: "novel", RequirementClarity: "fuzzy", Difficulty: "high", TargetHorizonSteps: 60})
	cmd.Use, cmd.Short = "probe [TASK]", "Run a task as a long-horizon probe, and assess it"
	cmd.Long = `Probe is run with the task declared novel, fuzzy, hard and unattended, and with the default caps
scaled to its horizon. The record's l4_assessment says what the run showed.`
	cmd.Example = `  dualring probe "port the storage layer to SQLite"`
	return cmd
}

func (a *app) startCommand(demand record.Demand) *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{RunE: func(cmd *cobra.Command, args []string) error {
		o.task = strings.Join(args, " ")
		if err := o.validate(); err != nil {
			return err
		}
		return a.start(cmd.Context(), o)
	}}
	f := cmd.Flags()
	f.StringVar(&o.taskFile, "task-file", "", "read the task from this file")
	f.StringVar(&o.blueprint, "blueprint", "", "use this blueprint, and skip the planner")
	f.StringVar(&o.plan, "plan", "", "run this plan of many tasks")
	f.BoolVar(&o.split, "split", false, "have the planner split the task into a plan")
	f.IntVar(&o.parallel, "parallel", defaultParallel, "how many of a plan's tasks run at once")
	f.BoolVar(&o.fleet, "fleet", false, "hand the run to workers on a Temporal cluster, which push to --repo")
	f.StringVar(&o.queue, "queue", record.FleetQueue, "the fleet's task queue")
	f.StringVar(&o.base, "base", "HEAD", "the commit to start from")
	f.StringVar(&o.config, "config", "", "a settings file that wins over the user's and the repository's")
	f.StringVar(&o.id, "id", "", "the run's name (default: made from the task)")
	f.StringVar(&o.holdout, "holdout", "", "a folder of tests that the coder never sees")
	f.BoolVar(&o.quick, "quick", false, "for small fixes: no planner, challenge or refactor")
	f.BoolVarP(&o.yes, "yes", "y", false, "ask nothing, and accept the planner's blueprint")
	f.BoolVar(&o.pr, "pr", false, "push the converged branch, and open a pull request with gh or glab")
	f.BoolVar(&o.detach, "detach", false, "go on in the background")
	f.BoolVar(&o.includeDirty, "include-dirty", false, "start from the uncommitted changes too")
	o.caps.register(f)
	f.StringVar(&o.demand.CodebaseNovelty, "codebase-novelty", demand.CodebaseNovelty, "declare the codebase familiar or novel")
	f.StringVar(&o.demand.RequirementClarity, "req-clarity", demand.RequirementClarity, "declare the requirements clear or fuzzy")
	f.StringVar(&o.demand.Difficulty, "difficulty", demand.Difficulty, "declare the difficulty low, medium or high")
	f.StringVar(&o.attended, "attended", strconv.FormatBool(demand.Attended), "declare whether a person attends: true or false")
	f.IntVar(&o.demand.TargetHorizonSteps, "target-horizon-steps", demand.TargetHorizonSteps, "declare how many steps the task should take")
	return cmd
}

const (
	maxHorizon      = 100_000
	defaultParallel = 3
	maxParallel     = 64
)

func (o *runOptions) validate() error {
	given := slices.DeleteFunc([]string{strings.TrimSpace(o.task), o.taskFile, o.blueprint, o.plan}, func(s string) bool { return s == "" })
	switch {
	case len(given) == 0:
		return fmt.Errorf("there is no task: give one in quotes, or with --task-file, --blueprint or --plan")
	case o.plan != "" && (len(given) > 1 || o.split), o.split && o.blueprint != "":
		return fmt.Errorf("a plan has the tasks, and names their blueprints: give --plan alone, or --split with a task")
	case (o.plan != "" || o.split) && (o.quick || o.fleet):
		return fmt.Errorf("a plan runs on this machine with both rings, so it cannot go with --quick or --fleet")
	case o.pr && o.fleet:
		return fmt.Errorf("a fleet pushes the branch and opens no pull request: leave out --pr, and see \"dualring report --markdown\"")
	case o.parallel < 1 || o.parallel > maxParallel:
		return fmt.Errorf("--parallel must be from 1 to %d", maxParallel)
	case o.taskFile != "" && strings.TrimSpace(o.task) != "":
		return fmt.Errorf("the task is given twice: use the argument or --task-file")
	case o.includeDirty && o.base != "HEAD":
		return fmt.Errorf("--include-dirty starts from the checkout, so it cannot go with --base")
	case o.demand.TargetHorizonSteps < 0 || o.demand.TargetHorizonSteps > maxHorizon:
		return fmt.Errorf("--target-horizon-steps must be from 0 to %d", maxHorizon)
	}
	for _, choice := range []struct {
		flag    string
		value   *string
		allowed []string
	}{
		{"codebase-novelty", &o.demand.CodebaseNovelty, []string{"familiar", "known", "novel", "undeclared"}},
		{"req-clarity", &o.demand.RequirementClarity, []string{"clear", "fuzzy", "undeclared"}},
		{"difficulty", &o.demand.Difficulty, []string{"low", "medium", "high", "undeclared"}},
		{"attended", &o.attended, []string{"true", "false"}},
	} {
		if *choice.value = strings.ToLower(*choice.value); !slices.Contains(choice.allowed, *choice.value) {
			return fmt.Errorf("--%s is %q, and must be one of %s", choice.flag, *choice.value, strings.Join(choice.allowed, ", "))
		}
	}
	o.demand.Attended = o.attended == "true"
	if _, err := o.caps.over(loop.Limits{}); err != nil {
		return err
	}
	if o.id != "" {
		return record.CheckID(o.id)
	}
	return nil
}

// start makes a new run and sees it through.
func (a *app) start(ctx context.Context, o runOptions) error {
	if o.fleet {
		return a.startOnFleet(ctx, o)
	}
	run, err := a.create(ctx, o)
	if err != nil {
		return err
	}
	if o.detach {
		return a.detach(ctx, run)
	}
	return a.seeThrough(ctx, run)
}

func (a *app) seeThrough(ctx context.Context, run *record.Run) error {
	rec, err := a.drive(ctx, run, driveOptions{fresh: true})
	if unreached := (*unreachedError)(nil); errors.As(err, &unreached) {
		_ = a.remove(run)
		return unreached
	} else if err != nil {
		return err
	}
	if rec.Status == "refused" {
		// Nothing was spent or made, so nothing is kept, and the id is free again.
		_ = a.remove(run)
		return fmt.Errorf("the run cannot start: %s", rec.Why())
	}
	return a.conclude(ctx, run)
}
