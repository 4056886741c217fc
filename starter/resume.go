package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/cast"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/view"
)

type resumeOptions struct {
	note, blueprint, rule string
	task, skip            int
	all, detach, edit     bool
	allow                 []string
	change                settingsChange
	caps                  capFlags
}

func (a *app) resumeCommand() *cobra.Command {
	var o resumeOptions
	cmd := &cobra.Command{
		Use: "resume [ID]", Short: "Continue a paused, crashed, suspended or capped run", Args: cobra.MaximumNArgs(1),
		Long: `Resume continues a run with the settings that it began with, and this shell's environment. Steps
and spend carry over. --config, --skip-gate and --holdout change the settings from here on. On a converged run, --note asks for a follow-up on its branch. A run that
another process is working on takes a note, a blueprint and new caps as it goes.`,
		Example: `  dualring resume
  dualring resume csv-export-1a2b --note "the header must be quoted too"
  dualring resume csv-export-1a2b --max-cost 40
  dualring resume csv-export-1a2b --allow testdata/report.golden`,
		ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.all {
				if len(args) > 0 || o.steers() {
					return errors.New("--all takes no id, note, blueprint, ruling, setting or task: those are for one run")
				}
				return a.resumeAll(cmd.Context(), o)
			}
			if id, isBoard := a.boardToResume(cmd.Context(), args); isBoard && o.steers() {
				return fmt.Errorf("%s is an eval, which takes only new caps", id)
			} else if isBoard {
				return a.resumeBoard(cmd.Context(), id, evalOptions{caps: o.caps})
			}
			run, err := a.findRun(cmd.Context(), args)
			if err != nil {
				return err
			}
			return a.resume(cmd.Context(), run, o)
		},
	}
	f := cmd.Flags()
	f.BoolVar(&o.all, "all", false, "continue every paused run and eval, in any repository")
	f.BoolVar(&o.detach, "detach", false, "go on in the background")
	f.StringVar(&o.note, "note", "", "guidance for the coder and the reviewer")
	f.StringVar(&o.blueprint, "blueprint", "", "the next version of the blueprint")
	f.BoolVar(&o.edit, "edit", false, "revise the blueprint in $EDITOR")
	f.StringArrayVar(&o.allow, "allow", nil, allowUsage)
	f.StringArrayVar(&o.change.skip, "skip-gate", nil, "go on without this gate, which is then named as not run; may be repeated")
	f.StringVar(&o.change.config, "config", "", "a settings file that wins over the run's own")
	f.StringVar(&o.change.holdout, "holdout", "", "a folder of held-out tests, in place of any that the run has")
	f.StringVar(&o.rule, "rule", "", "uphold or dismiss a challenger's blockers in a stalemate, or the blocker on a weak test")
	f.IntVar(&o.task, "task", 0, "in a plan, the stuck task that the other flags are for")
	f.IntVar(&o.skip, "skip-task", 0, "in a plan, a task to go on without")
	o.caps.register(f)
	cmd.MarkFlagsMutuallyExclusive("edit", "blueprint")
	cmd.MarkFlagsMutuallyExclusive("edit", "detach")
	return cmd
}

func (o resumeOptions) revises() bool { return o.blueprint != "" || o.edit || len(o.allow) > 0 }

// steers reports whether a flag was given that is about one run.
func (o resumeOptions) steers() bool {
	return o.note != "" || o.rule != "" || o.task != 0 || o.skip != 0 || o.revises() || o.change.isGiven()
}

func (a *app) resume(ctx context.Context, run *record.Run, o resumeOptions) error {
	checkpoint, err := run.Checkpoint()
	if err != nil {
		return err
	}
	spec, changed, err := o.change.over(ctx, run, &checkpoint)
	if err != nil {
		return err
	}
	decision, err := o.decision(ctx, run, &checkpoint)
	if err != nil {
		return err
	}
	decision.Settings = changed
	plain := decision == loop.Decision{Continue: decision.Continue}
	if err := checkpoint.Check(decision); err != nil && plain {
		// There is nothing to do but say again how it ended, and what would move it.
		return a.conclude(ctx, run)
	} else if err != nil {
		return fmt.Errorf("run %s cannot take that: %w", run.Spec.ID, err)
	}
	if run.Spec.Fleet != nil {
		return a.seeOnFleet(ctx, run, driveOptions{decision: orNil(decision), detach: o.detach})
	}
	if run.Live() && !plain {
		if err := a.tell(ctx, run, decision); err != nil {
			return err
		}
		a.say("Run %s is working in another process, and has taken that.", run.Spec.ID)
		return a.show(run, a.printStatus)
	}
	if err := checkHost(spec.Settings); err != nil {
		return err
	}
	if o.detach {
		return a.detach(ctx, run, o.flags()...)
	}
	if changed != "" {
		if err := run.Amend(ctx, spec, o.change.holdout != ""); err != nil {
			return err
		}
	}
	if _, err := a.drive(ctx, run, driveOptions{decision: orNil(decision)}); err != nil {
		return err
	}
	return a.conclude(ctx, run)
}

func orNil(decision loop.Decision) *loop.Decision {
	if decision == (loop.Decision{}) {
		return nil
	}
	return &decision
}

// checkHost finds what this shell lacks before a turn is lost to it.
func checkHost(settings config.Settings) error {
	return cmp.Or(requireSandbox(settings), cast.Check(settings, settings.Roles.Coder, os.Environ()), cast.Check(settings, settings.Roles.Reviewer, os.Environ()))
}

func (o resumeOptions) decision(ctx context.Context, run *record.Run, checkpoint *record.Checkpoint) (decision loop.Decision, err error) {
	if err := standsAlone(run); err != nil {
		return decision, err
	}
	state := &checkpoint.State
	decision = loop.Decision{
		Task: o.task, Skip: o.skip, Continue: state.AtRest(), Rule: loop.Rule(strings.ToLower(o.rule)),
		Note: redactorOf(run).String(strings.TrimSpace(o.note)),
	}
	if decision.Rule != "" && decision.Rule != loop.Uphold && decision.Rule != loop.Dismiss {
		return decision, fmt.Errorf("--rule is %q, and must be uphold or dismiss", o.rule)
	}
	limits := state.Rules.Limits
	if checkpoint.Plan != nil && (o.task != 0 || o.revises()) {
		task, err := checkpoint.Plan.Addressee(decision)
		if err != nil {
			return decision, fmt.Errorf("run %s cannot take that: %w", run.Spec.ID, err)
		}
		if o.task != 0 {
			limits = checkpoint.Plan.LimitsOf(task)
		}
		if run, err = run.Part(task); err != nil {
			return decision, err
		}
	}
	if decision.Limits, err = o.caps.over(limits); err != nil || !o.revises() {
		return decision, err
	}
	decision.Blueprint, err = o.revision(ctx, run)
	if err == nil && run.Spec.Fleet != nil {
		decision.BlueprintText, err = run.Blueprint(decision.Blueprint)
	}
	return decision, err
}

// standsAlone refuses a run that its plan steers.
func standsAlone(run *record.Run) error {
	if run.Spec.Part == nil {
		return nil
	}
	return fmt.Errorf("run %s belongs to a plan, and is steered through it: name it as %s", run.Spec.ID, run.Spec.Address())
}

// flags repeats what was asked, for a resume in the background.
func (o resumeOptions) flags() []string {
	return repeatFlags(o.caps.flags, "all", "detach", "json", "repo")
}

// repeatFlags spells the flags that were given, other than some.
func repeatFlags(given *pflag.FlagSet, except ...string) (flags []string) {
	given.Visit(func(f *pflag.Flag) {
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if !slices.Contains(except, f.Name) {
				flags = append(flags, "--"+f.Name+"="+value)
			}
		}
	})
	return flags
}

func (a *app) resumeAll(ctx context.Context, o resumeOptions) error {
	// Boards go first, as some paused runs may be their trials.
	boards, boardsErr := a.resumeBoards(ctx, o)
	if ctx.Err() != nil {
		return exitInterrupted
	}
	summaries, err := a.summaries("", 0)
	if err != nil {
		return err
	}
	var group sync.WaitGroup
	var mu sync.Mutex
	records, errs := []record.Record{}, []error{}
	for _, summary := range summaries {
		if summary.Status == "suspended" {
			a.say("Run %s is suspended, and waits for a decision of its own.", summary.RunID)
		}
		if summary.Status != "paused" {
			continue
		}
		group.Go(func() {
			rec, err := a.resumeOne(ctx, summary.RunID, o)
			mu.Lock()
			defer mu.Unlock()
			errs = append(errs, err)
			if err == nil {
				records = append(records, rec)
			}
		})
	}
	group.Wait()
	if len(errs)+boards == 0 {
		a.say("No run is paused.")
	}
	errs = append(errs, a.print(records, func(w io.Writer) {
		for _, rec := range records {
			view.Ending(w, rec)
		}
	}))
	worst := errors.Join(errs...)
	for _, rec := range records {
		if worst == nil && !o.detach {
			worst = exitFor(rec)
		}
	}
	return cmp.Or(worst, boardsErr)
}

func (a *app) resumeOne(ctx context.Context, id string, o resumeOptions) (record.Record, error) {
	run, err := a.store.Open(id)
	if err != nil {
		return record.Record{}, err
	}
	checkpoint, err := run.Checkpoint()
	if err != nil {
		return record.Record{}, err
	}
	decision, err := o.decision(ctx, run, &checkpoint)
	if err = cmp.Or(err, checkHost(run.Spec.Settings)); err != nil {
		return record.Record{}, fmt.Errorf("run %s: %w", id, err)
	}
	if o.detach {
		return a.background(ctx, run, o.flags())
	}
	rec, err := a.drive(ctx, run, driveOptions{decision: orNil(decision), prefix: id + " "})
	return rec, cmp.Or(err, a.aftermath(ctx, run))
}
